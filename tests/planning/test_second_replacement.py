"""A move whose first replacement fails and whose second is Ready has landed."""

import pytest
from msgspec.structs import replace

from roost.domain.commands import Evict, Release
from roost.domain.events import Deleted
from roost.domain.pods import PodHealth
from tests.planning.test_life_of_a_move import NODES, Hub, web
from tests.planning.test_surge import Surging, single
from tests.support.manifests import node

FAILED = PodHealth("Failed", ready=False, reason="OutOfcpu")
FATES = {
    "it fails": lambda hub, pod: hub.see(replace(pod, health=FAILED)),
    "it is being deleted": lambda hub, pod: hub.see(replace(pod, deleted=int(hub.now) + 30)),
    "it is gone": lambda hub, pod: hub.tell(Deleted("Pod", pod.uid)),
}


@pytest.mark.parametrize("fate", FATES)
@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_after_an_eviction(kind, fate):
    hub = Hub(NODES, web(placement="a", kind=kind))
    first = hub.evict(*hub.think(), ready=False)
    FATES[fate](hub, first)
    hub.think(after=60)
    assert hub.ends == []
    hub.see(replace(first, uid="second", health=PodHealth()))
    hub.think(after=60)
    assert (hub.ends, hub.state.book.failures) == (["landed"], {})


@pytest.mark.parametrize("fate", FATES)
def test_in_a_surge(fate):
    hub = Surging(NODES, single())
    first = hub.release()
    FATES[fate](hub, first)
    hub.think(after=60)
    assert hub.kinds == [Release]
    hub.start_up(replace(first, uid="second"))
    assert hub.kinds == [Release, Evict]
    hub.finish()
    assert hub.ends == ["landed"]


def test_a_surge_is_not_judged_by_where_a_failed_replacement_was():
    hub = Surging(NODES, single())
    first = hub.release(to=None)
    hub.see(replace(first, node="b", health=FAILED))
    hub.think()
    hub.start_up(replace(first, uid="second", node="home"))
    hub.finish()
    assert hub.ends == ["landed"]


def test_the_second_replacements_room_is_kept_for_it():
    hub = Hub(node("a"), node("home", pods=1), web("first", "a"), web("later", "a"))
    first = hub.evict(*hub.think(), ready=False)
    hub.see(replace(first, health=FAILED))
    assert hub.think() == []
