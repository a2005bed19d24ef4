"""Every protection that holds a pod whatever its landing would be, in the order of telling."""

from collections import Counter, defaultdict
from functools import cached_property

from roost.domain import markers
from roost.domain.facts import Namespace, PodDisruptionBudget
from roost.domain.owners import ReplicaSet, is_builtin
from roost.domain.pods import Pod
from roost.domain.reasons import Objection, Reason
from roost.journal.state import State
from roost.planning.penalties import Rule
from roost.planning.policy_protections import policy_objection, waivers_for
from roost.safety import protections
from roost.safety.availability import unavailable
from roost.safety.clock import Clock
from roost.safety.owners import owners_of, workload_of
from roost.safety.protections import Workload
from roost.safety.replacement import quota_needs, quota_objection

BREAKER_RETRY_S = 1800


class Guard:
    def __init__(self, state: State, clock: Clock) -> None:
        self._cluster, self._book, self._clock = state.cluster, state.book, clock
        self._promised_disruptions: Counter[str] = Counter()
        self._promised_quota: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._unsettled: defaultdict[str, dict[str, Objection | None]] = defaultdict(dict)

    def promise(self, pod: Pod) -> None:
        """An open move counts against budgets until it ends, as their status may lag."""
        budgets = self._cluster.selecting(PodDisruptionBudget, pod.shape)
        self._promised_disruptions.update(budget.key for budget in budgets)
        self._promised_quota[pod.namespace].update(quota_needs(pod.shape))

    def forget(self, workload: str) -> None:
        self._unsettled.pop(workload, None)

    def lasting(self, pod: Pod, rule: Rule) -> Objection | None:
        """What would hold this pod even if its workload and the cluster were at rest."""
        if markers.DO_NOT_DISRUPT in pod.shape.annotations:
            self._clock.review_next_minute()
        return (
            protections.pinned(pod, waivers_for(pod, rule))
            or protections.opted_out(self._surroundings(pod), self._clock.now)
            or policy_objection(pod, rule.profile.evictor, self._cluster, self._clock)
            or self._unlike_its_replacement(pod)
        )

    def passing(self, pod: Pod, workload: str, *, unhealthy: bool) -> Objection | None:
        return (
            self._cluster_objection
            or self._backing_off(pod, workload)
            or (None if unhealthy else self._workload_objection(pod, workload))
            or self._outside_window(pod)
            or self._over_budget(pod)
        )

    def _surroundings(self, pod: Pod) -> Workload:
        namespace = self._cluster.of(Namespace).get(pod.namespace)
        return Workload(pod, owners_of(self._cluster, pod), (), namespace)

    def _unlike_its_replacement(self, pod: Pod) -> Objection | None:
        if pod.finished:
            return None
        if pod.shape.resized:
            return Objection(
                Reason.RESIZED, "it was resized in place, and a replacement would not be"
            )
        references = [pod.shape.controller]
        references += [owner.controller for owner in owners_of(self._cluster, pod)[:1]]
        for reference in filter(None, references):
            # A kind that was never listed, as with a file of only pods, cannot be checked.
            if (
                reference.kind in self._cluster.listed
                and is_builtin(reference)
                and self._cluster.owner(reference.uid) is None
            ):
                return Objection(
                    Reason.UNKNOWN_CONTROLLER, f"{reference.kind} {reference.name} was not found"
                )
        return None

    @cached_property
    def _cluster_objection(self) -> Objection | None:
        nodes, share = self._cluster.nodes, self._book.configuration.settings.brake_share
        down = nodes.size - int(nodes.where("ready", lambda node: node.ready).sum())
        if down > max(1, share * nodes.size):
            return Objection(Reason.BRAKE, f"more than {share:.0%} of the nodes are not Ready")
        breaker = self._book.breaker
        if breaker.opened_at is None or self._clock.reached(breaker.opened_at + BREAKER_RETRY_S):
            return None
        return Objection(
            Reason.BREAKER,
            f"moves of {', '.join(breaker.failed)} failed in a row; `roost resume` goes on",
        )

    def _backing_off(self, pod: Pod, workload: str) -> Objection | None:
        failure = None if pod.finished else self._book.failures.get(workload)
        for back_off in (failure, self._book.refusals.get(workload)):
            if back_off is not None and not self._clock.reached(back_off.until):
                # An executor of another version may give a reason that this one does not know.
                known = back_off.reason in tuple(Reason)
                reason = Reason(back_off.reason) if known else Reason.BACK_OFF
                return Objection(reason, back_off.detail)
        return None

    def _workload_objection(self, pod: Pod, workload: str) -> Objection | None:
        known = self._unsettled[workload]
        if pod.shape.key not in known:
            found = workload_of(self._cluster, pod)
            known[pod.shape.key] = (
                self._other_revision(found)
                or protections.unsettled(found)
                or unavailable(found, self._cluster, self._clock)
            )
        return known[pod.shape.key] or quota_objection(
            self._cluster, pod, self._promised_quota[pod.namespace]
        )

    def _other_revision(self, workload: Workload) -> Objection | None:
        """Shows a rollout where the top owner cannot be read, as with an Argo Rollout."""
        if not workload.owners or (parent := workload.owners[0].controller) is None:
            return None
        revisions = self._cluster.owned_by(parent.uid)
        if sum(isinstance(owner, ReplicaSet) and owner.desired > 0 for owner in revisions) < 2:
            return None
        return Objection(Reason.ROLLOUT, f"{parent.kind} {parent.name} is rolling out a change")

    def _outside_window(self, pod: Pod) -> Objection | None:
        executor = self._book.executor
        surroundings = self._surroundings(pod)
        for windows in self._book.configuration.settings.windows, executor and executor.windows:
            if objection := protections.outside_window(
                surroundings, self._clock.now, windows or ()
            ):
                self._clock.review_next_minute()
                return objection
        return None

    def _over_budget(self, pod: Pod) -> Objection | None:
        budgets = self._cluster.selecting(PodDisruptionBudget, pod.shape)
        promised = sum(self._promised_disruptions[budget.key] for budget in budgets)
        return protections.over_budget(pod, budgets, promised)
