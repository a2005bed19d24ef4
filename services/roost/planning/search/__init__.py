"""The search for moves, which `decide` and `plan` share.

`survey` finds the misplaced pods, `recheck` those of the held ones that could land by now (by
`hints`, or in a `sweep`), `turns` weighs them in order, and `listing` says why the rest stay.
`passes` runs these for a plan, and `rounds` for a round. A round takes its survey from `memory`,
which looks again only at what has been `touched`, and keeps an `agenda` of the workloads that need
attention and an index of what is `held`.
"""
