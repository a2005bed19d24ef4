"""What a proposal shows, and when what would happen now differs from that in substance."""

from collections.abc import Sequence

import numpy as np

from roost.domain.proposals import Proposal, ProposedMove, Way
from roost.planning.wishes import Choice

MOST_OTHERS = 20
_LEAST_SHARE_OF_GAIN = 0.5


def gist(proposal: Proposal) -> tuple[object, ...]:
    moves = sorted((move.pod_uid, move.to or "", move.way.value) for move in proposal.moves)
    return proposal.strategy, proposal.nodes, *moves


def shown(choice: Choice, node_names: Sequence[str] = ()) -> ProposedMove:
    """With `node_names`, also the other good nodes on which the pod may land."""
    (pod, workload, strategy, why), forecast = choice.wish, choice.forecast
    others: list[str] = []
    if node_names and choice.to and not forecast.steer:
        others = [name for name in _good_nodes(choice, node_names) if name != choice.to]
    return ProposedMove(
        pod.namespace,
        pod.name,
        pod.uid,
        workload,
        pod.node,
        choice.to,
        strategy.name,
        strategy.profile.name,
        why,
        forecast.gain,
        choice.surge,
        choice.downtime,
        tuple(others[:MOST_OTHERS]),
        len(others[MOST_OTHERS:]),
    )


def change_to_move(was: ProposedMove, choice: Choice, node_names: Sequence[str]) -> str | None:
    if change := _change_of_way(was, choice):
        return change
    if was.to != choice.to and not (was.to and choice.to):
        return f"it would now go to {choice.to or 'no node'}"
    if was.to is None:
        return None
    strangers = [name for name in choice.forecast.landings if name not in (was.to, *was.others)]
    if was.to not in _good_nodes(choice, node_names) or (strangers and not was.unnamed):
        return f"it would now go to {strangers[0] if strangers else choice.to}"
    if choice.forecast.gain < _LEAST_SHARE_OF_GAIN * was.gain:
        return f"its gain has fallen from {was.gain:g} to {choice.forecast.gain:g}"
    return None


def change_to_moves(were: Sequence[ProposedMove], choices: Sequence[Choice]) -> str | None:
    """Of an operation on whole nodes. Its landings are forecast anew before each move."""
    left = {move.pod_uid: move for move in were}
    for choice in choices:
        pod = choice.wish.pod
        if (was := left.pop(pod.uid, None)) is None:
            return f"{pod.namespace}/{pod.name} would have to move too"
        if change := _change_of_way(was, choice):
            return f"{pod.namespace}/{pod.name}: {change}"
    return next((f"{m.namespace}/{m.pod} need not move" for m in left.values()), None)


def _change_of_way(was: ProposedMove, choice: Choice) -> str | None:
    way = Way.of(choice.surge, choice.downtime)
    return None if way is was.way else f"it would now move {way.words}"


def _good_nodes(choice: Choice, names: Sequence[str]) -> list[str]:
    """Those that fit, the scheduler's favourite first."""
    forecast = choice.forecast
    if forecast.placement is None or forecast.good is None:
        return list(forecast.landings)
    rows = (forecast.good & forecast.placement.fits).nonzero()[0]
    ranked = rows[np.argsort(-forecast.placement.total[rows], kind="stable")].tolist()
    return list(dict.fromkeys([*forecast.landings, *(names[row] for row in ranked)]))
