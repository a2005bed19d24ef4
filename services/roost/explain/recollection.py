"""A cluster that was read afresh, with what its journal remembers."""

from msgspec.structs import replace

from roost.journal.state import Book, State
from roost.scheduling.cluster import Cluster


def is_same(read: Cluster, recorded: Cluster) -> bool:
    """UIDs are unique, so one pod or controller in common settles it."""
    return any(
        pod.uid in recorded.pods or (pod.controller and recorded.owner(pod.controller.uid))
        for pod in read.pods.values()
    )


def remembering(read: Cluster, book: Book, *, stale: bool) -> State:
    """What a stale journal has under way may have ended long ago, and the facts say how."""
    if stale:
        return State(read, replace(book, operations={}, open={}, held={}))
    moves = {
        name: replace(move, arrivals=[uid for uid in move.arrivals if uid in read.pods])
        for name, move in book.open.items()
    }
    return State(read, replace(book, open=moves))
