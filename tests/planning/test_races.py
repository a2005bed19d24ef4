"""Orders of events that the simulation found to matter, each cut down to its few steps."""

from msgspec.structs import replace

from roost.domain.durations import Rate
from roost.domain.events import Deleted, Outcome, Result
from roost.journal.snapshot import dump_state, load_state
from tests.planning.test_life_of_a_move import NODES, Hub, web


def test_a_restored_state_gives_the_same_snapshot_as_the_original():
    hub = Hub(NODES, web())
    [move] = hub.think()
    hub.see(replace(hub.state.cluster.pods[move.command.pod_uid], deleted=int(hub.now) + 30))
    snapshot = dump_state(hub.state)
    assert dump_state(load_state(snapshot)) == snapshot


def test_the_rate_allows_for_an_executor_whose_clock_is_a_second_behind():
    hub = Hub(NODES, web("one", "a"), web("two", "a"), rate=Rate(1, 60))
    [move] = hub.think()
    hub.tell(Outcome(move.id, Result.EVICTED, evicted_at=hub.now - 1))
    assert hub.think(after=59.9) == []
    assert len(hub.think(after=0.2)) == 1


def test_an_eviction_with_no_outcome_counts_from_when_it_was_last_possible():
    hub = Hub(NODES, web("one", "a"), web("two", "a"), rate=Rate(1, 60))
    [move] = hub.think()
    assert hub.think(after=59) == []
    hub.tell(Deleted("Pod", move.command.pod_uid))
    assert hub.think(after=59) == []
    assert len(hub.think(after=62)) == 1
