"""Operations on whole nodes in a plan, each played to its end."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from roost.domain.blockers import Cause
from roost.domain.marks import NodeMark
from roost.domain.moves import Hold
from roost.domain.pods import Pod, PodHealth
from roost.planning.approval.in_plan import play_proposals
from roost.planning.clearing import drains
from roost.planning.clearing.clearance import Clearance, Finding, give_back, put_marks, under_way
from roost.planning.clearing.consolidation import Consolidation, Pins, wanted_nodes
from roost.planning.clearing.room import Rooms
from roost.planning.operations import new_id
from roost.planning.orders import open_orders, weigh_order
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.passes import moves_to_rest
from roost.planning.steps import evict
from roost.planning.wishes import Choice
from roost.policy import model


@dataclass
class Playout:
    """All that happens until the cluster is at rest."""

    rehearsal: Rehearsal
    moves: list[tuple[str, Choice]] = field(default_factory=list)
    """Each with its operation."""
    subjects: dict[str, str] = field(default_factory=dict)
    """By operation on whole nodes, what rests after one is given up."""
    holds: dict[str, Hold] = field(default_factory=dict)
    emptied: list[str] = field(default_factory=list)
    seated: list[tuple[Pod, str]] = field(default_factory=list)
    pins: Pins = field(default_factory=dict)

    def run(self) -> None:
        state = self.rehearsal.state
        for order in open_orders(state.book):
            if isinstance(choice := weigh_order(order, self.rehearsal), Choice):
                evict.finish(choice, self.rehearsal)
                self.rehearsal.busy.add(choice.wish.workload)
                self.moves.append((order.id, choice))
        busy = {node for step in under_way(state) for node in step.marking.nodes}
        for marking in list(drains.orders(state, busy)):
            finding = drains.find_drain(marking, self.rehearsal)
            self.pins |= finding.pins
            self._play(finding)
        if state.book.configuration.settings.only_drains:
            return
        policy = state.book.configuration.policy
        rooms = policy.first(model.MakeRoom)
        while rooms and self._play(Rooms(*rooms, self.rehearsal).for_pending(0, math.inf)):
            pass
        self.moves += play_proposals(self.rehearsal)
        holds = self._other_moves()
        while rooms and self._play_all_homecomings(*rooms, holds):
            holds = self._other_moves()
        if consolidate := policy.first(model.Consolidate):
            self._consolidate(*consolidate, holds)
        self.holds = {hold.uid: hold for hold in holds} | self.holds
        for uid in [
            *(choice.wish.pod.uid for _, choice in self.moves),
            *(p.uid for p, _ in self.seated),
        ]:
            self.holds.pop(uid, None)

    def _other_moves(self) -> list[Hold]:
        choices, holds = moves_to_rest(self.rehearsal)
        self.moves += [(new_id(c.wish.pod.uid, c.wish.pod.node, c.to), c) for c in choices]
        sources = {
            c.wish.pod.node or "": c.wish.strategy for c in choices if c.wish.strategy.empties_nodes
        }
        self.emptied += [
            node for node, strategy in sources.items() if not strategy.must_all_go(node)
        ]
        return holds

    def _play_all_homecomings(
        self, rule: model.MakeRoom, profile: model.Profile, holds: Iterable[Hold]
    ) -> bool:
        played = len(self.moves)
        while self._play(Rooms(rule, profile, self.rehearsal).for_misplaced(holds, 0, math.inf)):
            pass
        return len(self.moves) > played

    def _consolidate(
        self, rule: model.Consolidate, profile: model.Profile, holds: list[Hold]
    ) -> None:
        wanted, pins, steers = wanted_nodes(holds), Pins(), self.rehearsal.state.book.steers
        while True:
            landings = (choice.to for _, choice in self.moves if choice.to)
            pins = dict.fromkeys(landings, (None, Cause.RECEIVES())) | pins
            finding = Consolidation(rule, profile, self.rehearsal, wanted).find(0, math.inf, pins)
            known, pins = len(pins), finding.pins
            if finding.clearance:
                # Unsteered, the pods went elsewhere than the packing had them.
                pins = {n: p for n, p in pins.items() if steers or p[1].cause is not Cause.RECEIVES}
            if not self._play(finding) and (steers or len(pins) == known):
                break
        self.pins = {n: pin for n, pin in pins.items() if n not in self.emptied} | self.pins

    def _play(self, finding: Finding) -> bool:
        self.holds |= {hold.uid: hold for hold in finding.holds}
        if finding.clearance:
            self._finish(finding.clearance)
        return finding.clearance is not None

    def _finish(self, clearance: Clearance) -> None:
        rehearsal, marking = self.rehearsal, clearance.marking
        give_back(rehearsal.state.cluster, rehearsal.trial, clearance.needs)
        if marking.mark is not NodeMark.MAKING_ROOM:
            put_marks(rehearsal.state.cluster, rehearsal.trial, marking)
            self.emptied += marking.nodes
        name = new_id(marking.mark, *marking.nodes, len(self.moves))
        self.subjects[name] = clearance.subject
        for choice in filter(None, (*clearance.choices, clearance.homecoming)):
            evict.finish(choice, rehearsal)
            self.moves.append((name, choice))
        for pod in clearance.seats[:1]:
            placed = {"node": marking.nodes[0], "created": int(rehearsal.clock.now)}
            rehearsal.trial.put(replace(pod, health=PodHealth(started_after_s=0), **placed))
            self.seated.append((pod, marking.nodes[0]))
        waiting = list(rehearsal.state.cluster.unbound.values())
        rehearsal.place_pending()
        pods = rehearsal.state.cluster.pods
        self.seated += [(pod, node) for pod in waiting if (node := pods[pod.uid].node)]
