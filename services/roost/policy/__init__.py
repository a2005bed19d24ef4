"""Policy formats, read into one Policy."""
