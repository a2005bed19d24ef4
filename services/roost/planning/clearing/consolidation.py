"""Consolidate: empty the nodes that are most worth freeing into those that are least."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.drains import order_text
from roost.domain.facts import Node, NodePool
from roost.domain.marks import PASSING_MARKS, Marking, NodeMark, why_kept
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.planning.clearing.clearance import (
    Clearance,
    Finding,
    just_started,
    lately_moved,
    movable_on,
    put_marks,
    trying,
    wishes_for,
)
from roost.planning.clearing.drains import listed
from roost.planning.clearing.spare import Spare
from roost.planning.packing import Sizes
from roost.planning.rehearsal import Rehearsal
from roost.planning.strategies.domains import emptied
from roost.planning.strategies.leaving import Consolidate
from roost.planning.trial import Trial
from roost.planning.whole_nodes import Proof, Stuck, is_brief, prove
from roost.planning.wishes import Choice
from roost.policy import model
from roost.scheduling.arrays import Ints, Mask

CONSOLIDATE = model.Consolidate.__name__
MOST_MOVES = 300
MOST_NODES = 100
"""Of one operation. The next follows when it is done."""
_WHY = "its node can be freed"
_REPAIRS = 3
_GUARDS_AN_EFFORT = 8

Pins = dict[str, tuple[Pod | None, Blocker]]


def wants_a_node(hold: Hold) -> bool:
    """If its blocker names a node, that one has room for the pod."""
    return (
        hold.blocker is not None
        and hold.blocker.cause.reason in (Reason.NOT_BETTER, Reason.NEEDS_STEERING, Reason.SETTLING)
        and hold.strategy not in (CONSOLIDATE, model.HighNodeUtilization.__name__)
    )


def wanted_nodes(holds: Iterable[Hold]) -> dict[str, Hold]:
    """Those that have room for a misplaced pod, which is held for another reason."""
    found = (
        (hold.blocker.name, hold)
        for hold in filter(wants_a_node, holds)
        if hold.blocker and hold.blocker.kind == "Node"
    )
    return dict(sorted(found, key=lambda each: (each[0], each[1].uid)))


def price_of(node: Node, rule: model.Consolidate) -> float | None:
    return rule.prices.get(node.labels.get(markers.INSTANCE_TYPE_LABEL, ""))


class Consolidation:
    def __init__(
        self,
        rule: model.Consolidate,
        profile: model.Profile,
        rehearsal: Rehearsal,
        wanted: dict[str, Hold],
    ) -> None:
        self._rule, self._rehearsal, self._wanted = rule, rehearsal, wanted
        self._cluster = cluster = rehearsal.state.cluster
        self._nodes, self._sizes = cluster.nodes, Sizes(cluster)
        self._strategy = Consolidate(rule, profile, rehearsal.penalties)
        self._spare = Spare(cluster.nodes, self._strategy.context.selected, rule.spare)
        self._guarded: dict[tuple[str, bool], Blocker | None] = {}
        self._stays = ~self._nodes.everywhere()
        self._pins: Pins = {}
        self._awaiting = {n: hold for n, hold in wanted.items() if not movable_on(cluster, n)}

    def to_lift(self, busy: set[str]) -> tuple[str, ...]:
        """The marked nodes that are needed again."""
        spare, names = self._spare, self._nodes.names
        marked = spare.usable & ~spare.remaining & ~self._nodes.named(busy)
        if not marked.any():
            return ()
        lifted = [row for row in marked.nonzero()[0].tolist() if self._is_needed(names[row])]
        spare.remaining[lifted] = True
        for pool in np.unique(spare.pools[marked]):
            if spare.is_used_up(pool):
                for row in self._order[::-1].tolist():
                    if marked[row] and spare.pools[row] == pool and spare.lacking(pool):
                        lifted.append(row)
                        spare.remaining[row] = True
        return tuple(sorted({names[row] for row in lifted}))

    def disowned(self, busy: set[str]) -> tuple[str, ...]:
        """The marked nodes that the policy, their owners or their state put out of its reach."""
        nodes, selected = self._nodes, self._strategy.context.selected
        rows = (emptied(nodes) & ~nodes.named(busy)).nonzero()[0].tolist()
        barred = (
            row
            for row in rows
            if not selected[row]
            or self._why_kept(nodes.facts[row], row)
            or (not self._spare.usable[row] and movable_on(self._cluster, nodes.names[row]))
        )
        return tuple(nodes.names[row] for row in barred)

    def find(self, skip: int, most_effort: float, pins: Pins) -> Finding:
        """`pins` are known from earlier searches, which only took room."""
        rehearsal, names = self._rehearsal, self._nodes.names
        self._pins, limit = dict(pins), rehearsal.effort + most_effort
        rows = [row for row in self._order.tolist() if self._spare.remaining[row]]
        for row in rows:
            rehearsal.exert(0)
            if names[row] not in pins and (pin := self._lasting_pin(row)):
                self._pins[names[row]] = pin
        for row in (~self._spare.usable & ~emptied(self._nodes)).nonzero()[0].tolist():
            if flaw := rehearsal.destinations.blocker(row, self._strategy):
                self._pins[names[row]] = None, flaw
        rehearsal.exert(len(self._guarded) // _GUARDS_AN_EFFORT)
        self._stays = self._nodes.named(self._pins) | ~self._spare.remaining
        # The more nodes a pod can choose from, the less it strands.
        keepers, resources = self._order[::-1], self._sizes.resources
        self._stays |= self._spare.indispensable(self._stays, keepers, resources)
        self._strategy.packs, freed, tried = self._keeper, dict[str, list[Choice]](), skip
        with Trial(self._cluster) as trial, rehearsal.as_if_steering():
            for row in rows[skip:]:
                full = len(freed) >= MOST_NODES or sum(map(len, freed.values())) >= MOST_MOVES
                if full or rehearsal.effort >= limit:
                    break
                tried += 1
                if names[row] not in self._pins:
                    self._free(row, freed, trial)
        if not rehearsal.state.book.steers:
            freed = self._unaided(list(freed))
        if not freed:
            return Finding(pins=self._pins, skip=tried if tried < len(rows) else 0)
        return Finding(self._clearance(freed), pins=self._pins)

    def find_again(self, names: tuple[str, ...], planned: Mapping[str, str | None]) -> Finding:
        """All of these nodes or, with what pins some, none. `planned` has landings by pod UID."""
        rows, spare = [self._nodes.rows[name] for name in names], self._spare
        for name, row in zip(names, rows, strict=True):
            barred = None, Cause.NODE_KEPT.of("Node", name, "is marked, unfit or left out")
            if pin := self._lasting_pin(row) if spare.remaining[row] else barred:
                return Finding(pins={name: pin})
            if blocker := spare.against_freeing(row, {}):
                return Finding(pins={name: (None, blocker)})
            spare.remaining[row] = False
        self._strategy.planned = planned
        with Trial(self._cluster) as trial:
            freed = self._prove_together(list(names), trial)
            if self._pins:
                return Finding(pins=self._pins)
            clearance = self._clearance(freed)
            rows += [self._nodes.rows[choice.to or ""] for choice in clearance.choices]
            short = spare.lacking(spare.pools[rows])
        if blocker := short or self._rehearsal.over_limit(clearance.choices):
            return Finding(pins={names[0]: (None, blocker)})
        return Finding(clearance)

    def _clearance(self, freed: dict[str, list[Choice]]) -> Clearance:
        marking, choices = _marking(freed), [each for moves in freed.values() for each in moves]
        goal = f"free {listed(marking.nodes)}"
        return Clearance(self._strategy, marking, goal, CONSOLIDATE, choices, _WHY)

    @cached_property
    def _order(self) -> Ints:
        """The dearest for its size first, or with no prices the smallest; then the emptiest."""
        nodes, sizes = self._nodes, self._sizes
        size = sizes.of(sizes.allocatable).clip(min=1)
        prices = [price_of(node, self._rule) for node in nodes.facts]
        known = sorted(p / s for p, s in zip(prices, size.tolist(), strict=True) if p is not None)
        worth = 1 / size
        if known:
            usual = known[len(known) // 2]
            worth = np.array(
                [usual if p is None else p / s for p, s in zip(prices, size, strict=True)]
            )
        percent = (100 * worth / max(worth.max(initial=0), 1e-30) + 0.5).astype(np.int64)
        used = sizes.of(sizes.allocatable - sizes.free())
        order: Ints = np.lexsort((used, nodes.requested("pods"), -percent))
        return order

    def _keeper(self, pod: Pod, among: Mask) -> int:
        """A node that stays in any case, or else the one that is least worth freeing."""
        if (others := among & ~self._nodes.named(self._awaiting)).any():
            among = others
        if (staying := among & self._stays).any():
            return self._sizes.tightest(pod, staying)
        return int(self._order[among[self._order]][-1])

    def _is_needed(self, node: str) -> bool:
        booked = self._rehearsal.bookings.pending
        return node in self._wanted or any(
            pod.uid not in booked for pod in movable_on(self._cluster, node)
        )

    def _lasting_pin(self, row: int) -> tuple[Pod | None, Blocker] | None:
        """What shows without a forecast."""
        node, rehearsal = self._nodes.facts[row], self._rehearsal
        if why := self._why_kept(node, row):
            return None, Cause.NODE_KEPT.of("Node", node.name, why)
        if order_text(node) or any(mark in node.labels for mark in PASSING_MARKS):
            return None, Cause.NODE_KEPT.of("Node", node.name, "is part of another operation")
        if hold := self._wanted.get(node.name):
            return None, Cause.NODE_WANTED.of("Pod", _name_of(hold))
        if blocker := rehearsal.destinations.unsettled(node):
            return None, blocker
        if veto := rehearsal.restraints.vetoed_nodes.get(node.name):
            return None, veto
        pods, vetoed = movable_on(self._cluster, node.name), rehearsal.restraints.vetoed_pods
        if kept := next((pod for pod in pods if pod.uid in vetoed), None):
            return kept, vetoed[kept.uid]
        if any(lately_moved(pod, rehearsal) for pod in pods):
            return None, Cause.RECEIVES()
        for pod in pods:
            key = pod.shape.key, pod.health.ready
            if key not in self._guarded:
                [wish] = wishes_for(self._cluster, [pod], self._strategy, _WHY)
                self._guarded[key] = rehearsal.obstacle(wish)
            if (blocker := self._guarded[key]) and not is_brief(blocker):
                return pod, blocker
        young = next((pod for pod in pods if just_started(pod, rehearsal)), None)
        return (young, Cause.JUST_STARTED()) if young else None

    def _why_kept(self, node: Node, row: int) -> str | None:
        if not self._nodes.matching(self._rule.node_selector)[row]:
            return "is left out by nodeSelector"
        if (name := node.labels.get(markers.NODE_POOL_LABEL)) is not None:
            pool = self._cluster.of(NodePool).get(name)
            if pool is None or pool.consolidates:
                return "is consolidated by Karpenter"
        return why_kept(node)

    def _prove(self, pods: list[Pod], trial: Trial) -> Proof:
        """Were an empty node that is wanted filled, the freed one would be wanted in its place."""
        wishes = wishes_for(self._cluster, self._sizes.largest_first(pods), self._strategy, _WHY)
        proof = prove(self._rehearsal, wishes, trial)
        for choice in proof.choices:
            if hold := self._awaiting.get(choice.to or ""):
                blocker = Cause.LANDING_WANTED.of("Node", choice.to or "", _name_of(hold))
                proof.stuck.append(Stuck(choice.wish, blocker))
        return proof

    def _free(self, row: int, freed: dict[str, list[Choice]], trial: Trial) -> None:
        name, spare, rehearsal = self._nodes.names[row], self._spare, self._rehearsal
        pods = movable_on(self._cluster, name)
        moving = sum((Counter(pod.shape.requests) for pod in pods), Counter[str]())
        if blocker := spare.against_freeing(row, moving):
            self._pin(row, None, blocker)
            return
        if pods and self._would_crowd_out(row):
            self._pin(row, None, Cause.RECEIVES())
            return
        with trying(self._cluster, _marking([name])) as attempt:
            proof = self._prove(pods, attempt)
            spare.remaining[row] = False
            landings = [self._nodes.rows[choice.to or ""] for choice in proof.choices]
            batch = [each for moves in (*freed.values(), proof.choices) for each in moves]
            if proof.stuck:
                self._pin(row, proof.stuck[0].wish.pod, proof.stuck[0].blocker)
            elif blocker := spare.lacking(spare.pools[[row, *landings]]) or rehearsal.over_limit(
                batch
            ):
                self._pin(row, None, blocker)
            else:
                attempt.keep_until(trial)
                freed[name] = proof.choices
                for landing in landings:
                    if self._nodes.names[landing] not in self._pins:
                        self._pin(landing, None, Cause.RECEIVES())

    def _would_crowd_out(self, row: int) -> bool:
        """Its pods would fill nodes that are more worth freeing, and can be tried in a moment."""
        gone = ~self._nodes.everywhere()
        gone[self._order[: int((self._order == row).argmax())]] = True
        gone &= self._unripe
        if not gone.any():
            return False
        gone[row] = True
        return not self._spare.could_do_without(gone)

    @cached_property
    def _unripe(self) -> Mask:
        return self._nodes.named(
            name
            for name, (pod, why) in self._pins.items()
            if why.cause is Cause.SETTLING
            or (pod and why.cause.passes and just_started(pod, self._rehearsal))
        )

    def _pin(self, row: int, pod: Pod | None, blocker: Blocker) -> None:
        self._pins[self._nodes.names[row]] = pod, blocker
        self._stays[row] = True
        self._spare.remaining[row] = self._spare.usable[row]

    def _unaided(self, nodes: list[str]) -> dict[str, list[Choice]]:
        """The part of these that the scheduler empties soundly by itself, with all of it marked.

        A node that is dropped draws the others' pods, so they are proved again.
        """
        for repairs in range(len(nodes)):
            with Trial(self._cluster) as trial:
                freed = self._prove_together(nodes, trial)
            if len(freed) == len(nodes):
                return freed
            nodes = list(freed)[: None if repairs < _REPAIRS else len(freed) // 2]
        return {}

    def _prove_together(self, nodes: list[str], trial: Trial) -> dict[str, list[Choice]]:
        freed = {}
        put_marks(self._cluster, trial, _marking(nodes))
        for name in nodes:
            with Trial(self._cluster) as attempt:
                proof = self._prove(movable_on(self._cluster, name), attempt)
                if proof.stuck:
                    self._pins[name] = proof.stuck[0].wish.pod, proof.stuck[0].blocker
                else:
                    attempt.keep_until(trial)
                    freed[name] = proof.choices
        return freed


def _name_of(hold: Hold) -> str:
    return f"{hold.namespace}/{hold.pod}"


def _marking(nodes: Iterable[str]) -> Marking:
    return Marking(NodeMark.EMPTIED, tuple(nodes), "")


def marked_nodes(rehearsal: Rehearsal) -> tuple[str, ...]:
    nodes = rehearsal.state.cluster.nodes
    return tuple(nodes.names[row] for row in emptied(nodes).nonzero()[0])
