"""What set off an operation: the entries that concern it, of those since the last search."""

from collections import deque
from collections.abc import Mapping

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.blockers import Remedy
from roost.domain.drains import order_text
from roost.domain.events import Deleted, Upserted
from roost.domain.facts import Node
from roost.domain.moves import Move
from roost.domain.operations import Mention, Operation, StepState, Subject
from roost.domain.pods import Pod
from roost.journal.decisions import Approved, Ordered
from roost.journal.entries import Entry, Round
from roost.journal.mentions import decisive_last, mentions, move_ended, node_mentions
from roost.journal.state import State
from roost.journal.whole_nodes import marking_of, vacating

Triggers = Mapping[str, tuple[Mention, ...] | None]

_ENTRIES_KEPT = 2000
_RECORDED = 4


class News:
    """It sees what no journal shows: when the planner last looked and found nothing to record."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._entries: deque[tuple[int, Entry]] = deque(maxlen=_ENTRIES_KEPT)
        self._gone: deque[Pod] = deque(maxlen=_ENTRIES_KEPT)
        self._ends: list[tuple[str, Mention]] = []
        # By operation: its step that moves pods has begun, or goes on.
        self._turns: dict[str, Mention] = {}
        # By node. An order outlasts a search, since it may have to wait.
        self._orders: dict[str, Mention] = {}
        # By the id of a proposal or an order, which its operation will have.
        self._words: dict[str, Mention] = {}
        self._review_at: float | None = None
        self._looked = False
        self._unstored: tuple[Round, float | None] | None = None

    def note(self, seq: int, entry: Entry) -> None:
        """Call this before the entry is folded in."""
        change = entry.change
        if isinstance(change, Round):
            if self._unstored and self._unstored[0] is change:
                self._searched(self._unstored[1])
            self._ends += [
                (
                    self._state.book.open[end.move].move.workload,
                    move_ended(seq, entry.at, end.move, end.state),
                )
                for end in change.transitions
                if end.state.ends
            ]
            for name in [c.proposal for c in change.closed] + [a.order for a in change.answered]:
                self._words.pop(name, None)
            for step in change.steps:
                if step.state is StepState.BEGUN and step.command is None:
                    what = f"operation {step.operation} is ready to move pods off its nodes"
                    self._turns[step.operation] = Mention(seq, entry.at, Subject.SOURCE, what)
            return
        self._entries.append((seq, entry))
        if isinstance(change, Deleted) and (pod := self._state.cluster.pods.get(change.key)):
            self._gone.append(pod)
        elif isinstance(change, Deleted) and change.kind == Node.__name__:
            self._orders.pop(change.key, None)
        elif isinstance(change, Upserted) and isinstance(change.fact, Node):
            self._note_order(seq, entry.at, change.fact)
        elif isinstance(change, Approved | Ordered):
            self._note_word(seq, entry.at, change)

    def _note_word(self, seq: int, at: float, change: Approved | Ordered) -> None:
        if isinstance(change, Ordered):
            said = {change.order.id: f"{change.order.by} ordered it"}
        else:
            waiting = filter(self._state.book.proposals.__contains__, change.proposals)
            said = dict.fromkeys(waiting, f"{change.by} approved it")
        for name, what in said.items():
            self._words.setdefault(name, Mention(seq, at, Subject.MODE, what))

    def _note_order(self, seq: int, at: float, node: Node) -> None:
        before = self._state.cluster.of(Node).get(node.name)
        if not order_text(node):
            self._orders.pop(node.name, None)
        elif before is None or order_text(before) != order_text(node):
            what = f"node {node.name} got the annotation {markers.DRAIN}"
            self._orders[node.name] = Mention(seq, at, Subject.SOURCE, what)

    def attach(self, round_: Round, now: float, review_at: float | None) -> Round:
        """The round with its triggers. One that only reviews is due again `now`, to search."""
        if review_at == now:
            return round_
        moves = {move.operation: move for move in round_.opened}
        triggers = {
            each.id: each.origin.trigger or self._trigger(each, moves.get(each.id), now)
            for each in round_.started
        }
        round_ = with_triggers(round_, triggers)
        self._unstored = round_, review_at  # If it is not stored, the news stays new.
        if round_.empty:
            self._searched(review_at)
        return round_

    def _searched(self, review_at: float | None) -> None:
        self._entries.clear()
        self._gone.clear()
        self._turns.clear()
        self._ends, self._review_at, self._looked, self._unstored = [], review_at, True, None

    def _trigger(
        self, operation: Operation, move: Move | None, now: float
    ) -> tuple[Mention, ...] | None:
        """`move` is the operation's first step, if that is one."""
        if word := self._words.get(operation.id):
            return (word,)
        if move is None:
            return self._of_nodes(operation, now)
        uid = move.command.pod_uid
        hold = self._state.book.held.get(uid)
        found = mentions(move, self._entries, [self._state.cluster.pods[uid], *self._gone])
        found += [end for workload, end in self._ends if workload == move.workload]
        found += [turn] if (turn := self._turns.get(move.parent)) else []
        return self._chosen(
            found, hold.blocker.cause.remedy if hold and hold.blocker else None, now
        )

    def _of_nodes(self, operation: Operation, now: float) -> tuple[Mention, ...] | None:
        """An order that has just come is decisive. An older one precedes what let it begin."""
        if (marking := marking_of(operation)) is None:
            return self._chosen([], None, now)
        given = filter(None, map(self._orders.get, marking.nodes if marking.order else ()))
        orders = sorted(given, key=lambda each: each.seq)
        if orders and self._entries and orders[-1].seq >= self._entries[0][0]:
            return tuple(orders[-_RECORDED:])
        seats = step.seats if (step := vacating(operation)) else ()
        found = node_mentions(marking.nodes, seats, self._entries, self._gone)
        since = self._chosen(found, Remedy.POD, now)
        return (orders[-1], *(since or ())[1 - _RECORDED :]) if orders else since

    def _chosen(
        self, found: list[Mention], remedy: Remedy | None, now: float
    ) -> tuple[Mention, ...] | None:
        due = self._review_at is not None and self._review_at <= now
        overruled = any(each.about in (Subject.POLICY, Subject.MODE) for each in found)
        if due and not overruled and (remedy is Remedy.TIME or not (found or self._ends)):
            return ()
        return tuple(decisive_last(found, remedy)[-_RECORDED:]) or self._elsewhere()

    def _elsewhere(self) -> tuple[Mention, ...] | None:
        if self._ends:
            what = "another workload's move ended"
            return (replace(self._ends[-1][1], about=Subject.CLUSTER, what=what),)
        if not (self._entries and self._looked):
            return None  # The hub has just taken the cluster, or another cluster freed a slot.
        (first, _), (last, entry) = self._entries[0], self._entries[-1]
        what = f"the cluster changed elsewhere, in entries {first} to {last}"
        return (Mention(last, entry.at, Subject.CLUSTER, what),)


def with_triggers(round_: Round, triggers: Triggers) -> Round:
    started = (
        replace(each, origin=replace(each.origin, trigger=triggers.get(each.id)))
        for each in round_.started
    )
    return replace(round_, started=tuple(started))
