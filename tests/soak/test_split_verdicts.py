"""Holds of the pace and the mode, and a past moment, with the real rebalancer on Kafka."""

import asyncio
import json
import sys
from datetime import UTC, datetime

import pytest

from roost.domain.durations import Rate
from roost.store import status
from tests.dashboard.conftest import _servers, browser, database, failures, hub, site, split  # noqa: F401
from tests.dashboard.pages import enter, on_split, polled, press, rows, shows
from tests.support.manifests import node, running
from tests.support.recording import HOME

pytestmark = pytest.mark.asyncio(loop_scope="module")


@on_split
async def test_a_held_pod_is_never_said_to_move(hub, site, postgres_url, monkeypatch):  # noqa: F811
    web = running("web", "aa", affinity=HOME)
    prod = await hub.join("prod", node("a"), node("home"), web, rate=Rate(1, 3600))
    await prod.carry_out(await prod.command())
    await hub.until_states("landed")
    deciding = datetime.now(UTC).isoformat()
    page = await site.visit("clusters/prod")

    async def explained(reason):
        await polled(page, rows(page, "Held pods"), reason)
        await rows(page, "Held pods").get_by_role("link").click()
        await shows(page, f"default/web-1 is held on a ({reason})")
        await page.go_back()

    await explained("rate")
    await hub.stop()
    with monkeypatch.context() as patch:
        patch.setattr(status, "FRESH_S", 0)
        await explained("stale")
    await hub.start()
    await press(page, "Pause")
    await enter(page, "Reason", "upgrade")
    await explained("paused")

    command = ["plan", f"--database={postgres_url}", "--cluster=prod", f"--at={deciding}", "-ojson"]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "roost", *command, stdout=asyncio.subprocess.PIPE
    )
    [move] = json.loads((await process.communicate())[0])["moves"]
    assert (move["pod"], move["hold"]["reason"]) == ("web-1", "rate")
