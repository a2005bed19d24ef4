"""What happened on a missed move's nodes between its decision and its landing."""

from roost.audit.trigger import Happening
from roost.domain.events import Upserted
from roost.domain.moves import MoveState
from roost.domain.operations import Subject
from roost.domain.pods import Pod
from roost.journal.mentions import node_mentions
from roost.store.chain import decode_entry
from roost.store.queries import RecordedMove, moment
from roost.store.queries_journal import Connection, latest_links

_SHOWN = 10
"""Of each node."""


async def changes_before_miss(connection: Connection, recorded: RecordedMove) -> list[Happening]:
    """Oldest first. Empty unless it missed."""
    view, found = recorded.view, []
    if view.state is not MoveState.MISSED:
        return []
    seqs = range(recorded.round_seq + 1, recorded.changed_seq)
    own = {(view.namespace, view.pod), (view.namespace, view.replacement)}
    for node, about in ((view.to, Subject.DESTINATION), (view.landed_on, Subject.CLUSTER)):
        links = []
        for mark in (f'"kind":"Node","name":"{node}"', f'"node":"{node}"') if node else ():
            links += await latest_links(
                connection, view.cluster, seqs, types=["Upserted"], containing=mark, limit=200
            )
        latest = {}
        for link in sorted(links):
            entry = decode_entry(link.entry)
            assert isinstance(entry.change, Upserted)
            fact = entry.change.fact
            if not (isinstance(fact, Pod) and (fact.namespace, fact.name) in own):
                latest[fact.key] = link.seq, entry
        said = sorted(node_mentions([node or ""], (), latest.values(), ()), key=lambda m: m.seq)
        found += [Happening(m.seq, moment(m.at), about, m.what) for m in said[:_SHOWN]]
    return sorted(found, key=lambda each: each.seq)
