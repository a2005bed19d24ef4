"""A round from memory, beside a full one."""

from roost.journal.snapshot import dump_state, load_state
from roost.planning.decide import decide
from roost.planning.haste import UNHURRIED
from roost.planning.search.held import HoldIndex
from roost.planning.search.memory import Memory


def decide_both_ways(state, now, fleet_slots=None, memory=None, haste=UNHURRIED, *, restored=False):
    """With `restored`, the full round is made from a snapshot."""
    kept, fresh = decide(state, now, fleet_slots, memory, haste), Memory(lasting=False)
    full = decide(
        load_state(dump_state(state)) if restored else state, now, fleet_slots, fresh, haste
    )
    _expect_same(kept, full)
    if fresh.agenda.batches:  # Otherwise the round may have made no search.
        _expect_same(_surveyed(memory), _surveyed(fresh))
    if memory and memory._hold_index:
        _expect_same(_indexed(memory.hold_index(state)), _indexed(HoldIndex(state.book.held)))
    return kept


def _indexed(index):
    return [{key: each[key] for key in each} for each in (index.alike, index.by_node)]


def _surveyed(memory):
    """A spent rate can hide a difference here from many rounds."""
    return {
        (workload, batch.place): (sorted(batch.found, key=lambda f: f.pod.uid), batch.guarded)
        for workload, batches in memory.agenda.batches.items()
        for batch in batches
    }


def _expect_same(kept, full):
    if kept != full:
        if isinstance(kept, dict):
            keys = sorted(key for key in kept | full if kept.get(key) != full.get(key))
            kept, full = ({key: each.get(key) for key in keys} for each in (kept, full))
        raise AssertionError(f"the round from memory differs from the full one:\n{kept}\n{full}")
