import pytest

from roost.bus.memory import MemoryBus
from tests.executor.fake_cluster import FakeCluster
from tests.executor.rig import Rig
from tests.support.manifests import node


@pytest.fixture
def fake():
    """Two healthy replicas, web-0 and web-1, away from the node `home`."""
    cluster = FakeCluster()
    cluster.add("web")
    return cluster


@pytest.fixture
async def rig(cluster):
    cluster.add(node("a"), node("b"))
    rig = Rig(cluster, MemoryBus())
    yield rig
    await rig.stop()
