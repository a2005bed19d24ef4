"""One planning round. The same state and time always give the same round."""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from roost.domain import markers
from roost.domain.commands import Evict
from roost.domain.moves import Candidate, Move
from roost.domain.reasons import Objection, Reason
from roost.journal.entries import PLANNER_VERSION, Round
from roost.journal.state import Book, State
from roost.planning import lifecycle
from roost.planning.limits import Pacing
from roost.planning.plan import land
from roost.planning.policy_protections import waivers_for
from roost.planning.search import Choice, Search, hold_of
from roost.planning.trial import Trial
from roost.safety.clock import Clock

COMMAND_LIFE_S = 60
_RECORDED_CANDIDATES = 5


class Decision(NamedTuple):
    round: Round
    review_at: float | None
    """When time alone could next change the answer."""


def decide(state: State, now: float, fleet_slots: int | None = None) -> Decision:
    """Leaves the state as it was. Once a round that is not empty is evolved, decide again."""
    clock = Clock(now)
    transitions = tuple(lifecycle.transitions(state, clock))
    undone = tuple(lifecycle.undone(state, clock))
    if transitions or undone:
        return Decision(Round(PLANNER_VERSION, transitions, undone, fleet_slots=fleet_slots), now)

    book = state.book
    steering = book.executor is not None and book.executor.steering
    idle = why_idle(book)
    opened: list[Move] = []
    with Trial(state.cluster) as trial:
        pacing = None if idle else Pacing(book, clock, fleet_slots)
        search = Search(state, clock, trial, steering, pacing)
        proposals = {}
        for choice in search.choices():
            search.busy.add(choice.workload)
            if idle:
                land(choice, search, trial, now)
                detail = f"{choice.why}; roost would evict it, but {idle.detail}"
                proposals[choice.pod.uid] = hold_of(
                    choice.pod, choice.workload, choice.rule, idle.reason, detail, choice.to
                )
            else:
                opened.append(_move(choice, state, now))
                search.bookings.book(choice.pod, choice.forecast.landings)
                search.guard.promise(choice.pod)

    holds = search.holds | proposals
    round_ = Round(
        PLANNER_VERSION,
        opened=tuple(opened),
        held=tuple(holds[uid] for uid in sorted(holds) if book.held.get(uid) != holds[uid]),
        released=tuple(sorted(book.held.keys() - holds.keys())),
        fleet_slots=fleet_slots,
    )
    return Decision(round_, clock.review_at)


def why_idle(book: Book) -> Objection | None:
    """Why no move may open, whatever the pod."""
    executor = book.executor
    if book.paused is not None:
        why = f" ({book.paused.why})" if book.paused.why else ""
        return Objection(Reason.PAUSED, f"{book.paused.by} paused roost{why}")
    if executor is not None and executor.paused is not None:
        return Objection(Reason.PAUSED, f"the in-cluster switch is set: {executor.paused}")
    if book.configuration.policy.dry_run:
        return Objection(Reason.DRY_RUN, "the policy's mode is Predictive")
    if not book.configuration.settings.apply:
        return Objection(Reason.DRY_RUN, "the rebalancer runs without --apply")
    if executor is None:
        return Objection(Reason.DRY_RUN, "no executor is running")
    if not executor.apply:
        return Objection(Reason.DRY_RUN, "the executor runs without --apply")
    return None


def _move(choice: Choice, state: State, now: float) -> Move:
    pod, forecast = choice.pod, choice.forecast
    configuration = state.book.configuration
    policy = configuration.policy
    command = Evict(
        move=blake2b(f"{pod.uid} {now:.6f}".encode(), digest_size=8).hexdigest(),
        namespace=pod.namespace,
        pod=pod.name,
        pod_uid=pod.uid,
        from_node=pod.node,
        to_node=choice.to,
        strategy=choice.rule.strategy.name,
        profile=choice.rule.profile.name,
        why=choice.why,
        expires_at=now + COMMAND_LIFE_S,
        unhealthy=choice.clean_up and not pod.health.ready,
        steer=forecast.steer,
        background=policy.background_evictions
        and markers.REQUEST_EVICT_ONLY in pod.shape.annotations,
        grace_s=policy.grace_s,
        report_failure=policy.report_failures,
        waivers=waivers_for(pod, choice.rule),
        windows=configuration.settings.windows,
    )
    return Move(
        command,
        choice.workload,
        pod.shape.controller,
        now,
        forecast.gain,
        forecast.chance,
        forecast.landings,
        _candidates(choice, state),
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
        for row in dict.fromkeys([*best, nodes.row(choice.to), nodes.row(choice.pod.node)])
        if row is not None and placement.fits[row]
    )
