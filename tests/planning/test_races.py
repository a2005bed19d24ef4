"""Orders of events that the simulation found to matter, each cut down to its few steps."""

from msgspec.structs import replace

from roost.planning.snapshot import dump_state, load_state
from tests.planning.test_life_of_a_move import NODES, Hub, web


def test_a_restored_state_gives_the_same_snapshot_as_the_original():
    hub = Hub(NODES, web())
    [move] = hub.think()
    hub.see(replace(hub.state.cluster.pods[move.command.pod_uid], deleted=int(hub.now) + 30))
    snapshot = dump_state(hub.state)
    assert dump_state(load_state(snapshot)) == snapshot
