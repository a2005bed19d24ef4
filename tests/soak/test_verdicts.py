"""A dry run on a real, mixed cluster: its page's counts are the plan's, also across a restart."""

import os
import signal
import time
from collections import Counter
from datetime import UTC, datetime

import httpx
import pytest

from benchmarks.production_like import Outage, generate
from benchmarks.upheavals import Estate
from tests.support.deployed import deployed

pytestmark = pytest.mark.server
OPTIONS = "--policy=recommended", "--settle=0"


def verdicts(plan):
    moves = {(m["namespace"], m["pod"]): ("dry-run", m["to"]) for m in reversed(plan["moves"])}
    return moves | {(h["namespace"], h["pod"]): (h["reason"], None) for h in plan["held"]}


def test_the_views_of_a_real_dry_run_agree_and_outlast_a_restart():
    with Estate(generate(15, after=Outage.ZONE)) as estate, deployed() as roost:
        live = f"--kubeconfig={estate.kubeconfig}"
        roost.wait_ready(process := roost.start_run(estate, OPTIONS[0]))
        url = f"{roost.urls[process]}/api/v1/clusters/default"

        def listed():
            answer = httpx.get(f"{url}/held?limit=1000", timeout=60, trust_env=False).json()
            return answer.get("current") and answer["complete"] and not answer["stale"] and answer

        answer = roost.wait(listed, "a complete count")
        held = {(h["namespace"], h["pod"]): (h["reason"], h["to"]) for h in answer["held"]}
        assert answer["would_move"]["dry-run"] > 10 and len(answer["by_reason"]) > 2
        assert verdicts(roost.json("plan", live, *OPTIONS)) == held
        with_journal = roost.json("plan", live, roost.storage)
        assert verdicts(with_journal) == held and all(m["hold"] for m in with_journal["moves"])
        noted = httpx.get(url, trust_env=False).json()["held"]
        print("counted", answer["by_reason"], "spared", answer["spared"], "noted", noted)
        assert noted["dry-run"] <= Counter(reason for reason, _ in held.values())["dry-run"]

        deciding = datetime.now(UTC).isoformat()
        time.sleep(12)  # Heartbeats follow that moment, and no entry need do.
        os.kill(process.pid, signal.SIGTERM)
        assert process.wait() == 0
        roost.wait_ready(again := roost.start_run(estate))
        url = f"{roost.urls[again]}/api/v1/clusters/default"
        roost.wait(listed, "the second start to decide")
        then = roost.json("plan", roost.storage, f"--at={deciding}")
        assert (verdicts(then), then["stale"]) == (held, None)
