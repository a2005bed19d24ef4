import itertools
from hashlib import sha256

import pytest

from roost.api.server import serve_api
from roost.api.tokens import Tokens
from roost.domain.errors import InputError
from roost.runtime.health import Readiness
from roost.store import requests
from tests.support.recording import Recorder

PROD = "/api/v1/clusters/prod"
VIEWER, OPERATOR, CONFINED = "viewer-0123456789", "operator-0123456789", "0123456789012345"
TOKENS = f"""\
tokens:
- {{name: grafana, token: {VIEWER}, role: viewer}}
- {{name: on-call, sha256: {sha256(OPERATOR.encode()).hexdigest()}, role: operator}}
- {{name: test-team, token: {CONFINED}, role: operator, clusters: [test]}}
"""


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "tokens.yaml"
    path.write_text(TOKENS)
    return path


@pytest.fixture
def tokens(file):
    """With a clock under which the file is looked at on every call."""
    return Tokens(file, itertools.count(step=2).__next__)


async def test_every_route_needs_a_token_and_stays_within_its_clusters(recorder, serve, tokens):
    api = await serve(tokens)
    paths = (await api.get("/openapi.json")).json()["paths"]
    assert len(paths) >= 12
    for template, methods in paths.items():
        [method] = methods
        path = template.format(
            name="prod",
            move="a",
            operation="a",
            proposal="a",
            order="a",
            namespace="ns",
            pod="bare",
        )
        for headers in {}, bearer("x" * 20), bearer(sha256(OPERATOR.encode()).hexdigest()):
            assert (await api.request(method, path, headers=headers)).status_code == 401, path
        if path.startswith(PROD):
            response = await api.request(method, path, headers=bearer(CONFINED))
            assert response.status_code == 404 and "no cluster named" in response.text, path
    for path in "/healthz", "/metrics":
        assert (await api.get(path)).status_code == 200


async def test_a_confined_token_lists_only_its_clusters(recorder, database, serve, tokens):
    await Recorder.start(database, name="test")
    api = await serve(tokens)
    for token, names in (CONFINED, ["test"]), (VIEWER, ["prod", "test"]):
        listed = (await api.get("/api/v1/clusters", headers=bearer(token))).json()["clusters"]
        assert [cluster["name"] for cluster in listed] == names


async def test_only_an_operator_pauses_and_is_named_as_the_author(recorder, serve, tokens):
    api = await serve(tokens)
    for action in "pause", "resume":
        assert (await api.post(f"{PROD}/{action}", headers=bearer(VIEWER))).status_code == 403
    paused = await api.post(f"{PROD}/pause", headers=bearer(OPERATOR), json={"reason": "upgrade"})
    resumed = await api.post(f"{PROD}/resume", headers=bearer(OPERATOR))
    assert (paused.status_code, resumed.status_code) == (202, 202)
    assert [request[1:4] for request in await recorder.owner.requests()] == [
        (requests.Action.PAUSE, "on-call", "upgrade"),
        (requests.Action.RESUME, "on-call", ""),
    ]


async def test_revoking_a_token_ends_its_stream(recorder, serve, tokens, file):
    api = await serve(tokens)
    async with api.stream("GET", f"{PROD}/moves/stream", headers=bearer(VIEWER)) as response:
        assert response.status_code == 200
        file.write_text("tokens: []")
        await response.aread()
    assert (await api.get(PROD, headers=bearer(VIEWER))).status_code == 401


async def test_without_tokens_other_sites_pages_are_kept_out(api, recorder):
    for headers in {"Origin": "https://other.example"}, {"Origin": "null"}, {"Host": "a.example"}:
        assert (await api.post(f"{PROD}/pause", headers=headers)).status_code == 403
        assert (await api.get(f"{PROD}/moves", headers=headers)).status_code == 403
    assert not await recorder.owner.requests()
    own = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert (await api.post(f"{PROD}/pause", headers=own)).status_code == 202


async def test_it_does_not_start_beyond_loopback_without_tokens_or_on_a_taken_port(database, serve):
    taken = (await serve()).base_url.port
    for host, cause in ("0.0.0.0", "give --tokens FILE"), ("127.0.0.1", "already in use"):
        with pytest.raises(InputError, match=cause):
            async with serve_api(database, host, taken, None, Readiness()):
                pass


def test_a_broken_edit_keeps_the_last_good_tokens(tokens, file):
    file.write_text("tokens: [")
    assert tokens.caller(VIEWER).name == "grafana"
    file.unlink()
    assert tokens.caller(VIEWER).name == "grafana"
    file.write_text(TOKENS.replace("grafana", "renamed"))
    assert tokens.caller(VIEWER).name == "renamed"


@pytest.mark.parametrize(
    "left", ["", "\n", "---\n", "# none\n", "tokens:\n", "tokens:\n# - name: a\n", "tokens: null"]
)
def test_removing_the_last_token_revokes_it(tokens, file, left):
    assert tokens.caller(VIEWER)
    file.write_text(left)
    assert tokens.caller(VIEWER) is None and Tokens(file).caller(VIEWER) is None


@pytest.mark.parametrize("key", ["clusters", "namespaces"])
def test_removing_the_last_cluster_or_namespace_revokes_it(tokens, file, key):
    file.write_text(TOKENS.replace("clusters: [test]", f"{key}: "))
    assert getattr(tokens.caller(CONFINED), key) == ()


def test_a_file_that_is_caught_halfway_through_a_save_is_read_again_at_once(file):
    file.write_text("")
    tokens = Tokens(file, lambda: 0)
    file.write_text(TOKENS)
    assert tokens.caller(VIEWER)


async def test_narrowing_a_token_ends_its_stream(recorder, serve, tokens, file):
    api = await serve(tokens)
    async with api.stream("GET", f"{PROD}/moves/stream", headers=bearer(VIEWER)) as response:
        file.write_text(TOKENS.replace("role: viewer", "role: viewer, namespaces: []"))
        await response.aread()
    assert (await api.get(f"{PROD}/moves", headers=bearer(VIEWER))).json()["moves"] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same(file, encoding):
    file.write_text(TOKENS, encoding=encoding, newline="\r\n")
    assert Tokens(file).caller(CONFINED).clusters == ("test",)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("role: viewer}", "role: viewer", "not YAML at line"),
        ("tokens:", "token:", "a list under"),
        (f"token: {VIEWER}", f"token:{VIEWER}", "entry 1 may have only"),
        ("role: viewer", f"role: {VIEWER}", "entry 1 needs the role"),
        ("name: grafana, ", "", "entry 1 needs a name"),
        (VIEWER, "short", "16 to 512"),
        (VIEWER, OPERATOR, "entry 2 repeats"),
        ("[test]", "test", "entry 3 needs a list"),
        ("clusters: [test]", "namespaces: shop", "entry 3 needs a list as its namespaces"),
        ("clusters: [test]", "namespaces: [shop-*]", "with no patterns"),
        ("clusters: [test]", "namespace: [shop]", "entry 3 may have only"),
        ("tokens:", "#" * 300_000, "over 256 KiB"),
    ],
    ids=range(12),
)
def test_a_bad_file_names_its_fault_and_never_a_token(file, old, new, cause):
    file.write_text(TOKENS.replace(old, new))
    with pytest.raises(InputError, match=cause) as raised:
        Tokens(file)
    assert "0123456789" not in str(raised.value)
