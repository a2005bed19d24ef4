"""Operations on whole nodes: mark them, move pods off them, and lift the mark or leave it.

`drains`, `room` and `consolidation` each search for a `Clearance`, proved whole on a trial.
`rounds` turns one into an operation, and `plans` plays it to its end.
"""
