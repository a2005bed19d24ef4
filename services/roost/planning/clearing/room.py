"""MakeRoom: for a Pending pod that fits nowhere, or a misplaced one whose better nodes are full."""

from collections.abc import Iterable, Iterator, Sequence

from roost.domain.blockers import Blocker, Cause, clipped
from roost.domain.facts import Node
from roost.domain.marks import Marking, NodeMark, is_emptied, unmarked
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.domain.proposals import Proposal
from roost.domain.reasons import Reason
from roost.planning.clearing.autoscalers import Autoscalers
from roost.planning.clearing.clearance import (
    Clearance,
    Finding,
    give_back,
    just_started,
    trying,
    under_way,
    wishes_for,
)
from roost.planning.clearing.victims import (
    MOST_VICTIMS,
    could_ever_fit,
    fits_soon,
    needs_of,
    ways_in,
)
from roost.planning.forecast.bookings import holding_room, scheduling_queue
from roost.planning.rehearsal import Rehearsal
from roost.planning.strategies.base import Rank, Strategy
from roost.planning.strategies.domains import in_operation
from roost.planning.strategies.leaving import MakeRoom
from roost.planning.strategies.usage import can_relocate
from roost.planning.trial import Trial, supposing
from roost.planning.whole_nodes import Proof, Stuck, is_brief, prove
from roost.planning.wishes import Choice, Wish
from roost.policy import model
from roost.safety.owners import workload_of
from roost.scheduling.arrays import Mask

MAKE_ROOM = model.MakeRoom.__name__
_MOST_PROOFS = 12
_PENDING = "it is Pending"
_NODES_AN_EFFORT = 4
_GROUPS_AN_EFFORT = 25
_CROWDED = Cause.NODE_FULL, Cause.NODE_SHARED


def _homing(rehearsal: Rehearsal) -> list[Strategy]:
    return [each for each in rehearsal.penalties.strategies if each.rank <= Rank.NODE_PREFERENCE]


class Rooms:
    def __init__(
        self,
        rule: model.MakeRoom,
        profile: model.Profile,
        rehearsal: Rehearsal,
        *,
        beside: Sequence[Proposal] = (),
        only: Proposal | None = None,
    ) -> None:
        """It keeps off the workloads and nodes of the proposals `beside` it, or within `only`."""
        self._beside, self._only = beside, only
        self._rehearsal, self._cluster = rehearsal, rehearsal.state.cluster
        self._strategy = MakeRoom(rule, profile, rehearsal.penalties)
        self._autoscalers = Autoscalers(self._cluster, rehearsal.clock)
        self._movable: dict[tuple[str, bool], bool] = {}
        self._homing_names = {strategy.name for strategy in _homing(rehearsal)}

    def for_pending(self, skip: int, most_effort: float) -> Finding:
        """In the order of the scheduler's queue, which decides who gets a free place."""
        limit, finding = self._rehearsal.effort + most_effort, Finding()
        for tried, alike in enumerate(self._pending()[skip:], skip):
            if self._rehearsal.effort >= limit:
                return Finding(holds=finding.holds, skip=tried)
            verdict = self._seat(alike)
            if isinstance(verdict, Clearance):
                return Finding(verdict, finding.holds)
            if verdict:
                wishes = wishes_for(self._cluster, alike, self._strategy, _PENDING)
                finding.holds += [wish.held(verdict) for wish in wishes]
        return finding

    def for_misplaced(self, holds: Iterable[Hold], skip: int, most_effort: float) -> Finding:
        limit = self._rehearsal.effort + most_effort
        for tried, wish in enumerate(list(self._kept_out(holds))[skip:], skip):
            if self._rehearsal.effort >= limit:
                return Finding(skip=tried)
            free = self._is_asked_for([wish.pod]) and not self._resting(wish.workload)
            if free and self._rehearsal.obstacle(wish) is None:
                with supposing(self._cluster, {wish.pod.uid: None}):
                    judgement = self._rehearsal.penalties.judge(wish.pod, wish.strategy)
                gains = judgement.gains * judgement.good
                verdict = self._clear(wish.pod, judgement.good & (gains == gains.max()), wish)
                if isinstance(verdict, Clearance):
                    return Finding(verdict)
        return Finding()

    def _pending(self) -> list[list[Pod]]:
        rehearsal, alike = self._rehearsal, dict[str, list[Pod]]()
        for pod in scheduling_queue(self._cluster):
            if self._strategy.covers(pod) and rehearsal.scheduler.knows(pod.shape):
                alike.setdefault(pod.shape.key, []).append(pod)
        return list(filter(self._is_asked_for, alike.values()))

    def _is_asked_for(self, alike: list[Pod]) -> bool:
        if self._only and (seat := self._only.seat):
            return any(pod.uid == seat.pod_uid for pod in alike)
        return all(each.subject != self._subject(alike[0]) for each in self._beside)

    def _subject(self, pod: Pod) -> str:
        return f"{MAKE_ROOM}/{workload_of(self._cluster, pod)}"

    def is_kept_out(self, hold: Hold) -> bool:
        """A hard rule or its node preference would move it, to a node that is crowded."""
        crowded = hold.blocker is not None and hold.blocker.cause in _CROWDED
        return crowded and hold.strategy in self._homing_names

    def _kept_out(self, holds: Iterable[Hold]) -> Iterator[Wish]:
        """One pod of each shape."""
        uids, seen = {hold.uid for hold in holds if self.is_kept_out(hold)}, set()
        for strategy in _homing(self._rehearsal) if uids else ():
            self._rehearsal.exert(len(self._cluster.groups) // _GROUPS_AN_EFFORT)
            named = strategy.misplaced(self._cluster.groups.values())
            found = (each for each in named if each.pod.uid in uids)
            for pod, _, why in sorted(found, key=lambda each: (each.pod.name, each.pod.uid)):
                if (
                    pod.shape.key not in seen
                    and strategy.covers(pod)
                    and self._strategy.covers(pod)
                ):
                    seen.add(pod.shape.key)
                    yield Wish(pod, workload_of(self._cluster, pod), strategy, clipped(why))

    def _resting(self, workload: str) -> Blocker | None:
        return self._rehearsal.restraints.resting(f"{MAKE_ROOM}/{workload}")

    def _seat(self, alike: list[Pod]) -> Clearance | Blocker | None:
        pod, rehearsal = alike[0], self._rehearsal
        if why := rehearsal.scheduler.unpredictable(pod.shape):
            return Cause.UNMODELLED(why)
        if just_started(pod, rehearsal):
            return None
        blocker = self._autoscalers.blocker(pod) or self._resting(workload_of(self._cluster, pod))
        verdict = blocker or self._clear(pod, self._cluster.nodes.everywhere(), None)
        if isinstance(verdict, Clearance):
            verdict.seats = alike
        return verdict

    def _clear(self, pod: Pod, among: Mask, wish: Wish | None) -> Clearance | Blocker | None:
        """None where room is not what it lacks, or is about to come free."""
        rehearsal, cluster, nodes = self._rehearsal, self._cluster, self._cluster.nodes
        placement = rehearsal.scheduler.place(pod.shape, uid=pod.uid)
        among = among & could_ever_fit(cluster, placement, needs_of(pod, rehearsal.scheduler))
        if not among.any() or (among & placement.fits).any():
            return None
        among &= rehearsal.destinations.welcoming(self._strategy) & ~in_operation(nodes)
        among &= rehearsal.destinations.doubts(pod.shape).sure
        among &= ~nodes.named(self._being_vacated().union(*(p.nodes for p in self._beside)))
        if self._only:
            among &= nodes.named(self._only.nodes)
        rehearsal.exert(1 + int(among.sum()) // _NODES_AN_EFFORT)
        workload, refused = workload_of(cluster, pod), set[str]()

        def may_go(other: Pod) -> bool:
            return (
                (other.shape.priority or 0) <= (pod.shape.priority or 0)
                and other.shape.key not in refused
                and self._can_move(other)
                and not (wish and workload_of(cluster, other) == workload)
            )

        barred = None
        for _ in range(_MOST_PROOFS):
            ways = ways_in(cluster, rehearsal.scheduler, pod, placement, among, may_go)
            if not ways:
                break
            node, victims = ways[0]
            if not victims:
                return None
            verdict = self._prove(pod, node, victims, wish)
            if isinstance(verdict, Clearance):
                return verdict
            if verdict:
                stays = verdict.wish.pod
                refused.add(stays.shape.key)
                name = f"{stays.namespace}/{stays.name}"
                barred = barred or Cause.WAY_BARRED.of("Pod", name, verdict.blocker.detail)
            else:
                among[nodes.rows[node]] = False
        return barred or Cause.NO_WAY_IN(MOST_VICTIMS)

    def _being_vacated(self) -> set[str]:
        return {name for step in under_way(self._rehearsal.state) for name in step.marking.nodes}

    def _shunned(self, blocker: Blocker) -> bool:
        """It names a node that has room, and whose taint weighs as much as MakeRoom's own."""
        outscored = blocker.reason in (Reason.NOT_BETTER, Reason.NEEDS_STEERING)
        node = self._cluster.of(Node).get(blocker.name) if outscored else None
        return node is not None and is_emptied(node) and node.name not in self._being_vacated()

    def _can_move(self, pod: Pod) -> bool:
        rehearsal, key = self._rehearsal, (pod.shape.key, pod.health.ready)
        if not can_relocate(pod) or pod.released or just_started(pod, rehearsal):
            return False
        unshown = self._only and all(move.pod_uid != pod.uid for move in self._only.moves)
        if unshown or pod.uid in rehearsal.restraints.vetoed_pods:
            return False
        if key not in self._movable:
            blocker = rehearsal.obstacle(wishes_for(self._cluster, [pod], self._strategy, "")[0])
            self._movable[key] = (blocker is None or is_brief(blocker)) and self._has_room(pod)
        return self._movable[key] and pod.uid not in rehearsal.reserved

    def _has_room(self, pod: Pod) -> bool:
        """Somewhere, by its requests alone."""
        nodes = self._cluster.nodes
        room = nodes.required_by(pod.shape)
        for name, need in needs_of(pod, self._rehearsal.scheduler).items():
            room = room & (nodes.allocatable(name) - nodes.requested(name) >= need)
        return bool(room.any())

    def _prove(
        self, pod: Pod, node: str, victims: list[Pod], wish: Wish | None
    ) -> Clearance | Stuck | None:
        """Or else the victim that cannot go. None where the node is to blame."""
        rehearsal, cluster, strategy = self._rehearsal, self._cluster, self._strategy
        marking, strategy.nodes = Marking(NodeMark.MAKING_ROOM, (node,), ""), {node}
        goal = f"make room on {node} for {pod.namespace}/{pod.name}"
        why, homecoming = f"it makes room for {pod.namespace}/{pod.name}", None
        with trying(cluster, marking) as trial:
            wishes = wishes_for(cluster, victims[::-1], strategy, why)
            # Each is proved again while the room is held, and so with this pod's wishes counted.
            with Trial(cluster) as held:
                held.put(holding_room(pod, node))
                stuck = self._prove_leaving(wishes, held)[0].stuck
            proof, needs = self._prove_leaving(wishes, trial)
            if stuck := proof.stuck or stuck:
                return stuck[0]
            trial.put(unmarked(cluster.of(Node)[node], marking))
            if wish:
                verdict = rehearsal.landing(wish, node)
                if not isinstance(verdict, Choice):
                    return None
                homecoming = verdict.bare
            elif not fits_soon(cluster, rehearsal.scheduler, pod, node):
                return None
        if rehearsal.over_limit([*proof.choices, *filter(None, [homecoming])]):
            return None
        subject, moves = self._subject(pod), proof.choices
        return Clearance(strategy, marking, goal, subject, moves, why, [], homecoming, needs)

    def _prove_leaving(self, wishes: list[Wish], trial: Trial) -> tuple[Proof, tuple[str, ...]]:
        """With the emptied nodes that must be given back for it."""
        needs: tuple[str, ...] = ()
        while True:
            with Trial(self._cluster) as attempt:
                proof = prove(self._rehearsal, wishes, attempt)
                if not proof.stuck:
                    attempt.keep_until(trial)
                    return proof, needs
            blocker = proof.stuck[0].blocker
            if len(needs) == len(wishes) or not self._shunned(blocker):
                return proof, needs
            needs += (blocker.name,)
            give_back(self._cluster, trial, needs)
