"""Lists stay readable with the longest names, and keep the reader's place."""

import pytest
from playwright.async_api import expect

from tests.dashboard.pages import (
    OUT_OF_VIEW,
    enter,
    next_poll,
    polled,
    region,
    rows,
    settled,
    shows,
)
from tests.support.manifests import HOSTNAME, node, pod, prefers, running
from tests.support.recording import HOME

pytestmark = pytest.mark.asyncio(loop_scope="module")

NAMESPACE, FROM, TO = "n" * 63, "f" * 253, "t" * 63
TALLEST_ROW = {1920: 140, 1024: 330, 390: 380}
HEIGHTS = "(rows) => rows.map((row) => row.offsetHeight)"


async def test_long_names_leave_state_reason_and_detail_in_view(hub, visit):
    wish = {"affinity": prefers(HOSTNAME, TO), "namespace": NAMESPACE}
    moving = running("w" * 240, [FROM], **wish), running("web", ["a"], **wish)
    held = pod("p" * 253, FROM, **wish), pod("bare", "a", **wish)
    await hub.join("prod", node("a"), node(FROM), node(TO), moving, held)
    page = await visit("clusters/prod")
    await polled(page, rows(page, "Recent moves").nth(1), "planned")
    await expect(rows(page, "Held pods")).to_have_count(2)
    for width, tallest in TALLEST_ROW.items():
        await page.set_viewport_size({"width": width, "height": 900})
        await settled(page, f"long-{width}")
        assert await page.evaluate(OUT_OF_VIEW) == [], width
        for name, state in ("Recent moves", "planned"), ("Held pods", "no-controller"):
            assert max(await rows(page, name).evaluate_all(HEIGHTS)) <= tallest, (width, name)
            for row in await rows(page, name).all():
                await row.scroll_into_view_if_needed()
                await expect(row.get_by_text(state, exact=True)).to_be_in_viewport(ratio=0.98)
                await expect(row.get_by_text("it prefers")).to_be_in_viewport(ratio=0.98)
    assert await page.locator(f'td[title="{NAMESPACE}/{"p" * 253}"]').count() == 1
    for name in "Recent moves", "Held pods":
        await rows(page, name).filter(has_text=FROM).get_by_role("link").first.click()
        await expect(region(page, name)).to_have_count(0)
        await settled(page, f"long-{name.split()[-1]}")
        assert await page.evaluate(OUT_OF_VIEW) == [], name
        await page.go_back()


async def test_back_keeps_search_filter_and_page_and_the_focus_is_never_lost(hub, visit):
    bare = [pod(f"bare-{n:02}", "a", affinity=HOME) for n in range(45)]
    others = pod("other", "b", affinity=HOME), running("web", "b", affinity=HOME)
    await hub.join("prod", node("a"), node("b"), node("home"), bare, others)
    page = await visit()
    await page.get_by_label("Search clusters").fill("PRO")
    await expect(rows(page, "Clusters")).to_have_count(1)
    await page.get_by_role("link", name="prod").press("Enter")
    panel, held = region(page, "Held pods"), rows(page, "Held pods")
    await polled(page, rows(page, "Recent moves"), "planned")
    await page.get_by_label("State").select_option("missed")
    await page.get_by_label("Search held pods").fill("BARE-")
    await panel.get_by_role("button", name="no-controller 45").press("Enter")
    await expect(panel.locator('[aria-pressed="true"]')).to_have_text("no-controller 45")
    await expect(panel.locator('[aria-pressed="true"]')).to_be_focused()

    onward = panel.get_by_role("button", name="Next")
    for first in "bare-20", "bare-40":
        await onward.press("Enter")
        await expect(held.first).to_contain_text(first)
        await expect(onward).to_be_focused()
    await expect(onward).to_be_disabled()

    link = panel.get_by_role("link", name="default/bare-42")
    await link.press("Enter")
    await shows(page, "bare-42 is held on a")
    await page.go_back()
    await expect(link).to_be_focused()
    for _ in range(2):
        await expect(held).to_have_count(5)
        await expect(panel).to_contain_text("Page 3")
        await expect(page.get_by_label("Search held pods")).to_have_value("BARE-")
        await expect(page.get_by_label("State")).to_have_value("missed")
        await expect(panel.locator('[aria-pressed="true"]')).to_have_text("no-controller 45")
        await page.reload()
    await panel.get_by_role("button", name="Previous").press("Enter")
    await expect(held.first).to_contain_text("bare-20")

    await page.get_by_label("Find a node").fill("HOM")
    await expect(page.locator("rect.node:not(.unmatched) title")).to_contain_text(["home"])
    await expect(page.locator("rect.node.unmatched")).to_have_count(2)
    await enter(page, "Find a node", "b")
    await expect(panel).to_contain_text("Nothing matches")
    await page.get_by_role("button", name="Show all").press("Enter")
    await expect(held.first).to_contain_text("bare-00")
    await expect(page.locator(":focus")).to_contain_text("of all nodes")

    for action in "Pause", "Resume":
        await page.get_by_role("button", name=action).press("Enter")
        await enter(page, "Reason", "by keyboard")
        await hub.until_status("prod", lambda v, a=action: bool(v.paused) == (a == "Pause"))
        await next_poll(page)
        await expect(page.get_by_role("button", name="Resume")).to_have_count(
            int(action == "Pause")
        )
        await expect(page.get_by_role("button", name="Pause")).to_be_focused()

    await page.go_back()
    await expect(page.get_by_label("Search clusters")).to_have_value("PRO")
    await expect(rows(page, "Clusters")).to_have_count(1)
