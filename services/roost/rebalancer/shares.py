"""How the clusters share `--journal-size`: the largest journals give way first."""

from collections.abc import Collection, Sequence

from roost.store.weights import Span

_SPANS_IN_A_SHARE = 4


def ceiling(sizes: Collection[int], budget: int) -> int:
    """The most that one journal may keep. What the small ones leave goes to the others."""
    ordered = sorted(sizes)
    for place, size in enumerate(ordered[:-1]):
        if size > budget // (len(ordered) - place):
            return budget // (len(ordered) - place)
        budget -= size
    return budget


def spans_to_drop(spans: Sequence[Span], most: int) -> int:
    """How many of the oldest. The last stays whatever its size, as a restart needs it."""
    size, count = sum(span.size for span in spans), 0
    while size > most and count < len(spans) - 1:
        size -= spans[count].size
        count += 1
    return count


def needs_snapshot(spans: Sequence[Span], most: int) -> bool:
    """So that one cut takes only a part of the history, but snapshots do not crowd it out."""
    last = spans[-1]
    return last.entry_bytes > max(most // _SPANS_IN_A_SHARE, last.snapshot_bytes)
