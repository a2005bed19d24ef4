"""A plan begins with the proposals that stand, since their room is promised."""

from collections.abc import Iterator

from roost.domain.proposals import ProposedMove
from roost.planning.rehearsal import Rehearsal
from roost.planning.steps import evict
from roost.planning.wishes import Choice, Wish


def play_proposals(rehearsal: Rehearsal) -> Iterator[tuple[str, Choice]]:
    """The single moves that still hold, each with its proposal."""
    for proposal in sorted(rehearsal.state.book.proposals.values(), key=lambda each: each.place):
        if not proposal.nodes and (choice := _weighed(proposal.moves[0], rehearsal)):
            evict.finish(choice, rehearsal)
            yield proposal.id, choice.bare


def _weighed(move: ProposedMove, rehearsal: Rehearsal) -> Choice | None:
    pod = rehearsal.state.cluster.pods.get(move.pod_uid)
    if pod is None or not pod.active or pod.released or pod.node != move.from_node:
        return None
    if rehearsal.state.cluster.nodes.row(pod.node) is None:
        return None
    for strategy in rehearsal.penalties.named(move.strategy, move.profile):
        wish = Wish(pod, move.workload, strategy, move.why)
        choice = rehearsal.weigh(wish, move.to if rehearsal.state.book.steers else None)
        if isinstance(choice, Choice):
            landings = sorted(choice.forecast.landings, key=lambda node: node != move.to)
            return choice._replace(forecast=choice.forecast._replace(landings=tuple(landings)))
    return None
