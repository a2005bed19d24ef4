import pytest

from tests.nodes.yard import Yard
from tests.support.deployed import deployed


@pytest.fixture
def yard(cluster):
    with deployed() as roost:
        yield Yard(cluster, roost)
