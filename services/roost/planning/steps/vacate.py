"""The step that moves pods off marked nodes. Before each move, the next ones are proved again."""

from collections.abc import Callable, Iterable
from itertools import islice

from roost.domain.blockers import Blocker, Cause, Remedy
from roost.domain.commands import Evict
from roost.domain.drains import order_text
from roost.domain.marks import NodeMark, is_whole
from roost.domain.operations import VacateNodes
from roost.domain.pods import Pod
from roost.domain.proposals import Veto
from roost.journal.state import OpenOperation, State
from roost.planning.clearing.clearance import wishes_for
from roost.planning.clearing.victims import fits_soon
from roost.planning.rehearsal import Rehearsal
from roost.planning.steps import evict
from roost.planning.steps.base import PATIENCE_S, Begun, Ids, Progress, Review, StepKind
from roost.planning.steps.marks import is_withdrawn, nodes_of, still_on
from roost.planning.strategies.leaving import RULES, strategy_for
from roost.planning.trial import Trial
from roost.planning.whole_nodes import Stuck, is_in_turn, prove
from roost.planning.wishes import Choice, Wish
from roost.safety.clock import Clock

LOOK_AHEAD = 100
"""So many moves are proved again and keep their room. The whole was proved at the start."""
ROOM_PATIENCE_S = 20
"""Room that has gone may come back as pods end, and the scheduler retries within ten seconds."""
_BEHIND = Cause.BEHIND_MOVES()


class Vacating(StepKind[VacateNodes]):
    command = Evict

    def reserve(self, step: VacateNodes, rehearsal: Rehearsal) -> None:
        for move in step.moves[:LOOK_AHEAD]:
            evict.Evicting().reserve(move, rehearsal)
        self._keep_seat(step, rehearsal)

    def release(self, step: VacateNodes, rehearsal: Rehearsal) -> None:
        """It takes nothing when it begins, so all stays reserved."""

    def begin(self, step: VacateNodes, ids: Ids, rehearsal: Rehearsal) -> Begun:
        return Begun(None)

    def resume(self, operation: OpenOperation, rehearsal: Rehearsal) -> None:
        self._keep_seat(_step_of(operation), rehearsal)

    def review(self, operation: OpenOperation, state: State, clock: Clock) -> Review:
        step, book = _step_of(operation), state.book
        marking = step.marking
        if is_withdrawn(state, marking):
            return Review(failure="the order was withdrawn")
        if veto := _veto_of(operation, state, clock):
            return Review(failure=f"{veto.by} vetoed it")
        if _is_over(step, state) and not _children(operation, state):
            return Review(done=True)
        if lifted := [n.name for n in nodes_of(state, marking) if not is_whole(n, marking)]:
            return Review(failure=f"its mark on {lifted[0]} was lifted")
        # Its open moves end first: they were forecast with the marks on.
        if (ordered := _ordered(step, state)) and not _children(operation, state):
            return Review(failure=f"{ordered} is to be drained")
        if book.idle and not book.idle.cause.passes:
            return Review(failure=book.idle.detail)
        if marking.mark in RULES and not book.configuration.policy.first(RULES[marking.mark]):
            return Review(failure="the policy has its strategy no more")
        return Review()

    def advance(
        self, operation: OpenOperation, rehearsal: Rehearsal, start: Callable[[Choice], None]
    ) -> Progress:
        step, state = _step_of(operation), rehearsal.state
        wishes = _wishes(step, rehearsal)
        blockers = {wish.pod.uid: state.book.idle or _BEHIND for wish in wishes}
        progress = Progress()
        if state.book.idle:
            progress = Progress(state.book.idle.detail, PATIENCE_S)
        elif _ordered(step, state):
            progress = Progress()
        elif not wishes:
            progress = _awaited(operation, rehearsal)
        elif rehearsal.pacing and rehearsal.pacing.spent:
            progress = Progress(operation.failure, None)
        elif strays := _unapproved(operation, wishes):
            blockers.update((wish.pod.uid, blocker) for wish, blocker in strays)
            progress = Progress(_said(strays[0]), ROOM_PATIENCE_S)
        elif (doom := _move_on(step, wishes, blockers, rehearsal, start)) is not None:
            progress = Progress(doom, ROOM_PATIENCE_S)
        elif len(blockers) == len(wishes) and not _children(operation, state):
            stuck = (Stuck(wish, blockers[wish.pod.uid]) for wish in wishes)
            if found := next((each for each in stuck if not is_in_turn(each.blocker)), None):
                progress = Progress(_said(found), PATIENCE_S)
        waiting = [wish for wish in wishes if wish.pod.uid in blockers]
        for wish in waiting:
            rehearsal.reserve(wish.pod, None)
        return progress._replace(holds=[wish.held(blockers[wish.pod.uid]) for wish in waiting])

    def _keep_seat(self, step: VacateNodes, rehearsal: Rehearsal) -> None:
        cluster, [node, *_] = rehearsal.state.cluster, step.marking.nodes
        if cluster.nodes.row(node) is not None and not _is_seated(step, rehearsal.state):
            for pod in islice(_pending(step, rehearsal.state), 1):
                rehearsal.bookings.seat(pod, node)


def _step_of(operation: OpenOperation) -> VacateNodes:
    step = operation.operation.steps[operation.step]
    assert isinstance(step, VacateNodes)
    return step


def _veto_of(operation: OpenOperation, state: State, clock: Clock) -> Veto | None:
    """Also that of an earlier proposal to free one of its nodes, whose place it has taken."""
    marking = _step_of(operation).marking
    freed = set(marking.nodes if marking.mark is NodeMark.EMPTIED else ())
    for name, veto in sorted(state.book.vetoes.items()):
        keeps_a_node = not (freed.isdisjoint(veto.nodes) or clock.reached(veto.until))
        if keeps_a_node or name == operation.operation.id:
            return veto
    return None


def _ordered(step: VacateNodes, state: State) -> str | None:
    """A drain outranks the strategies, and cannot begin while one of them has its node."""
    nodes = nodes_of(state, step.marking) if step.marking.mark in RULES else ()
    return next((node.name for node in nodes if order_text(node)), None)


def _children(operation: OpenOperation, state: State) -> bool:
    name = operation.operation.id
    return any(each.operation.origin.parent == name for each in state.book.operations.values())


def _pending(step: VacateNodes, state: State) -> Iterable[Pod]:
    return (pod for uid in step.seats if (pod := state.cluster.unbound.get(uid)) and pod.active)


def _is_seated(step: VacateNodes, state: State) -> bool:
    return any(pod.uid in step.seats for pod in state.cluster.residents(step.marking.nodes[0]))


def _is_over(step: VacateNodes, state: State) -> bool:
    if step.seats:
        return _is_seated(step, state) or not any(_pending(step, state))
    return not _remaining(step, state)


def _remaining(step: VacateNodes, state: State) -> list[Pod]:
    """As planned, and then those that have come since."""
    places = {move.pod_uid: place for place, move in enumerate(step.moves)}
    pods = still_on(state, step.marking)
    if step.marking.mark is NodeMark.MAKING_ROOM:
        pods = (pod for pod in pods if pod.uid in places)
    return sorted(pods, key=lambda pod: places.get(pod.uid, len(places)))


def _wishes(step: VacateNodes, rehearsal: Rehearsal) -> list[Wish]:
    state, unreal = rehearsal.state, rehearsal.bookings.unreal
    strategy = strategy_for(step.marking, state.book.configuration.policy, rehearsal.penalties)
    assert strategy is not None
    strategy.planned = {move.pod_uid: move.to for move in step.moves}
    pods = [
        p for p in _remaining(step, state) if p.active and not p.released and p.uid not in unreal
    ]
    if step.seats and _seat_of(step, rehearsal) is None:
        return []
    return wishes_for(state.cluster, pods, strategy, step.why)


def _unapproved(operation: OpenOperation, wishes: list[Wish]) -> list[Stuck]:
    if operation.operation.origin.consent is None:
        return []
    shown = {move.pod_uid for move in _step_of(operation).moves}
    return [Stuck(wish, Cause.NOT_APPROVED()) for wish in wishes if wish.pod.uid not in shown]


def _seat_of(step: VacateNodes, rehearsal: Rehearsal) -> Pod | None:
    """The Pending pod that stands on the node in this rehearsal."""
    residents = rehearsal.state.cluster.residents(step.marking.nodes[0])
    return next(
        (p for p in residents if p.uid in step.seats and p.uid in rehearsal.bookings.pending), None
    )


def _awaited(operation: OpenOperation, rehearsal: Rehearsal) -> Progress:
    """No pod is left to move, and the step is not done."""
    step, state = _step_of(operation), rehearsal.state
    if _children(operation, state):
        return Progress()
    for pod in _remaining(step, state):
        if pod.released and pod.active:
            return Progress(Cause.SIBLING_RELEASED.of("Pod", pod.name).detail, 2 * PATIENCE_S)
        if pod.deleted is not None:
            late = rehearsal.clock.reached(pod.deleted)
            return Progress(Cause.STILL_ENDING.of("Pod", pod.name).detail * late, PATIENCE_S)
    if step.seats:
        return Progress(Cause.NOT_SEATED.of("Node", step.marking.nodes[0]).detail, ROOM_PATIENCE_S)
    return Progress("a Pending pod may land on its nodes", PATIENCE_S)


def _move_on(
    step: VacateNodes,
    wishes: list[Wish],
    blockers: dict[str, Blocker],
    rehearsal: Rehearsal,
    start: Callable[[Choice], None],
) -> str | None:
    """Starts what can go now, and drops it from `blockers`. Gives what dooms the whole."""
    cluster, node = rehearsal.state.cluster, step.marking.nodes[0]
    with Trial(cluster) as trial:
        proof = prove(
            rehearsal, wishes[:LOOK_AHEAD], trial, lambda b: b.cause.passes, thorough=True
        )
        seat = _seat_of(step, rehearsal)
        futile = seat and not (proof.stuck or fits_soon(cluster, rehearsal.scheduler, seat, node))
    blockers.update((wish.pod.uid, blocker) for wish, blocker in proof.stuck)
    if futile:
        return Cause.NOT_SEATED.of("Node", node).detail
    if doomed := [each for each in proof.stuck if each.blocker.cause.remedy is not Remedy.MOVES]:
        return _said(doomed[0])
    steps = {move.pod_uid: move for move in step.moves}
    for planned in proof.choices:
        wish, pacing = planned.wish, rehearsal.pacing
        only = planned.to if planned.forecast.steer else None
        verdict = rehearsal.weigh(wish, only) if pacing and pacing.has_turn(wish.pod) else _BEHIND
        verdict = evict.as_approved(verdict, steps.get(wish.pod.uid))
        if isinstance(verdict, Choice):
            del blockers[wish.pod.uid]
            start(verdict)
        else:
            blockers[wish.pod.uid] = verdict
            rehearsal.bookings.reserve(wish.pod, [planned.to] if planned.to else [])
            rehearsal.forget_forecasts()
    return None


def _said(stuck: Stuck) -> str:
    pod = stuck.wish.pod
    return f"{pod.namespace}/{pod.name} cannot leave {pod.node}: {stuck.blocker.detail}"
