"""roost in descheduler's place: one process, no database, and only descheduler's rights."""
