"""`--approval manual`. The `desk` keeps a round's proposals, and `substance` says when one has
changed. `moves` proposes, checks and starts single moves, and `nodes` checks those on whole nodes.
"""
