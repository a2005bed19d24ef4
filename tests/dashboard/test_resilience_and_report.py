"""The pages that suppose a loss, and that add up what roost did."""

import pytest
from playwright.async_api import expect

from roost.api import routes_what_if
from roost.api.tokens import Tokens
from tests.dashboard.pages import enter, press, region, rows, settled, shows
from tests.support.manifests import claim, mounts, node, pdb, running, volume
from tests.support.recording import HOME

pytestmark = pytest.mark.asyncio(loop_scope="module")

LONG = "<b>x" + "-long" * 44
PHONE = {"width": 390, "height": 800}
TEAM = "team-0123456789abcdef"


def zones():
    return (
        [node(name, 4, zone=f"zone-{name}") for name in "abc"],
        running("web", "aabc", cpu=None),
        running(LONG, "a" * 12, cpu="300m", namespace="shop"),
        running("big", "b", cpu="3", namespace="shop"),
        running("wide", "c", cpu="2", namespace="shop"),
        running("db", "a", "StatefulSet", namespace="shop", volumes=[mounts("data")]),
        volume("disk", "data", zone="zone-a", namespace="shop"),
        claim("data", "disk", namespace="shop"),
        pdb("db", min_available=1, namespace="shop"),
    )


async def test_each_zone_is_lost_in_turn_and_any_loss_can_be_asked(
    hub, site, failures, monkeypatch
):
    monkeypatch.setattr(routes_what_if, "PAGE_S", 0)
    await hub.join("prod", *zones())
    page = await site.visit("clusters/prod")
    await page.get_by_role("link", name="Resilience").click()
    values = rows(page, "Each value of topology.kubernetes.io/zone")
    await expect(values).to_contain_text(["zone-a", "zone-b", "zone-c"])
    await shows(page, "Without zone-a", "4 pods are stranded", "The volume disk needs", LONG)
    await expect(rows(page, "Budgets broken")).to_contain_text(["may stay broken"])
    await expect(rows(page, "Missing nodes")).to_contain_text(["1 node"])
    await enter(page, "Search stranded pods", "shop/db")
    await expect(rows(page, "Stranded pods")).to_contain_text(["no node helps"])
    await expect(rows(page, "Pods replaced")).to_have_count(10)
    await press(region(page, "Pods replaced"), "Show more")
    await expect(rows(page, "Pods replaced")).to_have_count(11)
    await settled(page, "resilience")
    await page.set_viewport_size(PHONE)
    await settled(page, "resilience-narrow")

    await page.get_by_role("link", name="zone-b").click()
    await expect(rows(page, "Workloads down")).to_contain_text(["shop/Deployment/big"])
    await page.get_by_label("Add nodes").fill("1:c")
    await enter(page, "Lose these", "b")
    await shows(page, "Without 1 node (b) and with 1 new node", "1 workload goes down.")
    failures.append("400")
    await enter(page, "Lose these", "nobody")
    await shows(page, "there is no node named 'nobody'")
    await expect(region(page, "Workloads down")).to_have_count(0)
    await page.go_back()
    await page.go_back()
    await shows(page, "Without zone-b")


async def test_a_team_sees_how_its_own_pods_fare(hub, site, tmp_path, failures):
    failures.append("401")
    await hub.join("prod", *zones())
    file = tmp_path / "tokens.yaml"
    file.write_text(f"tokens: [{{name: t, token: {TEAM}, role: viewer, namespaces: [default]}}]")
    page = await site.visit("clusters/prod/resilience", Tokens(file))
    await enter(page, "Token", TEAM)
    await shows(page, "Only your namespaces", "default/web-")
    await expect(page.locator("main")).not_to_contain_text("shop")


async def test_the_report_adds_up_narrows_and_is_saved(hub, site):
    apps = running(LONG, "a", affinity=HOME, namespace="shop"), running("web", "aa", affinity=HOME)
    prod = await hub.join("prod", node("a"), node("home"), apps, pdb("web", allowed=0))
    await prod.carry_out(await prod.command())
    await hub.until_status("prod", lambda view: view.moving == 0)
    page = await site.visit()
    await page.get_by_role("link", name="Report").click()
    await shows(page, "1 move: 1 landed.", "The budget must allow one disruption")
    await expect(rows(page, "By cluster")).to_have_count(3)
    await expect(rows(page, "Downtime")).to_contain_text([LONG])
    await settled(page, "report")
    await page.set_viewport_size(PHONE)
    await settled(page, "report-narrow")

    await page.get_by_placeholder("All namespaces").fill("default")
    await page.keyboard.press("Enter")
    await shows(page, "No move. 2 pods held")
    async with page.expect_download() as saved:
        await press(page, "Save as HTML")
    file = await saved.value
    assert file.suggested_filename.startswith("roost-report-")
    assert "Only the pods of default" in (await file.path()).read_text()
