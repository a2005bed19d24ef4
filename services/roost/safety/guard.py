"""The one guard. The planner runs it on its state, and the executor on facts read afresh."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Waivers
from roost.domain.controllers import controller_of
from roost.domain.facts import PodDisruptionBudget
from roost.domain.pods import Pod
from roost.policy.model import Evictor
from roost.safety import availability, protections
from roost.safety.clock import Clock
from roost.safety.doubts import held_by_aside
from roost.safety.owners import owners_of
from roost.safety.policy_protections import policy_blocker
from roost.safety.replacement import quota_blocker, quota_needs
from roost.safety.surge import insists_on_surge
from roost.scheduling.cluster import Cluster


class Guard:
    """What holds a pod whatever its landing would be, in the order of telling."""

    def __init__(
        self,
        cluster: Cluster,
        clock: Clock,
        windows: Sequence[Sequence[str]],
        trusted: Collection[str] = (),
        *,
        background: bool = False,
    ) -> None:
        """`windows` has the hub's and the executor's. One of each must be open.

        `trusted` is `--controller`, and `background` allows evictions in the background.
        """
        self._trusted, self._background = trusted, background
        self._cluster, self._clock, self._windows = cluster, clock, windows
        self._promised_disruptions: Counter[str] = Counter()
        self._promised_quota: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._unsettled: dict[tuple[str, bool], Blocker | None] = {}

    def promise(self, pod: Pod, *, disrupts: bool = True) -> None:
        """An open move counts against budgets until it ends, as their status may lag."""
        budgets = self._cluster.selecting(PodDisruptionBudget, pod.shape)
        self._promised_disruptions.update(budget.key for budget in budgets if disrupts)
        self._promised_quota[pod.namespace].update(quota_needs(pod.shape))

    def forget(self, pod: Pod) -> None:
        """This pod is about to change, and with it the health of its workload."""
        controller = pod.shape.controller
        for group in self._cluster.index.controlled_by(controller.uid) if controller else ():
            for ready in (True, False):
                self._unsettled.pop((group.shape.key, ready), None)

    def forget_all(self) -> None:
        self._unsettled.clear()

    def lasting(self, pod: Pod, waivers: Waivers, evictor: Evictor | None = None) -> Blocker | None:
        """What would hold it even with its workload at rest. Only the hub has the `evictor`."""
        cluster, clock = self._cluster, self._clock
        return (
            protections.pinned(pod, waivers, self._trusted)
            or held_by_aside(cluster, pod)
            or protections.opted_out(cluster, pod, clock)
            or (policy_blocker(pod, evictor, cluster, clock) if evictor else None)
            or self._irreplaceable(pod)
            or (None if waivers.newly_unready else availability.newly_unready(pod, clock))
        )

    def passing(self, pod: Pod, *, unhealthy: bool, surging: bool = False) -> Blocker | None:
        """The clean-up of an `unhealthy` pod does not wait for its workload at all."""
        return (
            (None if unhealthy else self._workload_blocker(pod))
            or self.outside_window(pod)
            or (None if self.goes_in_background(pod) else self._over_budget(pod, surging))
        )

    def goes_in_background(self, pod: Pod) -> bool:
        """Its budget is closed on purpose, and its controller answers before that is asked."""
        return self._background and markers.REQUEST_EVICT_ONLY in pod.shape.annotations

    def _irreplaceable(self, pod: Pod) -> Blocker | None:
        if pod.finished:
            return None
        if pod.shape.resized:
            return Cause.RESIZED()
        references = [pod.controller]
        references += [owner.controller for owner in owners_of(self._cluster, pod)[:1]]
        for reference in filter(None, references):
            # A kind that was never listed, as with a file of only pods, cannot be checked.
            if (
                reference.kind in self._cluster.listed
                and controller_of(reference).known
                and self._cluster.owner(reference.uid) is None
            ):
                return Cause.OWNER_MISSING.of(reference.kind, reference.name)
        return None

    def _workload_blocker(self, pod: Pod) -> Blocker | None:
        key, promised = (pod.shape.key, pod.health.ready), self._promised_quota[pod.namespace]
        if key not in self._unsettled:
            self._unsettled[key] = availability.unsettled(self._cluster, pod, self._clock)
        return (
            self._unsettled[key]
            or (None if pod.health.ready else availability.awaited_replica(self._cluster, pod))
            or (None if pod.released else quota_blocker(self._cluster, pod, promised))
        )

    def outside_window(self, pod: Pod) -> Blocker | None:
        """Each of the cluster's sets of windows, and that of every annotation, must be open."""
        first, *rest = self.closed_windows
        own = first or protections.outside_own_window(self._cluster, pod, self._clock)
        return own or next(filter(None, rest), None)

    @cached_property
    def closed_windows(self) -> list[Blocker | None]:
        now = self._clock.now
        closed = [protections.closed("cluster", "", texts, now) for texts in self._windows]
        if any(closed):
            self._clock.review_next_minute()
        return closed

    @property
    def promised(self) -> tuple[dict[str, int], dict[str, Counter[str]]]:
        """Disruptions by budget, and quota by namespace."""
        quotas = {name: needs.copy() for name, needs in self._promised_quota.items() if needs}
        return dict(self._promised_disruptions), quotas

    def _over_budget(self, pod: Pod, surging: bool) -> Blocker | None:
        budgets = self._cluster.selecting(PodDisruptionBudget, pod.shape)
        promised = sum(self._promised_disruptions[budget.key] for budget in budgets)
        blocker = availability.over_budget(self._cluster, pod, budgets, promised)
        if blocker and pod.released and len(budgets) == 1:
            # It opens by itself once its status counts the replacement.
            return Cause.BUDGET_SPENT.of(blocker.kind, blocker.name)
        if blocker and surging:
            insisted = insists_on_surge(self._cluster, pod)
            return availability.over_budget_with_one_more(budgets, blocker, insisted=insisted)
        return blocker
