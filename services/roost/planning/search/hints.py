"""The plights that may be over, found without a forecast. Each is given by its first place."""

from collections.abc import Iterable, Iterator

from roost.domain import facts
from roost.domain.blockers import Cause
from roost.domain.selectors import selects
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.agenda import Agenda
from roost.scheduling.nodes import NodeTable

OF_THE_NODE = Cause.NODE_UNFIT, Cause.SETTLING, Cause.NODE_LEFT_OUT
_STORAGE = (
    *(facts.PersistentVolumeClaim, facts.PersistentVolume, facts.StorageClass),
    *(facts.CSINode, facts.VolumeAttachment),
)
"""All but the node and its pods by which it can refuse a pod that has a volume."""


def no_more_in_the_way(rehearsal: Rehearsal, agenda: Agenda, *, proposing: bool) -> Iterator[str]:
    """Those whose blocker names a node, and is true of it no more."""
    cluster = rehearsal.state.cluster
    storage = sum(cluster.revisions[kind.__name__] for kind in _STORAGE)
    # Proposals take their room only on the trial.
    refusing = Cause.NODE_REFUSES, *(() if proposing else (Cause.NODE_FULL,))
    earlier, agenda.refusals = agenda.refusals, {}
    for (blocker, *_), ring in agenda.ring_of.items():
        if blocker.kind != "Node":
            continue
        batch, found = agenda.sleeper_at(ring[0])[1].wishes[0]
        if (row := cluster.nodes.row(blocker.name)) is None:
            yield ring[0]
        elif blocker.cause in OF_THE_NODE:
            if rehearsal.destinations.blocker(row, batch.strategy) != blocker:
                yield ring[0]
        elif blocker.cause in refusing:
            shape = found.pod.shape
            key = shape.key, storage if shape.claims or shape.inline_disks else 0
            if (refuses := earlier.get(blocker.name, {}).get(key)) is None:
                refuses = bool(rehearsal.scheduler.could_not_fit(shape, row))
            agenda.refusals.setdefault(blocker.name, {})[key] = refuses
            if not refuses:
                yield ring[0]


def wanting(returned: Iterable[facts.Node], nodes: NodeTable, agenda: Agenda) -> list[str]:
    """Those that prefer or require one of these nodes, the choosiest first."""
    labels, found = [node.labels for node in returned], []
    for (*_, needs), ring in agenda.ring_of.items() if labels else ():
        terms = *(each.term for each in needs.preferred_nodes), *(needs.required_nodes or ())
        wanted = (t for t in terms if any(selects(t.labels, each) for each in labels))
        if sizes := [int(nodes.matching_term(term).sum()) for term in wanted]:
            found.append((min(sizes), ring[0]))
    return [place for _, place in sorted(found)]
