import pytest

from tests.executor.fake_cluster import FakeCluster


@pytest.fixture
def fake():
    """Two healthy replicas, web-0 and web-1, away from the node `home`."""
    cluster = FakeCluster()
    cluster.add("web")
    return cluster
