"""A node that is to be emptied is begun only if every one of its pods could go."""

from collections.abc import Callable

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.pods import Pod
from roost.planning.forecast.landing import Forecast
from roost.planning.strategies.base import Strategy
from roost.planning.trial import Trial
from roost.scheduling.cluster import Cluster


def pin_of(
    cluster: Cluster,
    node: str,
    strategy: Strategy,
    guard: Callable[[Pod], Blocker | None],
    forecast: Callable[[Pod], Forecast | Blocker],
) -> tuple[str, Blocker] | None:
    """The UID of a pod that must stay, and why. The largest are placed first."""
    pods = strategy.must_all_go(node)
    pods.sort(key=lambda pod: [-amount for _, amount in sorted(pod.shape.requests.items())])
    for pod in pods:
        if blocker := (guard(pod) if strategy.covers(pod) else Cause.OUT_OF_SCOPE()):
            return pod.uid, blocker
    with Trial(cluster) as trial:
        for pod in pods:
            verdict = forecast(pod)
            if isinstance(verdict, Forecast):
                trial.put(replace(pod, node=verdict.landings[0]))
            elif verdict.cause is not Cause.BEHIND_MOVES:
                return pod.uid, verdict
    return None
