"""Why one pod stays or moves."""
