"""One walk over a fleet on Postgres and Kafka, behind a proxy that ends TLS."""

import pytest
from playwright.async_api import expect

from tests.dashboard.pages import enter, on_split, polled, press, region, rows, shows
from tests.support.manifests import node, running
from tests.support.recording import HOME

pytestmark = pytest.mark.asyncio(loop_scope="module")


@on_split
async def test_a_fleet_is_run_through_a_proxy_and_an_outage(hub, site):
    web = running("web", "aa", affinity=HOME, namespace="shop")
    prod = await hub.join("prod", node("a"), node("home"), web)
    page = await site.visit(prefix="roost/")
    await expect(rows(page, "Clusters")).to_have_count(3)
    await page.get_by_role("link", name="prod").click()
    moves = rows(page, "Recent moves")
    await expect(moves).to_contain_text(["planned"])
    await expect(region(page, "Recent moves").get_by_text("live")).to_be_visible()
    await prod.carry_out(await prod.command())
    # Sooner than the list's own timer, so only the stream can have brought it.
    await expect(moves).to_contain_text(["planned", "landed"], timeout=20_000)

    async with site.database_outage():
        await polled(page, page.locator("main"), "Not updated since")
    await prod.carry_out(await prod.command(2))
    await polled(page, moves.first, "landed")
    await press(page, "Pause")
    await enter(page, "Reason", "through the proxy")
    await hub.until_status("prod", lambda view: view.paused)
    await moves.first.get_by_role("link").click()
    await shows(page, "as predicted")
