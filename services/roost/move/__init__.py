"""The side of `roost move` that gives the order and follows it."""
