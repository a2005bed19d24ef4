"""A verdict in sentences: what becomes of the pod, and what would have to change."""

from roost.domain.blockers import Cause
from roost.domain.durations import format_moment
from roost.domain.moves import way_sentence
from roost.domain.pods import Pod
from roost.explain.cures import hold_cure
from roost.explain.picture import Picture
from roost.explain.surges import surge_verdict
from roost.explain.verdicts import Action, Verdict, Verdicts
from roost.explain.whole_nodes import seat_sentence, why_not_emptied
from roost.planning.limits import Pacing
from roost.planning.unchecked import no_all_clear
from roost.safety.clock import Clock


def sentence(verdict: Verdict, verdicts: Verdicts) -> str:
    state, now = verdicts.picture.state, verdicts.picture.now
    pod = state.cluster.pods[verdict.uid]
    if surge := verdicts.surges.get(pod.uid):
        return surge_verdict(surge, pod, now)
    # The detail of a hold tells of its downtime already.
    downtime = None if verdict.action is Action.HOLD else verdict.downtime_advice
    parts = [_gist(verdict, pod, verdicts), way_sentence(verdict.surge, downtime)]
    if verdict.operation:
        goal = state.book.operations[verdict.operation].operation.goal
        parts.append(f"Operation {verdict.operation} is under way, to {goal}.")
    return " ".join(filter(None, parts))


def cures(verdict: Verdict, picture: Picture) -> list[str]:
    if verdict.reason is None or verdict.blocker is None:
        return []
    cure = hold_cure(verdict.strategy, verdict.reason, verdict.blocker)
    until = _until(verdict.blocker.cause, verdict.workload, picture)
    return [cure, f"That lasts until {format_moment(until)}."] if until else [cure]


def _until(cause: str, workload: str, picture: Picture) -> float | None:
    book, clock = picture.state.book, Clock(picture.now)
    if cause == Cause.RATE_SPENT:
        Pacing(book, clock, None)  # It asks the clock about each eviction that still counts.
        return clock.review_at
    back_offs = book.failures.get(workload), book.refusals.get(workload)
    ends = [each.until for each in back_offs if each and each.until > picture.now]
    return max(ends, default=None) if cause == Cause.BACKING_OFF else None


def _gist(verdict: Verdict, pod: Pod, verdicts: Verdicts) -> str:
    name, to, detail = verdict.name, verdict.to, verdict.detail
    match verdict.action:
        case Action.MOVING:
            return f"{name} is being moved: {detail}."
        case Action.MOVE:
            return f"{name} {f'moves from {pod.node} to {to}' if to else 'is evicted'}: {detail}."
        case Action.HOLD:
            where, then = f" on {pod.node}" * bool(pod.node), f" It would go to {to}." * bool(to)
            return f"{name} is held{where} ({verdict.reason}): {detail}.{then}"
        case Action.SCHEDULE if to and not verdict.operation:
            return seat_sentence(name, to, verdicts.plan)
        case Action.SCHEDULE:
            return f"{name} is Pending."
        case Action.STAY:
            state = verdicts.picture.state
            stays = f"{name} stays on {pod.node}: {_why_at_rest(verdict, pod, verdicts)}."
            stays += why_not_emptied(state, pod, verdicts.plan)
            return f"{stays} {no_all_clear(state.cluster)}".rstrip()


def _why_at_rest(verdict: Verdict, pod: Pod, verdicts: Verdicts) -> str:
    nodes = verdicts.picture.state.cluster.nodes
    if not pod.active:
        return "it has ended or is ending"
    if pod.aside:
        return f"it is set aside, and what follows lacks that part: {pod.aside.why}"
    row = nodes.row(pod.node)
    if row is None:
        return "that node is gone, or is missing from the input"
    if not nodes.facts[row].ready:
        return "roost leaves the pods of a node that is not Ready to Kubernetes"
    if verdict.strategy:
        return f"{verdict.strategy} names it now, but the plan's other moves do without its own"
    return "no strategy of the policy finds it misplaced"
