"""What the hub alone knows against a move: the brake, the breaker, back-offs and vetoes."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.controllers import is_tied
from roost.domain.durations import format_moment
from roost.domain.facts import Node
from roost.domain.pods import Pod
from roost.domain.proposals import Veto
from roost.domain.reasons import Reason
from roost.journal.consequences import Failures
from roost.journal.state import State
from roost.planning.breakers import RETRY_S
from roost.safety.clock import Clock

PARKED_AFTER_S = 3600


class Restraints:
    def __init__(self, state: State, clock: Clock) -> None:
        self._cluster, self._book, self._clock = state.cluster, state.book, clock

    def blocker(self, pod: Pod, workload: str) -> Blocker | None:
        own = self._book.breaker.namespaces.get(pod.namespace)
        return (
            self.cluster_blocker
            or (self._tripped(own, "Namespace", pod.namespace) if own else None)
            or self._backing_off(pod, workload)
        )

    def resting(self, subject: str) -> Blocker | None:
        """After an operation on whole nodes."""
        back_off = self._book.failures.get(subject)
        if back_off is None or self._clock.reached(back_off.until):
            return None
        return Cause.BACKING_OFF(back_off.detail)

    def staying(self, workload: str) -> Blocker | None:
        """After an ordered move."""
        stay = self._book.stays.get(workload)
        if stay is None or self._clock.reached(stay.until):
            return None
        return Cause.STAYS(stay.by, format_moment(stay.until))

    @cached_property
    def vetoed_pods(self) -> dict[str, Blocker]:
        """By UID."""
        return {uid: blocker for veto, blocker in self._vetoes() for uid in veto.pods}

    @cached_property
    def vetoed_nodes(self) -> dict[str, Blocker]:
        return {node: blocker for veto, blocker in self._vetoes() for node in veto.nodes}

    def _vetoes(self) -> Iterator[tuple[Veto, Blocker]]:
        """The longest last."""
        for name, veto in sorted(self._book.vetoes.items(), key=lambda v: (v[1].until, v[0])):
            if not self._clock.reached(veto.until):
                terms = veto.by, format_moment(veto.until), veto.why and f" ({veto.why})"
                yield veto, Cause.VETOED.of("Proposal", name, *terms)

    @property
    def brake(self) -> Blocker | None:
        nodes, share = self._cluster.nodes, self._book.configuration.settings.brake_share
        unready = [nodes.facts[row] for row in (~nodes.ready()).nonzero()[0]]
        parked = sum(map(self._is_parked, unready))
        if len(unready) - parked > max(1, share * (nodes.size - parked)):
            return Cause.BRAKE.of("cluster", "", f"{share:.0%}")
        return None

    @cached_property
    def cluster_blocker(self) -> Blocker | None:
        return self.brake or self._tripped(self._book.breaker, "cluster", "")

    def _tripped(self, breaker: Failures, kind: str, name: str) -> Blocker | None:
        if breaker.opened_at is None or self._clock.reached(breaker.opened_at + RETRY_S):
            return None
        return Cause.BREAKER.of(kind, name, ", ".join(breaker.failed))

    def _is_parked(self, node: Node) -> bool:
        """Switched off long ago, with nothing left on it that could run elsewhere."""
        pods = self._cluster.residents(node.name)
        empty = not any(not pod.finished and not is_tied(pod) for pod in pods)
        return empty and self._clock.reached(node.ready_since + PARKED_AFTER_S)

    def _backing_off(self, pod: Pod, workload: str) -> Blocker | None:
        failure = None if pod.finished else self._book.failures.get(workload)
        for back_off in (failure, self._book.refusals.get(workload)):
            if back_off is not None and not self._clock.reached(back_off.until):
                # An executor of another version may give a reason that this one does not know.
                known = back_off.reason in tuple(Reason)
                reason = Reason(back_off.reason) if known else Reason.BACK_OFF
                return replace(Cause.BACKING_OFF(back_off.detail), reason=reason)
        return None
