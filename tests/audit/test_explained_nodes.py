"""`explain` agrees with `plan` on the pods that operations on whole nodes move, hold or seat."""

import pytest

from roost.planning.plan import plan
from tests.support.clearings import CONSOLIDATE, HALF_FULL, MAKE_ROOM, NODES, PODS, pending
from tests.support.manifests import pod
from tests.support.obedient import Obedient
from tests.support.planning import NOW, explain, state_of


def draining(*pods, nodes="a"):
    hub = Obedient(NODES, pods)
    hub.order(*nodes)
    return hub.state


@pytest.mark.parametrize(
    "state",
    [
        lambda: draining(PODS),
        lambda: state_of(NODES, HALF_FULL, policy=CONSOLIDATE),
        lambda: state_of(NODES, HALF_FULL, pending(), policy=MAKE_ROOM),
    ],
    ids=["drain", "consolidate", "make-room"],
)
def test_a_moved_pod_is_weighed_with_its_node_marked(state):
    moves = plan(state := state(), NOW).moves
    assert moves
    for move in moves:
        answer = explain(state, NOW, f"{move.namespace}/{move.pod}")
        assert answer.action == "move" or answer.would_move
        assert answer.to == move.to and move.why in answer.verdict
        assert move.source not in [node.name for node in answer.nodes if node.winner]


def test_a_blocked_drain_is_explained_for_the_pod_in_the_way_and_for_the_others():
    state = draining(PODS, pod("bare", "b"), nodes="ab")
    bare, other = (explain(state, NOW, f"default/{name}") for name in ("bare", "x-0"))
    assert (bare.reason, bare.advice[0][:7]) == ("no-controller", "--force")
    assert other.action == "stay"
    assert "The drain of a cannot begin because of default/bare" in other.verdict


def test_a_pod_that_pins_its_node_is_named():
    state = state_of(NODES, HALF_FULL, pod("bare", "a"), policy=CONSOLIDATE)
    assert "a is not freed because of default/bare" in explain(state, NOW, "default/a1").verdict


def test_a_pending_pod_is_seated_or_held_as_in_the_plan():
    state = state_of(NODES, HALF_FULL, pending(), policy=MAKE_ROOM)
    planned, answer = plan(state, NOW), explain(state, NOW, "default/big")
    assert (answer.action, answer.to) == ("schedule", planned.seated[0].node)
    assert f"with default/{planned.moves[0].pod} moved away" in answer.verdict

    state = state_of(NODES[:1], HALF_FULL[:2], pending(), policy=MAKE_ROOM)
    [held], answer = plan(state, NOW).held, explain(state, NOW, "default/big")
    assert (answer.action, answer.blocker) == ("hold", held.blocker)
