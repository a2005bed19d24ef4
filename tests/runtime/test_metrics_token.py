from contextlib import asynccontextmanager

import httpx
import pytest
from structlog.testing import capture_logs

from roost.api.server import serve_api
from roost.api.tokens import Tokens
from roost.cli.api import ApiOptions
from roost.cli.service import ServiceOptions
from roost.compat.https import Https, serve_https
from roost.domain.errors import InputError
from roost.runtime.health import Readiness
from roost.runtime.metrics_token import MetricsToken
from roost.sandbox.processes import free_port
from roost.store.address import locate
from roost.store.schema import open_database

TOKEN, ROTATED = "scraper-0123456789", "rotated-0123456789"


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "token").write_text(f"{TOKEN}\n")
    return path


@pytest.fixture
async def database(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as database:
        yield database


@asynccontextmanager
async def serving(server, file, database):
    port = free_port()
    options = ServiceOptions(listen=f"127.0.0.1:{port}", metrics_token_file=file)
    scheme, served = {
        "health": lambda: ("http", options.serve_health(Readiness())),
        "api": lambda: ("http", ApiOptions().serve(database, options, Readiness())),
        "descheduler": lambda: (
            "https",
            serve_https(Https("127.0.0.1", port, metrics_token=MetricsToken(file)), Readiness()),
        ),
    }[server]()
    url = f"{scheme}://127.0.0.1:{port}"
    async with served, httpx.AsyncClient(base_url=url, verify=False, trust_env=False) as client:
        yield client


@pytest.mark.parametrize("server", ["health", "api", "descheduler"])
async def test_metrics_need_the_token_of_the_moment_and_health_needs_none(server, file, database):
    async with serving(server, file, database) as client:

        async def admitted(authorization):
            response = await client.get("/metrics", headers={"Authorization": authorization})
            assert response.status_code == (200 if "python_info" in response.text else 401)
            return response.status_code == 200

        assert (await client.get("/healthz")).status_code == 200
        assert (await client.get("/metrics")).headers["WWW-Authenticate"] == "Bearer"
        assert await admitted(f"Bearer {TOKEN}") and await admitted(f"bearer  {TOKEN}")
        for wrong in (
            TOKEN,
            f"Basic {TOKEN}",
            "Bearer",
            f"Bearer {TOKEN}0",
            b"Bearer " + b"\xff" * 16,
        ):
            assert not await admitted(wrong)
        file.write_text(ROTATED, encoding="utf-8-sig")
        assert await admitted(f"Bearer {ROTATED}") and not await admitted(f"Bearer {TOKEN}")
        file.unlink()
        assert not await admitted(f"Bearer {ROTATED}")


@pytest.mark.parametrize(
    ("text", "cause"), [("", "is empty"), ("s3cret", "16 to 512"), ("s3cret\n" * 9, "one token")]
)
def test_a_bad_file_stops_the_start_and_is_not_quoted(file, text, cause):
    file.write_text(text)
    with pytest.raises(InputError, match=f"--metrics-token-file.*{cause}") as raised:
        MetricsToken(file)
    assert "s3cret" not in str(raised.value)


async def test_open_metrics_beside_a_teams_token_are_warned_of(file, database, tmp_path):
    team = f"{{name: shop, token: {ROTATED}, role: viewer, namespaces: [shop]}}"
    (tokens := tmp_path / "tokens.yaml").write_text(f"tokens: [{team}]")
    for guard, warnings in (None, 1), (MetricsToken(file), 0):
        with capture_logs() as logs:
            async with serve_api(database, "127.0.0.1", 0, Tokens(tokens), Readiness(), guard):
                pass
        assert sum("--metrics-token-file" in line["event"] for line in logs) == warnings
