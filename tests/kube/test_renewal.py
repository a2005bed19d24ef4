"""Plugins and OIDC over time, and what a person sees of them."""

import json
import os
import pty
import subprocess
import sys
import time
from base64 import urlsafe_b64encode
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import yaml
from aiohttp import web

from roost.domain.errors import InputError, UnavailableError
from roost.kube import client as client_module
from roost.kube.access import exec_plugin
from roost.kube.client import connect
from roost.kube.credentials import load_credentials
from tests.kube.fake_api import write_kubeconfig
from tests.support.authorities import issue

NOWHERE = "https://127.0.0.1:1"


def shell(script, **more):
    run = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}
    return {"exec": run | more}


def printing(folder, status):
    (folder / "answer").write_text(json.dumps({"status": status}))
    return shell(f"cat {folder}/answer")


def stamp(after_s):
    return datetime.fromtimestamp(time.time() + after_s, UTC).isoformat()


@pytest.mark.parametrize(
    ("stated_s", "valid_s", "renewed_after_s"),
    [(3600, 86400, 3540), (None, 3600, 3540), (86400, 3600, 3540)],
)
async def test_a_plugins_certificate_is_renewed_before_either_end(
    tmp_path, stated_s, valid_s, renewed_after_s
):
    alice = issue("alice", lasts_s=valid_s)
    status = {"clientCertificateData": alice.pem, "clientKeyData": alice.key}
    status["expirationTimestamp"] = stated_s and stamp(stated_s)
    path = write_kubeconfig(tmp_path / "config", NOWHERE, printing(tmp_path, status))
    found = await load_credentials(path, None)
    assert found.fresh_until - time.monotonic() == pytest.approx(renewed_after_s, abs=50)


@pytest.mark.parametrize("piped", [False, True])
async def test_a_plugin_runs_again_when_its_answer_ends_and_no_sooner(
    api, tmp_path, monkeypatch, piped
):
    user = printing(tmp_path, {"token": "first", "expirationTimestamp": stamp(3600)})
    path = write_kubeconfig(api.kubeconfig, api.url, user)
    reading, writing = os.pipe()
    os.write(writing, path.read_bytes())
    os.close(writing)
    async with connect(f"/dev/fd/{reading}" if piped else path) as client:
        os.close(reading)
        printing(tmp_path, {"token": "second"})
        for later_s in (3000, 3590):
            clock = SimpleNamespace(monotonic=lambda later_s=later_s: time.monotonic() + later_s)
            monkeypatch.setattr(client_module, "time", clock)
            await client.request("GET", "/version")
            api.token = "second"
    sent = [request.headers["Authorization"] for request in api.requests]
    assert sent == ["Bearer first", "Bearer second"]


async def test_a_plugin_that_hangs_or_floods_is_given_up(tmp_path, monkeypatch):
    path = write_kubeconfig(tmp_path / "config", NOWHERE, shell("exec head -c 2000000 /dev/zero"))
    with pytest.raises(UnavailableError, match="more than 1 MiB"):
        await load_credentials(path, None)
    monkeypatch.setattr(exec_plugin, "UNATTENDED_TIMEOUT_S", 0)
    with pytest.raises(UnavailableError, match="no answer in 0 s"):
        await load_credentials(write_kubeconfig(path, NOWHERE, shell("exec sleep 600")), None)


async def test_a_plugins_words_reach_stderr_and_its_output_reaches_no_message(tmp_path, capfd):
    user = shell("echo enter the code ABCD >&2; echo '{s3cret'")
    with pytest.raises(UnavailableError, match="printed no ExecCredential") as caught:
        await load_credentials(write_kubeconfig(tmp_path / "config", NOWHERE, user), None)
    assert "enter the code ABCD" in capfd.readouterr().err
    assert "s3cret" not in str(caught.value)


def test_on_a_terminal_a_plugin_asks_and_is_answered(tmp_path):
    script = 'printf "Code: " >&2; read code; echo "got $code $KUBERNETES_EXEC_INFO" >&2; exit 3'
    path = write_kubeconfig(tmp_path / "config", NOWHERE, shell(script, interactiveMode="Always"))
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "roost", "plan", f"--kubeconfig={path}"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        while b"Code: " not in shown:
            shown += os.read(ours, 4096)
        # A spinner hides the cursor for as long as it redraws the line.
        assert shown.count(b"\x1b[?25l") == shown.count(b"\x1b[?25h")
        os.write(ours, b"1234\n")
        while b"exit status 3" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert b"got 1234" in shown and b'"interactive":true' in shown and process.returncode == 1


def id_token(after_s):
    claims = urlsafe_b64encode(json.dumps({"exp": time.time() + after_s}).encode())
    return f"header.{claims.decode().rstrip('=')}.signature"


@pytest.fixture
def issuer(api):
    """It takes a client's secret only in the form, and each refresh token only once."""
    api.token = id_token(3600)
    discovery = {"token_endpoint": f"{api.url}/token"}
    api.answers["/.well-known/openid-configuration"] = lambda _: web.json_response(discovery)
    answers = [web.json_response({"id_token": api.token, "refresh_token": "next"})]
    api.answers["/token"] = lambda request: (
        answers.pop() if answers and "Authorization" not in request.headers else None
    )
    config = {"idp-issuer-url": api.url, "client-id": "c", "client-secret": "s"}
    config |= {"id-token": id_token(-1), "refresh-token": "c"}
    write_kubeconfig(api.kubeconfig, api.url, {"auth-provider": {"name": "oidc", "config": config}})
    api.kubeconfig.write_text(f"# mine\n{yaml.safe_dump(json.loads(api.kubeconfig.read_text()))}")
    api.kubeconfig.chmod(0o640)
    return api


async def test_renewed_oidc_tokens_are_left_for_kubectl(issuer):
    expected = yaml.safe_load(issuer.kubeconfig.read_text())
    config = expected["users"][0]["user"]["auth-provider"]["config"]
    config |= {"id-token": issuer.token, "refresh-token": "next"}
    async with connect(issuer.kubeconfig) as client:
        assert await client.cluster_uid() == "uid-1"
    text = issuer.kubeconfig.read_text()
    assert text.startswith("# mine") and yaml.safe_load(text) == expected
    assert issuer.kubeconfig.stat().st_mode & 0o777 == 0o640
    assert list(issuer.kubeconfig.parent.iterdir()) == [issuer.kubeconfig]


async def test_oidc_tokens_that_cannot_be_saved_are_remembered(issuer):
    lock = issuer.kubeconfig.with_suffix(".lock")
    lock.touch()
    before = issuer.kubeconfig.read_text()
    for _ in range(2):
        found = await load_credentials(issuer.kubeconfig, None)
        assert found.authorization == f"Bearer {issuer.token}"
    assert issuer.kubeconfig.read_text() == before and lock.exists()


async def test_an_issuers_refusal_is_explained(issuer):
    del issuer.answers["/token"]
    with pytest.raises(UnavailableError, match=r"cannot be renewed \(the issuer answered 401\)"):
        await load_credentials(issuer.kubeconfig, None)


async def test_no_token_crosses_a_network_in_the_clear(tmp_path):
    path = write_kubeconfig(tmp_path / "config", "http://api.cluster.invalid")
    assert (await load_credentials(path, None)).authorization is None


@pytest.mark.parametrize("key", ["certificate-authority", "client-certificate"])
@pytest.mark.parametrize(("suffix", "value"), [("", "empty.pem"), ("-data", "***")])
async def test_an_empty_certificate_is_not_taken_for_none(tmp_path, key, suffix, value):
    """Without its authority a cluster would be trusted on the word of any public one."""
    (tmp_path / "empty.pem").touch()
    path = write_kubeconfig(tmp_path / "config", NOWHERE)
    config = json.loads(path.read_text())
    kind = "user" if key.startswith("client") else "cluster"
    config[f"{kind}s"][0][kind][key + suffix] = value
    path.write_text(json.dumps(config))
    with pytest.raises(InputError, match=f"{key}{suffix} (names is empty|is not base64)"):
        await load_credentials(path, None)
