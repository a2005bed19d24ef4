"""The pages show the API's verdicts, and lead from a name to its pod and its move."""

import math
import re

import pytest
from playwright.async_api import expect

from roost.api import counts
from roost.domain.durations import Rate
from roost.planning.search import rounds
from roost.store import status
from tests.dashboard.fleets import Cluster
from tests.dashboard.pages import enter, polled, region, rows, settled, shows
from tests.support.manifests import node, pod, running
from tests.support.recording import HOME
from tests.verdicts.modes import record

pytestmark = pytest.mark.asyncio(loop_scope="module")
BOX = "Pod or workload to explain"
THIRTEEN = node("a", 16), node("home", 10), running("web", "a" * 13, cpu="1", affinity=HOME)


async def answer(page, path):
    return await page.evaluate("async (path) => (await fetch(`api/v1/${path}`)).json()", path)


async def test_a_dry_run_says_how_many_would_move_and_why_the_rest_would_not(hub, visit):
    await hub.join("prod", THIRTEEN, apply=False)
    page = await visit("clusters/prod")
    held = region(page, "Held pods")
    await polled(
        page,
        held,
        "10 pods would move, held for now by: 10 dry-run. 3 pods would not move: 3 no-room",
    )
    await expect(page.locator("text.name")).to_have_text(["a", "home"])
    await settled(page, "verdicts-dry-run")
    await held.get_by_role("link", name="default/web-0").click()
    await shows(page, "is held on a (dry-run)", "It would go to home", "Run roost with --apply")
    await settled(page, "verdicts-dry-run-pod")


async def test_a_count_that_is_not_complete_says_so(database, visit, monkeypatch):
    monkeypatch.setattr(rounds, "ROUND_EFFORT", 24)
    monkeypatch.setattr(counts, "_AT_ONCE", 0)
    await Cluster.start(database, THIRTEEN, apply=False)
    page = await visit("clusters/prod")
    await shows(page, "The count is not complete yet", "At least 3 pods would move")
    await settled(page, "verdicts-incomplete")
    monkeypatch.setattr(counts, "_AT_ONCE", 1)
    await polled(page, region(page, "Held pods"), "10 pods would move")


async def test_the_pages_show_the_apis_verdict_in_each_mode(database, visit, monkeypatch):
    monkeypatch.setattr(status, "FRESH_S", math.inf)
    monkeypatch.setattr(counts, "PATIENCE_S", None)
    page = await visit()
    modes = {"paused_at_the_hub": "paused", "spent_rate": "rate", "back_off": None}
    for mode, reason in (
        modes | {"awaiting_approval": "awaiting-approval", "stale": "stale"}
    ).items():
        name = (await record(database, mode, 0)).owner.cluster
        await page.goto(f"/#/clusters/{name}")
        held = (await answer(page, f"clusters/{name}/held?limit=20"))["held"]
        listed = rows(page, "Held pods")
        await expect(listed).to_contain_text([hold["detail"] for hold in held])
        await expect(listed.locator(".badge:first-child")).to_have_text([h["reason"] for h in held])
        hold = next(
            h for h in held if h["reason"] == reason or h["blocker"]["cause"] == "backing-off"
        )
        path = f"{hold['namespace']}/{hold['pod']}"
        await listed.get_by_role("link", name=path, exact=True).click()
        told = await answer(page, f"clusters/{name}/explanations/{path}")
        advice = (line.replace("`", "") for line in told["advice"])
        await shows(page, told["verdict"], *advice, f"({hold['reason']})")
        await settled(page, f"verdicts-{mode}")
    since = told["as_of"][:19].replace("T", " ")
    await shows(page, f"Nothing moves, and this is the cluster as of {since} UTC")


async def test_a_name_leads_to_its_pod_and_a_moved_pod_to_its_move(hub, visit, failures):
    failures.append("status of 404")
    web = running("web", "aa", affinity=HOME, namespace="shop")
    others = running("web", "b", "Job", namespace="shop"), running("checkout", "b")
    others[0][-1]["metadata"] |= {"name": "web-job", "uid": "web-job"}
    nodes = node("a"), node("b"), node("home", 4)
    prod = await hub.join("prod", nodes, web, others, rate=Rate(1, 3600))
    command = await prod.command()
    await prod.put(pod("squatter", "home", cpu="4"))
    await prod.carry_out(command, "b")
    await hub.until_states("missed")

    page = await visit("clusters/prod")
    await enter(page, BOX, "shop/Job/web")
    await expect(page.locator("h1")).to_have_text("shop/web-job")
    await enter(page, BOX, "heck")
    await expect(page.locator("h1")).to_have_text("default/checkout-0")
    await enter(page, BOX, "we")
    await expect(rows(page, "Pods and workloads")).to_contain_text(["Deployment", "Job"])
    await settled(page, "verdicts-find")
    await enter(page, BOX, "nothing")
    await shows(page, "No pod or workload has such a name")

    await enter(page, BOX, command.pod)
    await shows(page, "roost evicted this pod from a")
    await settled(page, "verdicts-gone")
    await page.get_by_role("link", name="See its move").click()
    landing = region(page, "Landing")
    await expect(landing).to_contain_text("By then home could not take it: Insufficient cpu")
    await expect(landing.locator("tbody tr")).to_contain_text(["default/squatter on home"])
    await settled(page, "verdicts-missed")
    await landing.get_by_role("link", name=f"{command.pod}-new").click()
    await expect(rows(page, "Moves of this pod")).to_contain_text(["missed"])


@pytest.mark.parametrize("size", [24, 600])
async def test_the_map_names_every_node_or_else_those_of_the_listed_pods(database, visit, size):
    names = [f"gke-production-europe-west1-general-pool-{n * 7919:08x}-k{n}" for n in range(size)]
    nodes = [node(name, zone=f"z{n % 3}") for n, name in enumerate(names)]
    web = running("web", names[3:5], affinity=HOME)
    await Cluster.start(database, nodes, node("home", zone="z0"), web, apply=False)
    page = await visit("clusters/prod")
    labels = page.locator("text.name")
    await expect(labels).to_have_count(size + 1 if size < 100 else 2)
    await page.locator(f'text[data-name="{names[3]}"]', has_text="00005ccd-k3").click()
    await expect(page.locator(".caption")).to_have_text(f"{names[3]}: 1 pod, 1 held")
    await settled(page, f"verdicts-map-{size}")
    await page.set_viewport_size({"width": 390, "height": 800})
    await expect(page.locator("svg:has(.node)")).to_have_attribute("width", re.compile(r"^3\d\d$"))
    await settled(page, f"verdicts-map-{size}-narrow")
