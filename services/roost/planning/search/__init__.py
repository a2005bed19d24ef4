"""The search for moves, which `decide` and `plan` share.

`survey` finds the misplaced pods, `recheck` those of the held ones that could land by now, `turns`
weighs them in order, and `listing` says why the rest stay. Only the survey and the listing touch
every pod, and lightly. Forecasts are dear, so a round makes a bounded number of them.
"""
