import pytest

from roost.sandbox.control_plane import ControlPlane
from tests.support import manifests as m
from tests.support.deployed import deployed
from tests.support.endpoints import CONTROLLERS
from tests.surge.stage import Stage


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane(more_controllers=[*CONTROLLERS, "horizontalpodautoscaling"]) as plane:
        yield plane


@pytest.fixture
def stage(cluster):
    cluster.add(m.node("away", cpu=64, pods=500), m.node("home", cpu=64, pods=500, ready=False))
    with deployed() as roost:
        yield Stage(cluster, roost)
