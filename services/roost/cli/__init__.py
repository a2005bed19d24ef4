"""Options and wiring."""
