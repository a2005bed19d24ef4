"""Approval and `roost move` on the real control plane, through the command line."""

import json
import os
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed

HOME = m.prefers(m.HOSTNAME, "home")


@pytest.fixture
def roost():
    with deployed() as started:
        yield started


@pytest.fixture
def slack():
    """Its `url`, and the `texts` that were posted to it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.texts.append(json.loads(body)["text"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.texts = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def attempt(roost, *arguments):
    return subprocess.run([*roost.roost, *arguments], capture_output=True, text=True)


def test_only_what_is_approved_or_ordered_moves_and_a_veto_outlasts_a_kill(
    cluster, roost, slack, monkeypatch
):
    def waiting(count):
        done = attempt(roost, "proposals", roost.storage, "-o", "json")
        listed = json.loads(done.stdout or "{}").get("proposals", [])
        return len(listed) == count and {each["moves"][0]["pod"]: each["id"] for each in listed}

    cluster.add(m.node("a"), m.node("b"), m.node("home"))
    cluster.add(*(m.running(name, "a", affinity=HOME) for name in ("web", "api", "db")))
    process = roost.start_run(cluster, *EAGER, "--approval=manual", f"--slack-url={slack.url}")
    ids = roost.wait(lambda: waiting(3), "three proposals")
    link = f"{roost.urls[process]}/#/clusters/default/proposals/{ids['db-0']}"
    roost.wait(lambda: any(text.endswith(link) for text in slack.texts), "the link")
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    roost.command("veto", ids["db-0"], "--for=2h", "--by=bob", roost.storage)
    assert cluster.audit.eviction_calls() == []

    roost.start_run(cluster, *EAGER, "--approval=manual")
    approved = roost.json("approve", "--all", "--by=ann", roost.storage)["proposals"]
    assert {each["id"] for each in approved} == {ids["web-0"], ids["api-0"]}
    landed = {(move["id"], move["decided_by"]) for move in roost.wait_landed(2)}
    assert landed == {(each["id"], "ann") for each in approved}
    assert "bob vetoed proposal" in roost.command("why", "default/db-0", roost.storage)

    refused = attempt(roost, "move", "default/db-0", "--to=b", roost.storage)
    assert refused.returncode == 1 and "would pass over b" in refused.stderr
    # As in the chart's pods: the variable alone hands the order over, with no --apply.
    monkeypatch.setenv("ROOST_DATABASE", f"sqlite:///{roost.storage.partition('=')[2]}/roost.db")
    moved = roost.json("move", "default/db-0", "--by=cy")["move"]
    assert (moved["state"], moved["landed_on"], moved["decided_by"]) == ("landed", "home", "cy")
    assert len(cluster.audit.eviction_calls()) == 3
    roost.command("replay", "--verify", roost.storage)
