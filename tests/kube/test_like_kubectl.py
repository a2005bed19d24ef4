"""On the same files, a real API server takes roost and the real kubectl for the same user."""

import asyncio
import json
import os
import ssl
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from roost.domain.errors import RoostError
from roost.kube.client import connect
from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.install import install
from tests.kube.proxy import serve_proxy
from tests.support.authorities import issue

pytestmark = pytest.mark.server

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
EXEC = "client.authentication.k8s.io"
READER = "system:serviceaccount:default:reader"
INNER_NAME = "api.cluster.invalid"
NOT_LOOPBACK = "0.0.0.0"
"""Dialled, it is this machine. Go sends no loopback address through HTTPS_PROXY."""

ROOT = issue("root", authority=True)
INTERMEDIATE = issue("intermediate", ROOT, authority=True)
ALICE = issue("alice", ROOT)


def encoded(text):
    return b64encode(text.encode()).decode()


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authorities")
    inner = issue(INNER_NAME, INTERMEDIATE)
    (folder / "root").write_text(ROOT.pem)
    (folder / "inner").write_text(inner.pem + INTERMEDIATE.pem + inner.key)
    flags = [f"--client-ca-file={folder}/root", f"--tls-sni-cert-key={folder}/inner,{folder}/inner"]
    with ControlPlane(
        controllers=False, kubelet=False, scheduler=False, api_server_flags=flags
    ) as plane:
        reader = json.loads(plane.kubeconfig_for("reader").read_text())
        plane.reader_token = reader["users"][0]["user"]["token"]
        plane.port = int(plane.url.rpartition(":")[2])
        yield plane


@dataclass
class Both:
    plane: ControlPlane
    folder: Path
    monkeypatch: pytest.MonkeyPatch

    def document(self, user=None, cluster=None):
        trust = {"server": self.plane.url, "certificate-authority": str(self.plane.ca_file)}
        return {
            "current-context": "x",
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": trust | (cluster or {})}],
            "users": [{"name": "u", "user": user or {"token": self.plane.token}}],
        }

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
        return path

    def use(self, *paths):
        self.monkeypatch.setenv("KUBECONFIG", ":".join(map(str, paths)))

    def plugin(self, status, version="v1", **more):
        answer = {"kind": "ExecCredential", "apiVersion": f"{EXEC}/{version}", "status": status}
        script = f"""#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" | tr -d '\\n' >> {self.folder}/asked
echo " $GREETING $1" >> {self.folder}/asked
cat {self.write("answer", json.dumps(answer))}
"""
        self.write("kube/bin/login", script).chmod(0o755)
        run = {"apiVersion": f"{EXEC}/v1", "command": "bin/login", "interactiveMode": "Never"}
        return {"exec": run | more}

    async def agree(self, user=None, cluster=None):
        self.use(self.write("kube/config", self.document(user, cluster)))
        return await self.agree_on_files()

    async def agree_on_files(self):
        """The user's description, or None if both fail. roost's words are then in `said`."""
        theirs = await self._kubectl()
        try:
            async with connect() as client:
                answer = await client.request("POST", REVIEWS, body=REVIEW)
            ours = answer.require("ask").json()["status"]["userInfo"]
        except RoostError as error:
            ours, self.said = None, str(error)
        assert ours == theirs, (getattr(self, "said", ""), self.kubectl_said)
        return ours

    async def name(self, user=None, cluster=None):
        return (await self.agree(user, cluster))["username"]

    async def _kubectl(self):
        version = self.plane.version
        kubectl = install(f"kubectl-{version}", [f"kubernetes-client={version}"]) / "bin/kubectl"
        process = await asyncio.create_subprocess_exec(
            *(kubectl, "create", "--raw", REVIEWS, "-f", self.write("review", json.dumps(REVIEW))),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        output, self.kubectl_said = await process.communicate()
        return None if process.returncode else json.loads(output)["status"]["userInfo"]


@pytest.fixture
def both(plane, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return Both(plane, tmp_path, monkeypatch)


@pytest.fixture
async def proxy(plane):
    async with serve_proxy(plane.port) as proxy:
        yield proxy


async def test_a_narrowed_context_has_only_the_narrow_rights(both):
    extra = {"example.com/on call%": ["a", "b"], "scopes": ["view"]}
    narrow = {"as": "zoë", "as-uid": "7", "as-groups": ["dev", "a, b"], "as-user-extra": extra}
    assert await both.agree({"token": both.plane.token} | narrow) == {
        "username": "zoë",
        "uid": "7",
        "groups": ["dev", "a, b", "system:authenticated"],
        "extra": extra,
    }
    async with connect() as client:
        assert (await client.request("GET", "/api/v1/pods")).status == 403
        with pytest.raises(RoostError, match="zoë"):
            await anext(client.stream("/api/v1/pods", {"watch": "1"}, doing="watch", timeout_s=30))


async def test_groups_without_a_user_do_not_act_with_the_rights_beneath(both):
    assert await both.agree({"token": both.plane.token, "as-groups": ["dev"]}) is None
    assert "need `as`" in both.said


async def test_a_token_file_comes_before_a_token_while_it_has_one(both):
    user = {"token": both.plane.token, "tokenFile": "token"}
    assert await both.name(user) == "admin"
    both.write("kube/token", f"{both.plane.reader_token}\r\n")
    assert await both.name(user) == READER
    both.write("kube/token", "\n")
    assert await both.name(user) == "admin"
    assert await both.agree({"tokenFile": "token"}) is None
    assert "tokenFile names is empty" in both.said


async def test_a_client_certificate_is_data_or_a_file_beside_the_kubeconfig(both):
    data = {"client-certificate-data": encoded(ALICE.pem), "client-key-data": encoded(ALICE.key)}
    assert await both.name(data) == "alice"
    both.write("pki/alice.pem", ALICE.key + ALICE.pem)
    files = {"client-certificate": "../pki/alice.pem", "client-key": "../pki/alice.pem"}
    assert await both.name(files) == "alice"
    assert await both.agree(data | {"client-key-data": encoded(ROOT.key)}) is None
    assert "another certificate's key" in both.said


async def test_files_are_merged_by_whole_entries_and_the_first_wins(both):
    whole = both.document({"token": both.plane.token, "as": "second"})
    whole["contexts"].append({"name": "z", "context": {"cluster": "c", "user": "none"}})
    both.write("a/token", both.plane.reader_token)
    users = {"users": [{"name": "u", "user": {"tokenFile": "token"}}], "current-context": ""}
    both.use(
        both.write("empty", ""),
        both.write("comment", "# nothing yet\n"),
        both.folder / "missing",
        "",
        both.write("a/users", users | {"clusters": None}),
        both.write("b/whole", whole),
        both.write("last", {"current-context": "z"}),
    )
    assert (await both.agree_on_files())["username"] == READER


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_file_from_windows_is_read(both, encoding):
    path = both.folder / "config"
    path.write_text(yaml.safe_dump(both.document()), encoding, newline="\r\n")
    both.use(path)
    assert (await both.agree_on_files())["username"] == "admin"


@pytest.mark.parametrize("anchor", [ROOT, INTERMEDIATE], ids=["root", "intermediate"])
async def test_any_authority_of_the_chain_can_be_the_anchor(both, anchor):
    bundle = both.write("ca.pem", f"# Autorité\n{anchor.pem}")
    trust = {"certificate-authority": str(bundle), "tls-server-name": INNER_NAME}
    assert await both.name(cluster=trust) == "admin"


async def test_a_server_that_cannot_be_trusted_is_refused_unless_told(both):
    for wrong in ({"tls-server-name": "another.invalid"}, {"certificate-authority": None}):
        assert await both.agree(cluster=wrong) is None
        assert "certificate verify failed" in both.said
    trusting = {"certificate-authority": None, "insecure-skip-tls-verify": True}
    assert await both.name(cluster=trusting | {"server": f"{both.plane.url}/"}) == "admin"


async def test_a_plugin_is_found_beside_the_kubeconfig_and_told_the_same(both):
    user = both.plugin(
        {"token": both.plane.reader_token},
        args=["two words"],
        env=[{"name": "GREETING", "value": "hello"}, {"name": "EMPTY", "value": None}],
        provideClusterInfo=True,
    )
    extension = {"name": f"{EXEC}/exec", "extension": {"audience": "a", "tries": 3}}
    cluster = {"tls-server-name": "localhost", "extensions": [extension]}
    assert await both.name(user, cluster | {"disable-compression": True}) == READER
    lines = (both.folder / "asked").read_text().splitlines()
    theirs, ours = (json.loads(line.removesuffix(" hello two words")) for line in lines)
    assert ours == theirs and ours["spec"]["cluster"]["config"] == extension["extension"]


async def test_a_plugin_may_give_a_certificate_and_is_told_of_no_cluster_unasked(both):
    status = {"clientCertificateData": ALICE.pem, "clientKeyData": ALICE.key}
    user = both.plugin(status, "v1beta1", apiVersion=f"{EXEC}/v1beta1", interactiveMode=None)
    assert await both.name(user) == "alice"
    theirs, ours = map(json.loads, (both.folder / "asked").read_text().splitlines())
    assert ours == theirs and ours["spec"] == {"interactive": False}


async def test_a_plugin_is_not_run_for_a_user_with_credentials_of_its_own(both):
    user = both.plugin({"token": both.plane.token})
    assert await both.name(user | {"token": both.plane.reader_token}) == READER
    data = {"client-certificate-data": encoded(ALICE.pem), "client-key-data": encoded(ALICE.key)}
    assert await both.name(user | data) == "alice"
    assert not (both.folder / "asked").exists()


@pytest.mark.parametrize(
    ("status", "more", "said"),
    [
        ({"token": "t"}, {"interactiveMode": "Always"}, "needs a terminal"),
        ({"token": "t"}, {"version": "v1beta1"}, "it speaks"),
        ({"token": "t"}, {"command": "bin/other", "installHint": "ask\nops"}, "installed: ask ops"),
        ({}, {}, "neither a token nor a certificate"),
        ({"clientKeyData": "k"}, {}, "only one of"),
    ],
)
async def test_a_plugin_that_cannot_serve_is_explained(both, status, more, said):
    assert await both.agree(both.plugin(status, **more)) is None
    assert said in both.said


async def test_auth_providers(both):
    config = {"idp-issuer-url": both.plane.url, "client-id": "c"}
    config["id-token"] = both.plane.reader_token
    assert await both.name({"auth-provider": {"name": "oidc", "config": config}}) == READER
    assert await both.agree({"auth-provider": {"name": "gcp"}}) is None
    assert "gke-gcloud-auth-plugin" in both.said


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_gets_its_password_and_resolves_the_name(both, proxy, scheme):
    proxy.login = "me:s3cret@/"
    cluster = {
        "server": f"https://far.invalid:{both.plane.port}",
        "tls-server-name": "localhost",
        "proxy-url": f"{scheme}://me:s3cret%40%2F@{proxy.address}",
    }
    both.monkeypatch.setenv("NO_PROXY", "*")
    assert await both.name(cluster=cluster) == "admin"
    assert proxy.asked == ["far.invalid"] * 2
    assert await both.agree(cluster=cluster | {"tls-server-name": "another.invalid"}) is None
    assert "certificate verify failed" in both.said
    proxy.login = "me:another"
    assert await both.agree(cluster=cluster) is None
    assert "refused" in both.said and f"proxy {scheme}://{proxy.address}" in both.said
    assert "s3cret" not in both.said


async def test_a_proxy_may_speak_tls(both):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(both.plane.ca_file, both.plane.ca_file.with_suffix(".key"))
    async with serve_proxy(both.plane.port, tls) as proxy:
        assert await both.name(cluster={"proxy-url": f"https://{proxy.address}"}) == "admin"
    assert proxy.asked == ["127.0.0.1"] * 2


@pytest.mark.parametrize(
    ("scheme", "no_proxy", "tunnels"),
    [
        ("", "10.0.0.0/8,0.0.0.0:1", 2),
        ("socks5://", "", 2),
        ("http://", ".svc, 0.0.0.0/8", 0),
        ("http://", "0.0.0.0:{port}", 0),
    ],
)
async def test_the_environments_proxy(both, proxy, scheme, no_proxy, tunnels):
    both.monkeypatch.setenv("HTTPS_PROXY", scheme + proxy.address)
    both.monkeypatch.setenv("no_proxy", no_proxy.format(port=both.plane.port))
    cluster = {"server": f"https://{NOT_LOOPBACK}:{both.plane.port}"}
    assert await both.name(cluster=cluster | {"tls-server-name": "localhost"}) == "admin"
    assert await both.name() == "admin"
    assert proxy.asked == [NOT_LOOPBACK] * tunnels
