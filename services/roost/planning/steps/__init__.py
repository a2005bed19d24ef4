"""The kinds of step, one a module."""
