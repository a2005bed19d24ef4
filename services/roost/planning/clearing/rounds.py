"""What a round does about whole nodes. A costly search that finds nothing rests a while."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Mark
from roost.domain.drains import DRAIN, DrainReport, report_on
from roost.domain.facts import Node
from roost.domain.marks import PASSING_MARKS, Marking, NodeMark, stamp_on
from roost.domain.moves import Hold
from roost.domain.operations import (
    EvictPod,
    MarkNodes,
    Operation,
    Origin,
    ReleasePod,
    Step,
    UnmarkNodes,
    VacateNodes,
)
from roost.domain.proposals import Consent, Proposal, Way
from roost.journal.consequences import Look
from roost.planning.approval import nodes as proposals
from roost.planning.approval.desk import PROPOSAL, Desk
from roost.planning.clearing import drains
from roost.planning.clearing.clearance import Clearance, Finding, under_way
from roost.planning.clearing.consolidation import (
    CONSOLIDATE,
    Consolidation,
    marked_nodes,
    wanted_nodes,
    wants_a_node,
)
from roost.planning.clearing.room import MAKE_ROOM, Rooms
from roost.planning.haste import MANY_PODS, UNHURRIED, Haste, never
from roost.planning.operations import Conductor, new_id, steps_of
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.held import Holds
from roost.planning.steps import evict
from roost.planning.steps.marks import DONE
from roost.planning.strategies.domains import in_operation
from roost.planning.wishes import Choice
from roost.policy import model
from roost.safety.clock import Clock
from roost.safety.mode import unknown_to

LOOK_EFFORT = 4000
"""In the forecaster's units."""
_CHEAP = 200
_EFFORT_A_SECOND = 100
"""A search rests a second for this much effort, and so takes a few percent of a core."""
_NEEDED = "they are needed again"
_BARRED = "they may not be freed"
_STRATEGIES = {NodeMark.DRAINING: DRAIN, NodeMark.MAKING_ROOM: MAKE_ROOM}


class Clearing:
    def __init__(
        self, rehearsal: Rehearsal, conductor: Conductor, desk: Desk, held: Holds, haste: Haste
    ) -> None:
        self._desk, self._held, self._haste = desk, held, haste
        self.put_off = False
        self._rehearsal, self._conductor, self._state = rehearsal, conductor, rehearsal.state
        self._book = book = rehearsal.state.book
        self._idle = book.idle or unknown_to(book.executor, Mark)
        configuration = book.configuration
        self._policy = (
            model.Policy() if configuration.settings.only_drains else configuration.policy
        )
        steps = (step for each in book.operations.values() for step in each.operation.steps)
        marks = (step for step in steps if isinstance(step, MarkNodes | UnmarkNodes))
        self._busy = {node for step in marks for node in step.marking.nodes}
        self._subjects = {each.operation.origin.subject for each in book.operations.values()}
        self._looks: dict[str, Look] = {}
        self.holds: dict[str, Hold] = {}

    @property
    def looks(self) -> dict[str, Look | None]:
        """The changes to the book's."""
        before, after = self._book.looks, self._looks
        return {k: after.get(k) for k in sorted(before | after) if before.get(k) != after.get(k)}

    def before_other_moves(self) -> None:
        for marking in drains.orders(self._state, self._busy):
            self._drain(marking)
        self._lift_orphans()
        self._attend([each for each in self._desk.standing if each.seat], self._held)
        if self._state.cluster.unbound and (rooms := self._rooms()):
            search = partial(rooms.for_pending, most_effort=LOOK_EFFORT)
            self._look(MAKE_ROOM, search, lambda hold: hold.strategy == MAKE_ROOM)

    def after_other_moves(self, holds: Holds, *, at_rest: bool) -> None:
        """`holds` are those that stand after this round's search."""
        if rooms := self._rooms():
            kept_out = holds.where(rooms.is_kept_out)
            search = partial(rooms.for_misplaced, kept_out, most_effort=LOOK_EFFORT)
            self._look(f"{MAKE_ROOM}/misplaced", search, lambda hold: hold.strategy == MAKE_ROOM)
        self._attend([each for each in self._desk.standing if each.frees_nodes], holds)
        if found := self._policy.first(model.Consolidate):
            self._consolidate(*found, holds, at_rest)
        elif not self._book.configuration.settings.only_drains:
            nodes = tuple(name for name in marked_nodes(self._rehearsal) if name not in self._busy)
            self._lift(Marking(NodeMark.EMPTIED, nodes, ""), CONSOLIDATE, "nothing consolidates")

    def _rooms(self) -> Rooms | None:
        found = self._policy.first(model.MakeRoom)
        beside = [] if self._idle else [each for each in self._desk.standing if each.nodes]
        if not found or self._is_full(len(beside)):
            return None
        return Rooms(*found, self._rehearsal, beside=beside)

    def _is_full(self, proposed: int = 0) -> bool:
        most = self._book.configuration.settings.max_in_flight
        return len(under_way(self._state)) + proposed >= most

    def _attend(self, standing: list[Proposal], holds: Holds) -> None:
        """One that waits is proved again as seldom as a search is made."""
        for proposal in () if self._idle else standing:
            settle = partial(self._settle, proposal, holds)
            if self._desk.consent_to(proposal):
                settle(0)
            else:
                self._look(f"{PROPOSAL}/{proposal.id}", settle, lambda _: False)

    def _settle(self, proposal: Proposal, holds: Holds, _skip: int) -> Finding:
        """Start it, close it or leave it. While other pods move, a failed proof says little."""
        in_flux = self._book.operations or self._conductor.started
        if proposal.frees_nodes and (in_flux or self._rehearsal.bookings.pending):
            return Finding()
        verdict = proposals.check(proposal, self._rehearsal, holds.where(wants_a_node))
        if not isinstance(verdict, Clearance):
            if not in_flux:
                self._desk.close(verdict)
        elif (consent := self._desk.consent_to(proposal)) and not self._is_full():
            self._begin(verdict, consent)
            self._desk.started(proposal)
        return Finding()

    def _drain(self, marking: Marking) -> None:
        subject, nodes = drains.subject_of(marking), set(marking.nodes)
        if self._rehearsal.restraints.resting(subject):
            return
        finding = self._look(
            subject,
            lambda _: drains.find_drain(marking, self._rehearsal),
            lambda hold: hold.strategy == DRAIN and hold.node in nodes,
            UNHURRIED,  # A person is waiting for it.
        )
        if not finding or finding.clearance or drains.awaits_moves(finding, self._state):
            return
        report, facts = drains.refusal_of(finding, self._state), self._state.cluster.of(Node)
        if any(stamp_on(facts[name], NodeMark.DRAINING) for name in nodes):
            return  # A forgotten mark takes no answer, and is lifted first.
        if any(_gist(report_on(facts[n])) != _gist(report.about(n)) for n in nodes):
            goal = f"say why {drains.listed(marking.nodes)} cannot be drained"
            self._start(goal, Origin(DRAIN, subject=subject), marking, UnmarkNodes(marking, report))

    def _consolidate(
        self, rule: model.Consolidate, profile: model.Profile, holds: Holds, rest: bool
    ) -> None:
        rehearsal = self._rehearsal
        if _lifting(CONSOLIDATE) in self._subjects:
            return  # Those nodes do not count as room yet, so each round would lift more.
        if marked := marked_nodes(rehearsal):
            marks = Consolidation(rule, profile, rehearsal, wanted_nodes(holds.naming(marked)))
            if needed := marks.to_lift(self._busy):
                self._lift(Marking(NodeMark.EMPTIED, needed, ""), CONSOLIDATE, _NEEDED)
                return
            if barred := marks.disowned(self._busy):
                self._lift(Marking(NodeMark.EMPTIED, barred, ""), CONSOLIDATE, _BARRED)
                return

        def find(skip: int) -> Finding:
            wanted = wanted_nodes(holds.where(wants_a_node))
            return Consolidation(rule, profile, rehearsal, wanted).find(skip, LOOK_EFFORT, {})

        behind = any(holds.where(_is_behind))
        busy = self._busy or rehearsal.bookings.pending or behind or not rest or self._desk.standing
        if (self._idle or not busy) and not rehearsal.restraints.resting(CONSOLIDATE):
            self._look(CONSOLIDATE, find, lambda hold: hold.strategy == CONSOLIDATE)

    def _lift_orphans(self) -> None:
        """Marks whose operation the journal does not know, as after a restore."""
        nodes = self._state.cluster.nodes
        for node in [nodes.facts[row] for row in in_operation(nodes).nonzero()[0]]:
            for mark in PASSING_MARKS:
                if node.name not in self._busy and (stamp := stamp_on(node, mark)):
                    marking = Marking(mark, (node.name,), stamp.operation)
                    self._lift(marking, _STRATEGIES[mark], "its operation is over")

    def _lift(self, marking: Marking, strategy: str, why: str) -> None:
        subject = _lifting(strategy)
        if marking.nodes and not self._rehearsal.restraints.resting(subject):
            goal = f"lift {marking.mark} from {drains.listed(marking.nodes)}: {why}"
            self._start(goal, Origin(strategy, subject=subject), marking, UnmarkNodes(marking))

    def _look(
        self,
        subject: str,
        search: Callable[[int], Finding],
        owns: Callable[[Hold], bool],
        haste: Haste | None = None,
    ) -> Finding | None:
        rehearsal, clock, haste = self._rehearsal, self._rehearsal.clock, haste or self._haste
        last, pods = self._book.looks.get(subject), self._state.cluster.pods
        due = last is None or _is_due(last, clock)
        put_off = due and haste.hurried and (last is not None or len(pods) > MANY_PODS)
        self.put_off |= put_off
        if put_off or not due:
            self._looks |= {subject: last} if last else {}
            held = self._held.where(lambda hold: hold.strategy in (DRAIN, MAKE_ROOM, CONSOLIDATE))
            kept = {h.uid: h for h in held if owns(h) and h.uid in pods and not _is_proposed(h)}
            self.holds = kept | self.holds
            return None
        before, rehearsal.pressed = rehearsal.effort, haste.pressed
        finding = search(last.skip if last else 0)
        rehearsal.pressed = never
        self.holds |= {hold.uid: hold for hold in finding.holds}
        if finding.clearance and not self._idle:
            self._begin(finding.clearance)
            return finding
        if finding.clearance and self._idle:
            self._propose(finding.clearance, self._idle)
        if (effort := rehearsal.effort - before) >= _CHEAP or finding.skip:
            wake_at = clock.now if finding.skip else clock.review_at
            self._looks[subject] = Look(
                clock.now + effort / _EFFORT_A_SECOND, wake_at, finding.skip
            )
        return finding

    def _propose(self, clearance: Clearance, idle: Blocker) -> None:
        self.holds |= {each.wish.pod.uid: each.proposed(idle) for each in clearance.choices}

    def _begin(self, clearance: Clearance, consent: Consent | None = None) -> None:
        if clearance.needs:
            # A later round finds it again, on the nodes as they then are.
            nodes = tuple(name for name in clearance.needs if name not in self._busy)
            self._lift(Marking(NodeMark.EMPTIED, nodes, ""), CONSOLIDATE, _NEEDED)
            return
        strategy = clearance.strategy
        if self._desk.manual and not (strategy.is_ordered or consent):
            self._submit(clearance)
            return
        name = consent.proposal if consent else self._name(clearance.marking)
        marking = replace(clearance.marking, operation=name)
        moves = tuple(_eviction(choice, consent) for choice in clearance.choices)
        seats = tuple(pod.uid for pod in clearance.seats)
        steps: list[Step] = [MarkNodes(marking), VacateNodes(marking, clearance.why, moves, seats)]
        if marking.mark is not NodeMark.EMPTIED:
            report = replace(DONE, operation=name) if marking.order else None
            steps.append(UnmarkNodes(marking, report))
        if home := clearance.homecoming:
            first, *later = steps_of(home)
            eviction = _eviction(home, consent)
            steps += [ReleasePod(eviction) if isinstance(first, ReleasePod) else eviction, *later]
        origin = Origin(strategy.name, subject=clearance.subject, consent=consent)
        self._start(clearance.goal, origin, marking, *steps)

    def _submit(self, clearance: Clearance) -> None:
        """Only what passes the check that it will face, or each round would propose it anew."""
        draft = proposals.draft_of(clearance, self._rehearsal)
        if isinstance(checked := proposals.check(draft, self._rehearsal, ()), Clearance):
            self._desk.propose(proposals.draft_of(checked, self._rehearsal))

    def _start(self, goal: str, origin: Origin, marking: Marking, *steps: Step) -> None:
        if not self._idle:
            name = origin.consent.proposal if origin.consent else self._name(marking)
            operation = Operation(name, goal, origin, steps)
            self._conductor.start(operation, self._rehearsal)
            self._busy.update(marking.nodes)
            self._subjects.add(origin.subject)

    def _name(self, marking: Marking) -> str:
        return new_id(marking.mark, *marking.nodes, f"{self._rehearsal.clock.now:.6f}")


def _is_due(look: Look, clock: Clock) -> bool:
    woken = look.stale or (look.wake_at is not None and clock.reached(look.wake_at))
    return woken and clock.reached(look.not_before)


def _eviction(choice: Choice, consent: Consent | None) -> EvictPod:
    [step] = evict.steps_of(choice)
    return replace(step, approved=Way.of(choice.surge, choice.downtime)) if consent else step


def _is_behind(hold: Hold) -> bool:
    return hold.blocker is not None and hold.blocker.cause is Cause.BEHIND_MOVES


def _is_proposed(hold: Hold) -> bool:
    """The desk says afresh in each round which pods its proposals hold."""
    return hold.blocker is not None and hold.blocker.kind == PROPOSAL


def _lifting(strategy: str) -> str:
    return f"{strategy}/lift"


def _gist(report: DrainReport | None) -> object:
    """Without the sentences, which may change with every pod that comes or goes."""
    if report is None:
        return None
    pods = [(pod.namespace, pod.pod, pod.cause) for pod in report.pods]
    return report.state, pods or report.detail
