"""Whether Karpenter could supply a node that a pod asks for and no node offers."""

import re
from collections.abc import Iterator

from roost.domain.facts import NodePool
from roost.domain.markers import NODE_POOL_LABEL
from roost.domain.pods import PodShape
from roost.domain.selectors import HOSTNAME, NodeTerm, Requirement, Selector, tolerates
from roost.scheduling.cluster import Cluster
from roost.scheduling.nodes import HARD_EFFECTS

# Karpenter and its providers fill these in from the instance types on offer.
_WELL_KNOWN = re.compile(
    r"((beta|node|topology|failure-domain\.beta)\.)?kubernetes\.io/.+"
    r"|karpenter\.[a-z0-9.-]+/.+|topology\.k8s\.aws/.+"
)
_MOST_POOLS_NAMED = 5


def supply_advice(cluster: Cluster, shape: PodShape, term: NodeTerm) -> str | None:
    """Sentences on a term that no node satisfies, or None in a cluster without NodePools."""
    pools = [pool for _, pool in sorted(cluster.of(NodePool).items())]
    if not pools:
        return None
    if not term.labels or term.fields or any(map(_names_a_host, term.labels)):
        return "No NodePool can supply it: Karpenter cannot make a node of a given name."
    declared = {each.key for pool in pools for each in pool.requirements}
    if custom := _undeclared(term.labels, declared):
        return (
            f"No NodePool can supply it: {custom} is a custom label that none declares, so "
            'Karpenter fails with "label does not have known values". '
            "Add it to a NodePool's requirements or template labels."
        )
    obstacles = {pool.name: _obstacle(pool, shape, term) for pool in pools}
    if able := [name for name, obstacle in obstacles.items() if obstacle is None]:
        return (
            f"NodePool {' or '.join(able[:_MOST_POOLS_NAMED])} could supply it"
            f"{_caveat(term)}. Karpenter adds nodes only for Pending pods."
        )
    reasons = [f"{name} {obstacle}" for name, obstacle in obstacles.items()]
    more = len(reasons) - _MOST_POOLS_NAMED
    rest = f"; and {more} more" if more > 0 else ""
    return f"No NodePool can supply it: {'; '.join(reasons[:_MOST_POOLS_NAMED])}{rest}."


def _names_a_host(requirement: Requirement) -> bool:
    return requirement.key == HOSTNAME and requirement.operator == "In"


def _caveat(term: NodeTerm) -> str:
    keys = sorted({each.key for each in term.labels} - {NODE_POOL_LABEL})
    if known := [key for key in keys if _WELL_KNOWN.fullmatch(key)]:
        return f", if the provider offers a match for the well-known {' and '.join(known)}"
    return ""


def _undeclared(wanted: Selector, declared: set[str]) -> str | None:
    """The first custom label that must be present and that nothing would set."""
    for each in wanted:
        if not (each.key in declared or each.accepts(None) or _WELL_KNOWN.fullmatch(each.key)):
            return each.key
    return None


def _obstacle(pool: NodePool, shape: PodShape, term: NodeTerm) -> str | None:
    for taint in pool.taints:
        if taint.effect in HARD_EFFECTS and not tolerates(shape.tolerations, taint):
            return f"has the taint {taint}, which the pod does not tolerate"
    wanted = term.labels + shape.node_selector
    if conflict := _conflict(pool, wanted):
        return conflict
    required = shape.required_nodes
    if required and all(_conflict(pool, wanted + each.labels) for each in required):
        return "cannot meet the pod's required node affinity as well"
    return None


def _conflict(pool: NodePool, wanted: Selector) -> str | None:
    offered = (*pool.requirements, Requirement(NODE_POOL_LABEL, "In", (pool.name,)))
    declared = {each.key for each in offered}
    if custom := _undeclared(wanted, declared):
        return f"does not declare the custom label {custom}"
    for key in sorted({each.key for each in wanted}):
        limits = [each for each in offered if each.key == key]
        together = limits + [each for each in wanted if each.key == key]
        if not any(all(each.accepts(value) for each in together) for value in _trials(together)):
            if limits:
                return f"allows only {' and '.join(map(str, limits))}"
            return f"cannot meet the pod's conflicting demands on {key}"
    return None


def _trials(requirements: list[Requirement]) -> Iterator[str | None]:
    """If any value meets all these requirements, one of these values does."""
    yield from (None, "a value that none lists")
    values = [value for each in requirements for value in each.values]
    yield from values
    for value in values:
        if re.fullmatch(r"-?[0-9]{1,19}", value):
            yield from (str(int(value) - 1), str(int(value) + 1))
