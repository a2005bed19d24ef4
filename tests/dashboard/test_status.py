"""A cluster's condition, its pauses, its settings and its chart, as the pages show them."""

import asyncio
import re
import time

import pytest
from msgspec.structs import replace
from playwright.async_api import expect

from roost.domain.durations import Rate
from roost.domain.events import ExecutorStatus, WatcherStatus
from roost.domain.pauses import Pause
from roost.domain.provenance import Provenance
from roost.rebalancer.reporting import status_of
from roost.store.ownership import Ownership
from roost.store.reports import Mode, Status
from roost.store.requests import Action, submit
from tests.dashboard.fleets import report
from tests.dashboard.pages import enter, next_poll, polled, press, region, rows, settled, shows
from tests.rebalancer.rig import Rig
from tests.support.manifests import node, running
from tests.support.recording import HOME

pytestmark = pytest.mark.asyncio(loop_scope="module")

A_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"


def row_of(page, name):
    return rows(page, "Clusters").filter(has=page.get_by_role("link", name=name, exact=True))


def figure(page, label):
    return page.locator(".figure").filter(has=page.get_by_text(label, exact=True)).locator("dd")


def button(page, name):
    return page.locator("main").get_by_role("button", name=name, exact=True)


async def until(page, text):
    await polled(page, page.locator("main"), text)


def provenance(hub, name, **said):
    hub.configurations[name] = replace(hub.configurations[name], provenance=Provenance(**said))


async def test_a_server_that_stops_or_hangs_leaves_nothing_looking_fresh(hub, site):
    await hub.join("prod", node("a"))
    page = await site.visit()
    await expect(row_of(page, "prod")).to_contain_text("healthy")
    await site.stop()
    await page.clock.fast_forward(600_000)
    await expect(row_of(page, "prod")).to_contain_text(
        re.compile(r"was apply\s*unknown\s*1\dm ago")
    )
    await expect(figure(page, "In trouble")).to_have_text("unknown")
    await settled(page, "server-stopped")
    await site.start()
    await polled(page, row_of(page, "prod"), "healthy")

    await page.get_by_role("link", name="prod").click()
    await expect(page.locator(".badge", has_text="live")).to_be_visible()
    await settled(page, "server-up")
    hung = []
    await page.route("**/api/v1/**", lambda route: hung.append(route))
    async with page.expect_request("**/clusters/prod"):
        await next_poll(page)
    await next_poll(page)
    # Far sooner than the request's own timeout.
    await expect(page.locator("h1 ~ .row")).to_contain_text(["unknown"], timeout=20_000)
    await shows(page, "Not updated since", "roost has not answered")
    await page.clock.fast_forward(20_000)
    await expect(page.locator(".badge", has_text="reconnecting")).to_be_visible()
    await page.unroute_all(behavior="ignoreErrors")


async def test_every_trouble_shows_in_the_fleet_and_on_its_page(hub, database, visit):
    down = [node(name, ready=False) for name in "bcd"]
    await hub.join("braked", node("a"), down, running("web", "bcd"))
    await hub.join("prod", node("a"))
    provenance(hub, "quiet-1", no_policy=True)
    provenance(hub, "quiet-2", policy_problem="quiet-2.yaml: line 3 is wrong")
    await report(await Ownership.claim(database, "broken"), Status(Mode.APPLY, breaker_open=True))
    await report(await Ownership.claim(database, "old"), Status(misplaced=40, breaker_open=True))
    await submit(database, Action.RETIRE, "old", "ana", "", time.time())
    cut_off = Rig.listed()
    cut_off.wait(25, lambda: cut_off.watch(WatcherStatus("1.34.3", {"Pod": "connection refused"})))
    await report(
        await Ownership.claim(database, "cut-off"), status_of(cut_off.core, {}, 0, cut_off.now)
    )
    page = await visit()
    await expect(row_of(page, "cut-off").locator(".badge")).to_have_text(["apply", "stale"])
    for name, condition, note in [
        ("broken", "breaker-open", "the breaker is open"),
        ("braked", "braked", "more than 30% of the nodes are not Ready"),
        ("quiet-1", "no-policy", "there is no policy for it"),
        ("quiet-2", "policy-rejected", "line 3 is wrong"),
    ]:
        await polled(page, row_of(page, name), note)
        await expect(row_of(page, name).locator(".badge").last).to_have_text(
            re.compile(f"{condition}|stale" if name == "broken" else condition)
        )
    await expect(rows(page, "Clusters").nth(5)).to_contain_text("healthy")
    await expect(rows(page, "Clusters").last).to_contain_text("retired")
    for label, total in ("Clusters", "6"), ("Misplaced pods", "0"), ("Breakers open", "1"):
        await expect(figure(page, label)).to_have_text(total)
    await settled(page, "troubled-fleet")
    await page.get_by_role("link", name="braked").click()
    await expect(page.locator(".notice.bad")).to_contain_text("more than 30% of the nodes")


async def test_a_resume_lifts_only_what_it_showed_and_is_seen_while_it_waits(hub, database, visit):
    prod = await hub.join("prod", node("a"))
    await submit(database, Action.PAUSE, "prod", "ana", "disk swap", time.time())
    page = await visit("clusters/prod")
    await until(page, "the executor is too old to keep it")
    await expect(page.locator("main")).to_contain_text(re.compile(f"disk swap .*since {A_TIME}"))
    await shows(page, "a resume would let evictions start")

    await press(page, "Resume")
    await expect(page.locator("dialog")).to_contain_text("would let evictions start")
    await submit(database, Action.PAUSE, "prod", "bo", "incident 7", time.time())
    await until(page, "paused by bo: incident 7")
    await shows(page, "paused by ana: disk swap")
    await settled(page, "resume-dialog")
    await enter(page, "Reason", "swapped")
    await hub.until_status("prod", lambda view: view.paused == "paused by bo: incident 7")

    await hub.stop()
    await next_poll(page)
    await expect(page.locator("main")).not_to_contain_text("disk swap")
    await press(page, "Resume")
    await enter(page, "Reason", "over")
    await until(page, "no rebalancer has taken it: evictions may start once one does")
    await expect(button(page, "Resume")).to_have_count(0)
    await expect(button(page, "Pause")).to_be_focused()
    await settled(page, "resume-stored")

    switch = Pause("", "cy", "etcd", time.time())
    prod.status = ExecutorStatus(apply=False, paused=str(switch), switch=(switch,))
    await hub.start()
    await until(page, "the hub cannot lift the in-cluster switch")
    await expect(page.locator("main")).to_contain_text(re.compile(f"switch, since {A_TIME}"))
    await shows(page, "a resume would evict nothing, as the executor runs without --apply")
    await expect(page.locator("main")).not_to_contain_text("incident 7")
    await expect(button(page, "Resume")).to_have_count(0)


async def test_closing_the_dialog_says_that_the_request_was_sent(hub, visit):
    await hub.join("prod", node("a"))
    page = await visit("clusters/prod")
    held = asyncio.Queue()
    await page.route("**/pause", held.put_nowait)
    await press(page, "Pause")
    await enter(page, "Reason", "slow")
    dialog = page.locator("dialog")
    await expect(dialog).to_contain_text("already sent")
    await expect(dialog.get_by_role("button", name="Cancel")).to_have_count(0)
    await press(dialog, "Close")
    await shows(page, "The pause was already sent, and closing does not take it back")
    await (await held.get()).continue_()
    await until(page, "paused by localhost: slow")
    await expect(page.locator("main")).not_to_contain_text("not confirmed")


async def test_settings_show_their_source_and_whose_limit_binds(hub, visit):
    prod = await hub.join("prod", node("a"), rate=Rate(30, 60))
    prod.status = ExecutorStatus(apply=True, rate=Rate(5, 60))
    problem = "prod.yaml: unknown key 'rte'; did you mean rate?"
    provenance(hub, "prod", files={"rate": "prod.yaml"}, settings_read=True)
    page = await visit("clusters/prod")
    await polled(page, rows(page, "Settings").first, "executor")
    cells = ["rate", "5 per 1m", "executor", "30 per 1m", "5 per 1m", "prod.yaml"]
    await expect(rows(page, "Settings").first.locator("td")).to_have_text(cells)
    provenance(hub, "prod", settings_problem=problem)
    await until(page, f"the last good ones stay in force: {problem}")
    await expect(rows(page, "Settings").first.locator("td")).to_have_text(cells)
    await settled(page, "settings")


async def test_a_new_clusters_burst_fills_the_chart(hub, visit):
    pods = [running(f"web{number}", "a", affinity=HOME) for number in range(12)]
    prod = await hub.join(
        "prod", node("a"), node("home"), pods, rate=Rate(99, 60), max_in_flight=12
    )
    for count in range(1, 13):
        await prod.carry_out(await prod.command(count))
    await hub.until_states(*["landed"] * 12)
    await hub.until_status("prod", lambda view: view.misplaced == 0)
    page = await visit("clusters/prod")
    chart = region(page, "Misplaced pods over time").locator("svg")
    await expect(chart).to_have_attribute(
        "aria-label", re.compile("0 now, 12 at most; up to [1-9]")
    )
    whole, drawn = await chart.bounding_box(), await chart.locator(".area").bounding_box()
    assert drawn["width"] > 0.8 * whole["width"] and drawn["height"] > 0.8 * whole["height"]
    await settled(page, "burst")


async def test_a_dialog_whose_button_has_gone_leaves_the_focus_on_the_page(hub, database, visit):
    await hub.join("prod", node("a"))
    await submit(database, Action.PAUSE, "prod", "ana", "disk swap", time.time())
    page = await visit("clusters/prod")
    await until(page, "paused by ana: disk swap")
    await press(page, "Resume")
    await submit(database, Action.RESUME, "prod", "ana", "swapped", time.time())
    await hub.until_status("prod", lambda view: view.paused is None)
    await next_poll(page)
    await expect(page.locator("main button", has_text="Resume")).to_have_count(0)
    await page.keyboard.press("Escape")
    await expect(button(page, "Pause")).to_be_focused()
