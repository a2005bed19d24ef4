"""Real servers, each started on first use and shared by the whole run.

`cluster` is an empty ControlPlane. Describe a scene with tests.support.manifests:

    cluster.add(node("a"), node("b"), running("web", ["a", "a"], affinity=prefers(HOSTNAME, "b")))
    with cluster.referee() as referee:
        ...  # run roost against cluster.kubeconfig
        wait_until(lambda: cluster.placement("web") == ["b", "b"])
    assert len(cluster.audit.evictions()) == 2 and referee.most_down("web") == 1

The sandbox's calls block. In an async test, wait with `tests.support.waiting.eventually`.
"""

import pytest
from hypothesis import HealthCheck, settings

from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.kafka import Kafka
from roost.sandbox.postgres import Postgres

pytest_plugins = ["tests.support.servers"]

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


def pytest_collection_modifyitems(items):
    """Left in their place near the end, the slow surge tests would keep one worker going alone."""
    items.sort(key=lambda item: item.path.parent.name != "surge")


@pytest.fixture(scope="session")
def control_plane():
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def cluster(control_plane):
    control_plane.reset()
    return control_plane


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """The URL of an empty database."""
    postgres.process.start()
    return postgres.create_database()


@pytest.fixture(scope="session")
def broker():
    with Kafka() as server:
        yield server


@pytest.fixture
def kafka(broker):
    """The broker's HOST:PORT. Topics and groups outlive a test, so pick names of your own."""
    broker.process.start()
    return broker.bootstrap
