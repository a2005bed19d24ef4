"""Search in a plan."""

from msgspec.structs import replace

from roost.domain.search import matches
from roost.explain.plan_view import PlanView
from roost.explain.verdicts import Verdict
from roost.planning.plan import HeldPod, PlannedMove


def searched(view: PlanView, text: str) -> PlanView:
    """Only the rows that hold the text."""
    plan = view.plan

    def has(pod: HeldPod | PlannedMove | Verdict, *more: str | None) -> bool:
        return matches(text, f"{pod.namespace}/{pod.pod}", pod.workload, pod.strategy, *more)

    def held_has(pod: HeldPod | None) -> bool:
        return pod is not None and has(pod, pod.node, pod.reason, pod.detail)

    shown = replace(
        plan,
        moves=[m for m in plan.moves if has(m, m.source, m.to, m.why) or held_has(m.hold)],
        held=list(filter(held_has, plan.held)),
        emptied=[node for node in plan.emptied if matches(text, node)],
        freed=[each for each in plan.freed if matches(text, each.node)],
        pinned=[
            each
            for each in plan.pinned
            if matches(text, each.node, each.pod and f"{each.namespace}/{each.pod}", each.detail)
        ],
        seated=[s for s in plan.seated if matches(text, f"{s.namespace}/{s.pod}", s.node)],
    )
    return PlanView(shown, [v for v in view.moving if has(v, v.node, v.to, v.move, v.detail)])
