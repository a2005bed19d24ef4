import math

import pytest
import pytest_asyncio

from roost.api import counts
from roost.store import status
from tests.verdicts.views import serving


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def views(tmp_path_factory):
    async with serving(tmp_path_factory.mktemp("views")) as views:
        yield views


@pytest.fixture
def unhurried(monkeypatch):
    """However slow the machine, no cluster goes stale and no count rests between two views."""
    monkeypatch.setattr(status, "FRESH_S", math.inf)
    monkeypatch.setattr(counts, "CHEAP_S", math.inf)
    monkeypatch.setattr(counts, "PATIENCE_S", None)
