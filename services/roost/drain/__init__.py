"""`roost drain`'s side of a drain: it writes the order, follows it, and tidies up."""
