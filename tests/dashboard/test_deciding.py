"""Approving, vetoing and ordering a move in the browser, with the real rebalancer behind."""

import pytest
from playwright.async_api import expect

from roost.domain.settings import Approval
from tests.dashboard.pages import enter, on_split, polled, press, region, rows, settled, shows
from tests.support.manifests import node, pod, running
from tests.support.recording import HOME

pytestmark = pytest.mark.asyncio(loop_scope="module")
LONG = "ledger-" + "reconciliation-" * 12 + "x"
MARKUP = "<img src=x onerror=alert(1)>"


async def attended(hub, *names):
    astray = [running(name, "a", affinity=HOME, namespace="shop") for name in names]
    objects = node("a"), node("home"), astray, pod("bare", "a", namespace="shop")
    prod = await hub.join("prod", objects, approval=Approval.MANUAL)
    await hub.until_status("prod", lambda view: view.held.get("awaiting-approval") == len(names))
    return prod


def row_of(page, name):
    return rows(page, "Proposals").filter(has_text=f"shop/{name}-0")


@on_split
async def test_one_is_vetoed_and_approving_the_rest_takes_none_that_came_later(hub, visit):
    prod = await attended(hub, "web", "db", LONG)
    page = await visit("clusters/prod")
    await expect(rows(page, "Proposals")).to_have_count(3)
    await settled(page, "proposals")
    await page.set_viewport_size({"width": 390, "height": 800})
    await settled(page, "proposals-narrow")
    await page.set_viewport_size({"width": 1360, "height": 900})

    await press(row_of(page, "db"), "Veto")
    await page.get_by_label("For", exact=False).first.select_option("4h")
    await enter(page, "Reason", MARKUP)
    await polled(page, region(page, "Proposals"), "Approve these 2")
    await press(page, "Approve these 2")
    await expect(page.locator("dialog")).to_contain_text("2 workloads will have no Ready replica")
    await settled(page, "approve-dialog")
    await prod.put(running("late", "a", affinity=HOME, namespace="shop"))
    await polled(page, rows(page, "Proposals"), "shop/late-0")
    await enter(page, "Reason", "planned work")
    await prod.command(2)
    assert {command.pod for command in prod.moves} == {"web-0", f"{LONG}-0"}

    await page.get_by_label("Which proposals").select_option("vetoed")
    await row_of(page, "db").get_by_role("link").click()
    await shows(page, "vetoed", MARKUP, "Veto ends")
    await press(page, "Lift the veto")
    await enter(page, "Reason", "done")
    await polled(page, page.locator("main"), "has taken its place")


async def test_a_proposal_that_changes_under_the_dialog_is_refused_and_leads_on(
    hub, site, failures
):
    prod = await attended(hub, LONG)
    page = await site.visit("clusters/prod")
    await region(page, "Held pods").get_by_role("link", name="See the proposal").click()
    await shows(page, "it prefers", "Leaves no Ready replica")
    await settled(page, "proposal")
    await press(page, "Approve")
    await prod.put(
        node("home", cordoned=True), node("other", labels={"kubernetes.io/hostname": "home"})
    )
    await polled(page, page.locator("main"), "It has changed: it would now go to other")
    failures.append("status of 409")
    await enter(page, "Reason", "late")
    await expect(page.locator("dialog")).to_contain_text("The approval was refused")
    await press(page, "Close")
    assert prod.moves == []

    await page.locator(".notice", has_text="has taken its place").get_by_role("link").click()
    await shows(page, "to other")
    await page.set_viewport_size({"width": 390, "height": 800})
    await settled(page, "proposal-narrow")
    await press(page, "Approve")
    await enter(page, "Reason", "now")
    await prod.carry_out(await prod.command(), "other")
    await polled(page, page.locator("main"), "It has started")
    await page.get_by_role("link", name="Follow it").click()
    await shows(page, "Approved by", ": now")


async def test_a_move_is_ordered_and_followed_and_a_refusal_says_why(hub, visit):
    prod = await attended(hub, "web")
    page = await visit("clusters/prod")
    await press(page, "Move a pod")
    await settled(page, "move-dialog")
    await page.locator("dialog").get_by_label("Pod", exact=True).fill("shop/bare")
    await enter(page, "Reason", "tidy up")
    await polled(page, page.locator("main"), "Refused: it has no controller")
    await shows(page, "Run it under a Deployment")
    await settled(page, "order-refused")

    await page.goto(page.url.partition("#")[0] + "#/clusters/prod/pods/shop/web-0")
    await press(page, "Move it")
    await enter(page, "To node", "home")
    await prod.carry_out(await prod.command())
    await polled(page, page.locator("main"), "The move is landed")
    await shows(page, "leave its workload alone for 60m")
    await settled(page, "order")
