"""While a move is open, only what it may wait for is pressing."""

import pytest
from msgspec.structs import replace

from roost.domain.events import Deleted, Upserted
from roost.rebalancer.pressing import is_pressing
from tests.rebalancer.rig import Rig
from tests.support.hub import pod_named, replaced
from tests.support.manifests import pdb, pod, running
from tests.support.planning import facts_of


@pytest.fixture
def moving():
    rig = Rig.listed()
    (rig.command,) = rig.decide()
    return rig


def test_the_old_pod_its_replacement_and_a_budget_press(moving):
    changes = [*replaced(moving.facts, moving.command), *map(Upserted, facts_of(pdb("web")))]
    assert all(is_pressing(change, moving.core.state) for change in changes)


def test_the_old_pod_presses_even_without_its_owner(moving):
    old = pod_named(moving.facts, moving.command.pod)
    orphan = replace(old, shape=replace(old.shape, controller=None))
    assert is_pressing(Upserted(orphan), moving.core.state)


def test_the_pods_of_its_neighbours_do_not(moving):
    others = facts_of(pod("bare", "away"), running("cart", ["away"]))
    moving.watch(*map(Upserted, others))
    pods = [fact for fact in others if type(fact).__name__ == "Pod"]
    changes = [*map(Upserted, pods), *(Deleted("Pod", each.uid) for each in pods)]
    assert [is_pressing(change, moving.core.state) for change in changes] == [False] * 4
