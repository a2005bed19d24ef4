"""Connecting: where credentials come from, how they are renewed, and what a failure says."""

import sys
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from roost.domain.errors import InputError, UnavailableError
from roost.kube import credentials
from roost.kube.client import connect
from roost.kube.clock import ServerClock
from roost.kube.decode import RESOURCES
from roost.kube.listing import list_pages
from roost.kube.lookup import pods_on
from roost.sandbox.certificates import write_identity
from roost.sandbox.processes import free_port
from tests.kube.fake_api import write_kubeconfig
from tests.support.manifests import node, pod

PLUGIN = """
import json, pathlib, sys
status = {"token": pathlib.Path(sys.argv[1]).read_text()}
print(json.dumps({"apiVersion": "v1", "kind": "ExecCredential", "status": status}))
"""


def plugin(*arguments, command=sys.executable):
    return {"exec": {"apiVersion": "v1", "command": command, "args": list(map(str, arguments))}}


async def failure(kind, *arguments):
    with pytest.raises(kind) as caught:
        async with connect(*arguments) as client:
            await client.server_version()
    assert "\n" not in str(caught.value)
    return str(caught.value)


async def test_kubeconfig_variable_is_merged_and_its_first_context_wins(api, tmp_path, monkeypatch):
    first = write_kubeconfig(tmp_path / "first", api.url, namespace="ops")
    (tmp_path / "second").write_text("current-context: other")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/missing:{first}:{tmp_path}/second")
    async with connect() as client:
        assert (client.namespace, await client.server_version()) == ("ops", "1.33.5")


@pytest.mark.parametrize(("host", "in_url"), [("127.0.0.1", "127.0.0.1"), ("::1", "[::1]")])
async def test_in_a_pod_the_service_account_is_used(tmp_path, monkeypatch, host, in_url):
    certificate, _ = write_identity(tmp_path)
    (tmp_path / "ca.crt").write_bytes(certificate.read_bytes())
    (tmp_path / "token").write_text("own\n")
    (tmp_path / "namespace").write_text("roost-system")
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", host)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").touch()
    found = await credentials.load_credentials(None, None)
    assert (found.namespace, found.authorization) == ("roost-system", "Bearer own")
    assert found.route.server.removesuffix(":443") == f"https://{in_url}"
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "not-mounted"))
    with pytest.raises(InputError, match="there is no kubeconfig at"):
        await credentials.load_credentials(None, None)


@pytest.mark.parametrize("by_plugin", [False, True])
async def test_a_refused_token_is_renewed(api, tmp_path, by_plugin):
    token = tmp_path / "token"
    token.write_text("first")
    user = plugin("-c", PLUGIN, token) if by_plugin else {"tokenFile": str(token)}
    async with connect(write_kubeconfig(api.kubeconfig, api.url, user)) as client:
        await client.server_version()
        token.write_text("second")
        api.token = "second"
        assert await client.cluster_uid() == "uid-1"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no clusters and no contexts"),
        ("just words", "not laid out as a kubeconfig"),
        ("users:\n- user: {token: s3cret\n", "bad YAML at line 3"),
        ("contexts: [{name: a}]", "no current context; give --context with one of: a"),
        ("current-context: b\ncontexts: [{name: a}]", "no context 'b'"),
        (
            "{current-context: a, contexts: [{name: a, context: {user: u, cluster: c}}],"
            " users: [{name: u, token: s3cret}]}",
            "names the cluster 'c', which is not there",
        ),
        ("{current-context: a, contexts: [{name: a}, {name: a}]}", "2 contexts named 'a'"),
        (
            "{current-context: a, contexts: [{name: a, context: {user: u, cluster: c}}],"
            " clusters: [{name: c}], users: [{name: u, user: {as-groups: s3cret}}]}",
            "Expected array, got str at as-groups",
        ),
        pytest.param("[" * 100, "nested more than 40 deep", id="deep"),
        ("a: !!int s3cret", "a number or a tag"),
    ],
)
async def test_a_broken_kubeconfig_is_explained_without_its_secrets(tmp_path, text, said):
    (tmp_path / "config").write_text(text)
    message = await failure(InputError, tmp_path / "config")
    assert said in message and "s3cret" not in message


async def test_each_failure_names_its_cause(api, tmp_path):
    assert "no kubeconfig at" in await failure(InputError, tmp_path / "missing")
    closed = write_kubeconfig(tmp_path / "closed", f"http://127.0.0.1:{free_port()}")
    assert "cannot reach the API server at http://127" in await failure(UnavailableError, closed)
    absent = write_kubeconfig(tmp_path / "absent", api.url, plugin(command=f"{tmp_path}/login"))
    assert "credential plugin" in await failure(UnavailableError, absent)
    api.token = "another"
    assert "(401); log in again" in await failure(UnavailableError, api.kubeconfig)
    api.answers["/version"] = lambda _: web.Response(text="<html>")
    assert "not a Kubernetes API server" in await failure(UnavailableError, api.kubeconfig)


async def test_a_list_is_paged_and_waits_out_throttling(api):
    for name in "abcde":
        api.put(node(name))
    throttled = [web.Response(status=429, headers={"Retry-After": "0"}), None]
    api.answers["/api/v1/nodes"] = lambda _: throttled.pop() if throttled else None
    async with connect(api.kubeconfig) as client:
        pages = [page async for page in list_pages(client, RESOURCES["Node"], 2)]
    assert ["".join(fact.name for _, fact in page.objects) for page in pages] == ["ab", "cd", "e"]


async def test_the_time_is_the_servers(api):
    date = {"Date": formatdate(time.time() - 86400, usegmt=True)}
    api.answers["/version"] = lambda _: web.json_response({"gitVersion": "v1.30.0"}, headers=date)
    async with connect(api.kubeconfig) as client:
        assert client.now() == pytest.approx(time.time(), abs=600)
        await client.server_version()
        assert client.now() == pytest.approx(time.time() - 86400, abs=600)


def test_the_clock_converges_within_the_second_and_never_goes_back():
    tick = 0.0
    clock = ServerClock(lambda: tick)
    times = []
    for step in range(600):
        tick = step * 0.13
        server = 1000.4 + tick - (5 if step > 300 else 0)
        clock.observe(formatdate(int(server), usegmt=True), tick, tick)
        times.append(clock.now())
        if step in (300, 599):
            assert times[-1] == pytest.approx(server, abs=0.05)
    assert times == sorted(set(times))


async def test_a_nodes_pods_are_read_from_the_cache_and_not_by_a_scan_of_etcd(api):
    api.answers["/api/v1/pods"] = lambda _: web.json_response({"items": [pod("web", "a")]})
    async with connect(api.kubeconfig) as client:
        assert [each.name for each in await pods_on(client, "a")] == ["web"]
    assert api.asked("/api/v1/pods", fieldSelector="spec.nodeName=a", resourceVersion="0")
