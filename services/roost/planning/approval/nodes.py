"""Proposals on whole nodes: what one shows, and its proof on the cluster as it is now."""

import math
from collections.abc import Iterable

from roost.domain.blockers import Blocker, Cause
from roost.domain.facts import Node
from roost.domain.moves import Hold
from roost.domain.proposals import Proposal, ProposalState, Seat
from roost.domain.quantities import CPU, MEMORY
from roost.journal.decisions import Closed
from roost.planning.approval.substance import change_to_moves, shown
from roost.planning.clearing.clearance import Clearance
from roost.planning.clearing.consolidation import Consolidation, price_of, wanted_nodes
from roost.planning.clearing.room import Rooms
from roost.planning.rehearsal import Rehearsal
from roost.planning.wishes import Choice
from roost.policy import model


def draft_of(clearance: Clearance, rehearsal: Rehearsal) -> Proposal:
    """The desk gives it its id, place and time."""
    nodes, homecoming = clearance.marking.nodes, clearance.homecoming
    pod = homecoming.wish.pod if homecoming else next(iter(clearance.seats), None)
    if pod is None:
        gain, benefit = len(nodes), _freed(nodes, rehearsal)
    else:
        outcome = "gets to" if homecoming else "is Pending, and gets a place on"
        gain, benefit = 1, f"{pod.namespace}/{pod.name} {outcome} {nodes[0]}"
    moves = tuple(map(shown, _choices(clearance)))
    seat = Seat(pod.namespace, pod.name, pod.uid) if pod else None
    about = clearance.subject, clearance.strategy.name, clearance.goal
    return Proposal("", 0, 0, *about, gain, benefit, moves, nodes, seat)


def check(proposal: Proposal, rehearsal: Rehearsal, holds: Iterable[Hold]) -> Clearance | Closed:
    """`holds` tell Consolidate which nodes misplaced pods want."""
    found = (
        _free(proposal, rehearsal, holds) if proposal.frees_nodes else _seat(proposal, rehearsal)
    )
    if isinstance(found, str):
        return Closed(proposal.id, ProposalState.WITHDRAWN, found)
    change = change_to_moves(proposal.moves, _choices(found))
    return Closed(proposal.id, ProposalState.CHANGED, change) if change else found


def _free(proposal: Proposal, rehearsal: Rehearsal, holds: Iterable[Hold]) -> Clearance | str:
    rule = rehearsal.state.book.configuration.policy.first(model.Consolidate)
    if rule is None:
        return "the policy has Consolidate no more"
    if resting := rehearsal.restraints.resting(proposal.subject):
        return resting.detail
    search = Consolidation(*rule, rehearsal, wanted_nodes(holds))
    finding = search.find_again(proposal.nodes, {m.pod_uid: m.to for m in proposal.moves})
    if finding.clearance:
        return finding.clearance
    [(node, (pod, blocker)), *_] = finding.pins.items()
    culprit = f"{pod.namespace}/{pod.name} must stay: " if pod else ""
    return f"{node} cannot be freed: {culprit}{blocker.detail}"


def _seat(proposal: Proposal, rehearsal: Rehearsal) -> Clearance | str:
    rule, seat = rehearsal.state.book.configuration.policy.first(model.MakeRoom), proposal.seat
    assert seat is not None
    if rule is None:
        return "the policy has MakeRoom no more"
    rooms = Rooms(*rule, rehearsal, only=proposal)
    if own := next((move for move in proposal.moves if move.pod_uid == seat.pod_uid), None):
        full: Blocker = Cause.NODE_FULL.of("Node", proposal.nodes[0], "")
        names = own.pod_uid, own.namespace, own.pod, own.from_node, own.workload, own.strategy
        finding = rooms.for_misplaced([Hold(*names, "", "", blocker=full)], 0, math.inf)
    else:
        finding = rooms.for_pending(0, math.inf)
    if finding.clearance and not finding.clearance.needs:
        return finding.clearance
    return f"these moves are no longer the way to make room for {seat.namespace}/{seat.pod}"


def _choices(clearance: Clearance) -> list[Choice]:
    return [*clearance.choices, *filter(None, [clearance.homecoming])]


def _freed(names: tuple[str, ...], rehearsal: Rehearsal) -> str:
    state = rehearsal.state
    nodes = [state.cluster.of(Node)[name] for name in names]
    cpu, memory = (sum(node.allocatable.get(each, 0) for node in nodes) for each in (CPU, MEMORY))
    said = f"{len(nodes)} node{' is' if len(nodes) == 1 else 's are'} freed"
    said += f", with {cpu / 1000:,g} cpu and {memory / 2**30:,.1f}Gi"
    found = state.book.configuration.policy.first(model.Consolidate)
    prices = [price for node in nodes if found and (price := price_of(node, found[0]))]
    return f"{said}, at {sum(prices):,.6g} an hour" if prices else said
