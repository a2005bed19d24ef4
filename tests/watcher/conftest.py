import pytest

from tests.kube.fake_api import serve_fake_api


@pytest.fixture
async def api(tmp_path):
    async with serve_fake_api(tmp_path) as fake:
        yield fake
