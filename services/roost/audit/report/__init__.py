"""What roost did over a span of time, and what it gained."""
