"""The step that evicts a pod, and so opens a move. It cannot be undone."""

import numpy as np
from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Evict
from roost.domain.moves import Candidate, Move, MoveState
from roost.domain.operations import EvictPod
from roost.domain.pods import PodHealth
from roost.domain.proposals import Way
from roost.journal.state import OpenMove, OpenOperation, State
from roost.planning.forecast.bookings import STARTING
from roost.planning.rehearsal import Rehearsal
from roost.planning.steps.base import Begun, Blocked, Ids, Review, StepKind
from roost.planning.steps.move_ends import replacement_of, review_of, transition_of
from roost.planning.wishes import Choice, Wish
from roost.safety.clock import Clock
from roost.safety.destination import unchecked_room
from roost.safety.owners import workload_of

COMMAND_LIFE_S = 60
_RECORDED_CANDIDATES = 5


class Evicting(StepKind[EvictPod]):
    command = Evict

    def reserve(self, step: EvictPod, rehearsal: Rehearsal) -> None:
        if pod := rehearsal.state.cluster.pods.get(step.pod_uid):
            rehearsal.reserve(pod, step.to)

    def release(self, step: EvictPod, rehearsal: Rehearsal) -> None:
        rehearsal.unreserve(step.pod_uid)

    def begin(self, step: EvictPod, ids: Ids, rehearsal: Rehearsal) -> Begun | Blocked:
        choice = choose_again(step, rehearsal)
        if isinstance(choice, Blocked):
            return choice
        return Blocked(Cause.OVERTAKEN()) if choice.surge else begin(choice, ids, rehearsal)

    def resume(self, operation: OpenOperation, rehearsal: Rehearsal) -> None:
        assert operation.command is not None
        move = rehearsal.state.book.open[operation.command.move]
        book(move, rehearsal)
        rehearsal.guard.promise(move.pod)

    def review(self, operation: OpenOperation, state: State, clock: Clock) -> Review:
        assert operation.command is not None
        move = state.book.open[operation.command.move]
        return review_of(transition_of(move, operation, state, clock))


def choose_again(step: EvictPod, rehearsal: Rehearsal) -> Choice | Blocked:
    cluster, blocked = rehearsal.state.cluster, Blocked(Cause.OVERTAKEN())
    pod = cluster.pods.get(step.pod_uid)
    if pod is None or pod.terminating or cluster.nodes.row(pod.node) is None:
        return blocked
    for strategy in rehearsal.penalties.named(step.strategy, step.profile):
        wish = Wish(pod, workload_of(cluster, pod), strategy, step.why)
        in_turn = rehearsal.pacing is None or rehearsal.pacing.has_turn(pod)
        verdict = rehearsal.weigh(wish, step.to) if in_turn else Cause.BEHIND_MOVES()
        verdict = as_approved(verdict, step)
        if isinstance(verdict, Choice):
            return verdict
        if blocked.hold is None or verdict.cause is not Cause.NOWHERE_BETTER:
            blocked = Blocked(verdict, wish.held(verdict))
    return blocked


def as_approved(verdict: Choice | Blocker, step: EvictPod | None) -> Choice | Blocker:
    if isinstance(verdict, Choice) and step and step.approved:
        way = Way.of(verdict.surge, verdict.downtime)
        if way.is_rougher_than(step.approved):
            return Cause.ROUGHER(way.words, step.approved.words)
    return verdict


def book(move: OpenMove, rehearsal: Rehearsal) -> None:
    """A move that an earlier round opened keeps its workload and its replacement's room."""
    new = replacement_of(move, rehearsal.state.cluster)
    new = new if new and new.active else None  # After one that failed, another is to come.
    bound = new is not None and new.node is not None
    if not bound or move.state is MoveState.RELEASED:
        rehearsal.bookings.book(move.pod, () if bound else move.move.landings, new)
    rehearsal.busy.add(move.move.workload)


def steps_of(choice: Choice) -> tuple[EvictPod]:
    pod, _, strategy, why = choice.wish
    names = strategy.name, strategy.profile.name
    return (EvictPod(pod.namespace, pod.name, pod.uid, choice.to, *names, why),)


def begin(choice: Choice, ids: Ids, rehearsal: Rehearsal) -> Begun:
    move = open_move(choice, ids, rehearsal)
    rehearsal.guard.promise(choice.wish.pod)
    return Begun(move.command, move)


def open_move(choice: Choice, ids: Ids, rehearsal: Rehearsal) -> Move:
    """The old pod is going, and its replacement holds room wherever it may land."""
    (pod, workload, _, _), forecast, state = choice.wish, choice.forecast, rehearsal.state
    move = Move(
        _command(choice, ids.command, rehearsal),
        workload,
        pod.shape.controller,
        rehearsal.clock.now,
        forecast.gain,
        forecast.chance,
        forecast.landings,
        _candidates(choice, state),
        ids.operation,
        forecast.lead,
        downtime=choice.downtime,
        parent=ids.parent,
    )
    rehearsal.spend(choice)
    rehearsal.bookings.book(pod, forecast.landings)
    rehearsal.busy.add(workload)
    return move


def finish(choice: Choice, rehearsal: Rehearsal) -> None:
    """Go straight to the end. The replacement keeps the old pod's name and UID."""
    pod = choice.wish.pod
    rehearsal.spend(choice)
    if choice.wish.unhealthy or pod.controller is None:
        rehearsal.trial.set("Pod", pod.uid, None)
        if not pod.finished:
            rehearsal.busy.add(choice.wish.workload)
        return
    node = next(iter(choice.forecast.landings), None)
    health = PodHealth(started_after_s=0) if node else STARTING
    rehearsal.trial.put(replace(pod, node=node, health=health, created=int(rehearsal.clock.now)))


def _command(choice: Choice, name: str, rehearsal: Rehearsal) -> Evict:
    (pod, _, strategy, why), configuration = choice.wish, rehearsal.state.book.configuration
    policy = configuration.policy
    return Evict(
        move=name,
        namespace=pod.namespace,
        pod=pod.name,
        pod_uid=pod.uid,
        from_node=pod.node,
        to_node=choice.to,
        strategy=strategy.name,
        profile=strategy.profile.name,
        why=why,
        expires_at=rehearsal.clock.now + COMMAND_LIFE_S,
        unhealthy=choice.wish.unhealthy,
        steer=choice.forecast.steer,
        background=rehearsal.guard.goes_in_background(pod),
        grace_s=policy.grace_s,
        report_failure=policy.report_failures,
        waivers=choice.wish.waivers,
        windows=configuration.settings.windows,
        controllers=configuration.settings.controllers,
        keeps_one=rehearsal.ways.keeps_one(pod, strategy.allows_downtime),
        unchecked=unchecked_room(configuration.scheduler, pod),
    )


def _candidates(choice: Choice, state: State) -> tuple[Candidate, ...]:
    """The scheduler's best few nodes, and the one that the pod leaves."""
    placement, good, nodes = choice.forecast.placement, choice.forecast.good, state.cluster.nodes
    if placement is None or good is None:
        return ()
    rows = placement.fits.nonzero()[0]
    best = rows[np.argsort(-placement.total[rows], kind="stable")[:_RECORDED_CANDIDATES]].tolist()
    return tuple(
        Candidate(
            nodes.names[row],
            {plugin: int(scores[row]) for plugin, scores in placement.scores.items()},
            bool(good[row]),
        )
        for row in dict.fromkeys([*best, nodes.row(choice.to), nodes.row(choice.wish.pod.node)])
        if row is not None and placement.fits[row]
    )
