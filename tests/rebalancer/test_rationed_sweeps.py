"""On a crowded hub a sweep waits its turn. New pods, returned nodes and new modes do not."""

import math

import pytest

from roost.domain.events import Deleted, Upserted
from roost.journal.entries import Round
from roost.journal.evolve import evolve
from roost.journal.state import State
from roost.planning.decide import recompute
from tests.rebalancer.rig import Rig
from tests.support.hub import configured, pod_named
from tests.support.manifests import ZONE, node, pod, prefers, running
from tests.support.planning import facts_of

WANTS_B = {"affinity": prefers(ZONE, "b")}


@pytest.fixture
def rig():
    """`web` wants zone b, whose two nodes are full. Its blocker names only one."""
    full = [(node(name, 1, zone="b"), pod(f"on-{name}", name, cpu="1")) for name in ("b1", "b2")]
    rig = Rig.listed(facts_of(node("a", zone="a"), full, running("web", ["a"], **WANTS_B)))
    rig.configuration = configured(settle_s=0)
    rig.beat()
    assert rig.decide() == []
    (hold,) = rig.core.state.book.held.values()
    assert hold.blocker.name == "b1"
    rig.core.next_sweep = rig.now + 10
    yield rig
    state = State()
    for entry in rig.journal:
        if isinstance(entry.change, Round):
            assert recompute(state, entry.at, entry.change) == entry.change
        evolve(state, entry)


def free(rig, name):
    rig.watch(Deleted("Pod", pod_named(rig.facts, f"on-{name}").uid))


def moved(rig):
    return [(command.pod.partition("-")[0], command.to_node) for command in rig.decide()]


def test_room_that_no_blocker_names_is_found_when_the_turn_comes(rig):
    free(rig, "b2")
    assert moved(rig) == []
    assert rig.core.round_due_in(rig.now) == 10
    assert rig.core.round_due_in(rig.now, pressing=True) == math.inf
    rig.wait(10)
    assert moved(rig) == [("web", "b2")]


def test_a_turn_lasts_until_a_round_has_nothing_to_do(rig):
    free(rig, "b2")
    rig.wait(10)
    entry = rig.core.plan(rig.now)
    assert entry.change.opened and not rig.core.swept
    rig.core.accept(entry, rig.now)
    rig.journal.append(entry)
    assert moved(rig) == [] and rig.core.swept


def test_room_on_the_named_node_does_not_wait(rig):
    free(rig, "b1")
    assert moved(rig) == [("web", "b1")]


def test_a_returned_node_does_not_wait(rig):
    for cordoned in (True, False):
        assert moved(rig) == []
        rig.watch(*map(Upserted, facts_of(node("b3", zone="b", cordoned=cordoned))))
    assert moved(rig) == [("web", "b3")]


def test_a_newly_misplaced_pod_does_not_wait(rig):
    free(rig, "b2")
    rig.watch(*map(Upserted, facts_of(running("cart", ["a"], **WANTS_B))))
    assert moved(rig) == [("cart", "b2")]


def test_a_new_mode_does_not_wait(rig):
    free(rig, "b2")
    assert moved(rig) == []
    rig.configuration = configured(settle_s=0, max_in_flight=3)
    rig.beat()
    assert moved(rig) == [("web", "b2")]
