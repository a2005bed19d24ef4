"""A plan as it is shown: each pod under its verdict, and perhaps only one namespace's."""

from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.scope import EVERYTHING, Scope
from roost.explain.verdicts import Action, Verdict, Verdicts
from roost.planning.plan import HeldPod, Plan, PlannedMove


class PlanView(NamedTuple):
    plan: Plan
    moving: list[Verdict]


def plan_view(verdicts: Verdicts, scope: Scope = EVERYTHING) -> PlanView:
    """Of the nodes, it keeps those that a pod in the `scope` leaves or pins."""
    whole, named = verdicts.plan, [v for v in verdicts.by_name() if scope.sees(v.namespace)]
    # What an open operation does with a pod goes before what a strategy would.
    planned = [
        (move, verdict)
        for move, verdict in zip(whole.moves, verdicts.of_moves, strict=True)
        if scope.sees(move.namespace) and not (verdict.operation or verdict.action is Action.MOVING)
    ]
    listed, left = {v.uid for _, v in planned}, {move.source for move, _ in planned}
    shown = replace(
        whole,
        moves=[_under(move, verdict) for move, verdict in planned],
        set_aside=[
            each
            for each in whole.set_aside
            if scope.sees(each.namespace or "") or not each.namespace
        ],
        held=[_held(v) for v in named if v.action is Action.HOLD and v.uid not in listed],
        seated=[each for each in whole.seated if scope.sees(each.namespace)],
    )
    if scope.limited:
        shown = replace(
            shown,
            emptied=[node for node in whole.emptied if node in left],
            freed=[each for each in whole.freed if each.node in left],
            pinned=[each for each in whole.pinned if scope.sees(each.namespace or "")],
        )
    return PlanView(shown, [each for each in named if each.action is Action.MOVING])


def _under(move: PlannedMove, verdict: Verdict) -> PlannedMove:
    """A plan may move a pod again, from a node on which it is not yet."""
    if verdict.action is not Action.HOLD:
        return move
    to = verdict.to if move.source == verdict.node else move.to
    return replace(move, to=to, hold=_held(verdict))


def _held(v: Verdict) -> HeldPod:
    why, whose = (v.reason or "", v.detail), (v.strategy or "", v.workload)
    return HeldPod(v.namespace, v.pod, *why, v.node, *whose, v.blocker, v.to, v.would_move)
