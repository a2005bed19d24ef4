"""Questions answered from the journal alone."""
