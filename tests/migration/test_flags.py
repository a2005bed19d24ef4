"""descheduler's flags mean here what they mean there, and a wrong one stops the start."""

import json
import ssl
import sys
import tempfile
import time

import aiohttp
import pytest

from roost import __version__
from roost.cli.descheduler import main
from roost.cli.descheduler.flags import Election, Own, Run, Serving
from roost.cli.descheduler.wiring import service_for
from roost.compat.https import serve_https
from roost.compat.service import Service
from roost.domain.errors import InputError
from roost.executor.certificate import Identity, renewed
from roost.runtime.health import Readiness
from roost.sandbox.processes import LOOPBACK, free_port
from tests.support.policies import document


@pytest.fixture
def invoke(monkeypatch, tmp_path):
    """Gives the exit status and the flags of the service, which is checked but not run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setattr("roost.cli.descheduler.configure_logging", lambda *_: None)
    (tmp_path / "policy.json").write_text(json.dumps(document({"RemoveDuplicates": {}})))
    started = []

    def checked(run, *others):
        service = service_for(run, *others)
        started.append(run)
        return service

    async def idle(_):
        pass

    monkeypatch.setattr("roost.cli.descheduler.wiring.service_for", checked)
    monkeypatch.setattr(Service, "run", idle)

    def run(line, base="--policy-config-file policy.json --kubeconfig=config"):
        monkeypatch.setattr(sys, "argv", ["descheduler", *base.split(), *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, started.pop() if started else None

    return run


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("", "apply", True),
        ("--dry-run", "apply", False),
        ("--dry_run", "apply", False),
        ("--dry-run=true", "apply", False),
        ("--dry-run=1", "apply", False),
        ("--dry-run=false", "apply", True),
        ("--enable-http2 --dry-run", "apply", False),
        ("--client-connection-qps 50 --otel-sample-rate=0.5 --dry-run", "apply", False),
        ("-v=3", "verbosity", 3),
        ("-v 3", "verbosity", 3),
        ("--v 3", "verbosity", 3),
        ("--v=4", "log_level", "debug"),
        ("--descheduling-interval 1h30m", "interval_s", 5400),
        ("--descheduling-interval=0s", "interval_s", 0),
        ("--descheduling-interval=5m --leader-elect", "interval_s", 300),
        ("--client-connection-kubeconfig=a_b", "kubeconfig", "a_b"),
        ("--feature-gates=EvictionsInBackground=true", "background_evictions", True),
        ("--feature-gates AllAlpha=t,EvictionsInBackground=f", "background_evictions", False),
    ],
)
def test_go_spellings(invoke, line, field, value):
    status, run = invoke(line)
    assert (status, getattr(run, field)) == (0, value)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("--dry-run=yes", "--dry-run"),
        ("--dry-run=", "--dry-run"),
        ("--dry-run false", "--dry-run=false"),
        ("--dryrun", "dryrun"),
        ("--vmodule --dry-run", "--vmodule needs a value"),
        ("--descheduling-interval=5", "--descheduling-interval"),
        ("--leader-elect", "needs an interval"),
        ("--descheduling-interval=5m --leader-elect --leader-elect-retry-period=9m", "order"),
        ("--feature-gates=Nonsense=true", "Nonsense"),
        ("--max-run=0", "--max-run"),
        ("--policy-config-file=absent.yaml", "absent.yaml"),
        ("--policy-config-file=", "no policy"),
    ],
)
def test_a_wrong_flag_is_named_and_nothing_starts(invoke, capsys, line, named):
    assert invoke(line) == (2, None)
    assert named in capsys.readouterr().err


def test_it_never_evicts_from_whichever_cluster_the_shell_points_at(invoke, monkeypatch, capsys):
    monkeypatch.setenv("KUBECONFIG", "config")
    assert invoke("--policy-config-file=policy.json", base="") == (2, None)
    assert "--kubeconfig" in capsys.readouterr().err


def test_version(invoke, capsys):
    assert invoke("version", base="") == (0, None)
    assert capsys.readouterr().out == f"roost {__version__}\n"


def test_limits_count_over_the_interval_or_else_over_the_whole_run():
    assert Own().settings(Run(descheduling_interval="5m")).cycle_s == 300
    assert Own(max_run="2h").settings(Run()).cycle_s == 7200


def _https(folder, port, **flags):
    policy = folder / "policy.json"
    policy.write_text(json.dumps(document({"RemoveDuplicates": {}})))
    run = Run(policy_config_file=str(policy), kubeconfig="config")
    return service_for(run, Election(), Serving(LOOPBACK, port, **flags), Own()).https


async def _status(port, path, trust=False):
    url = f"https://{LOOPBACK}:{port}{path}"
    async with aiohttp.ClientSession() as session, session.get(url, ssl=trust) as answer:
        return answer.status


async def test_https_needs_no_writable_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    port = free_port()
    async with serve_https(_https(tmp_path, port, disable_metrics="true"), Readiness()):
        assert [await _status(port, path) for path in ("/healthz", "/metrics")] == [200, 404]


async def test_a_given_certificate_is_served_and_a_missing_one_is_named(tmp_path):
    certificate, key, port = tmp_path / "tls.crt", tmp_path / "tls.key", free_port()
    serving = _https(tmp_path, port, tls_cert_file=str(certificate), tls_private_key_file=str(key))
    with pytest.raises(InputError, match="--tls-cert-file"):
        async with serve_https(serving, Readiness()):
            pass
    identity = renewed(Identity(), LOOPBACK, time.time())
    certificate.write_bytes(identity.certificate)
    key.write_bytes(identity.key)
    trust = ssl.create_default_context(cafile=certificate)
    async with serve_https(serving, Readiness()):
        assert await _status(port, "/metrics", trust) == 200
