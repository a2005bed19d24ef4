"""The benchmarks of whole nodes still run, and their judges can say no."""

import numpy as np
import pytest

from benchmarks import night, openb, openb_trace
from benchmarks.lab import Lab
from benchmarks.measure import WrongAnswerError
from benchmarks.openb_trace import PENDING, Scene
from benchmarks.packings import after, fewest_nodes, nodes_in_use
from benchmarks.production_like import FEWEST_NODES
from roost.domain.errors import InputError


def rows(*amounts):
    return np.array([(*(*each, 0, 0)[:3], 1) for each in amounts])


def test_the_bound_sees_that_no_node_is_large_in_both_ways():
    nodes = rows(*[(10, 1)] * 9, *[(1, 10)] * 9)
    assert fewest_nodes(nodes, rows((20, 2))) == 2
    assert fewest_nodes(nodes, rows((21, 2))) == 3
    assert fewest_nodes(nodes, rows((22, 22))) == 4


def test_a_landing_without_room_is_a_wrong_answer():
    scene = Scene(rows((4, 4), (4, 4)) * [1, 1, 1, 9], rows((3, 1), (2, 1)), np.array([0, PENDING]))
    assert nodes_in_use(after(scene, [("pod-0", "node-1"), ("pod-1", "node-0")])) == {0, 1}
    with pytest.raises(WrongAnswerError, match="pod-1 fits on node-0"):
        after(scene, [("pod-1", "node-0")])


def test_the_trace_is_read_by_its_columns(tmp_path):
    (tmp_path / openb_trace.NODE_FILE).write_text("sn,cpu_milli,memory_mib,gpu\na,8000,512,2\n")
    with pytest.raises(InputError, match=openb_trace.POD_FILE):
        openb_trace.read(tmp_path)
    (tmp_path / openb_trace.POD_FILE).write_text(
        "num_gpu,cpu_milli,memory_mib\n" + "1,1000,9\n" * 9
    )
    trace = openb_trace.read(tmp_path)
    loads = [len(openb_trace.at_half_load(trace, 1, gpus=gpus).pods) for gpus in (False, True)]
    assert (trace.nodes.tolist(), loads) == ([[8000, 512, 2, 110]], [4, 1])


def test_a_small_trace_is_packed_to_its_bound_and_no_pod_moves_twice():
    scene = openb_trace.at_half_load(openb_trace.generate(100, 1), 1, gpus=True)
    figures = openb.consolidate(scene.without_pending(), steer=True)
    assert figures["bound"] == figures["nodes"] == figures["an_hour_later_nodes"]
    assert figures["live_moved_twice"] == figures["live_undone"] == 0


@pytest.mark.server
@pytest.mark.alone
def test_nodes_are_freed_at_night_with_no_downtime():
    assert night.with_roost(Lab(0), steer=True, nodes=2 * FEWEST_NODES)["freed"] > 0
