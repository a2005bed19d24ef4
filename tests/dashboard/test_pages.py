"""The dashboard as its users meet it."""

import pytest
from playwright.async_api import expect

from roost.api.tokens import Tokens
from roost.domain.commands import Evict
from roost.store.ownership import Ownership
from tests.dashboard.fleets import (
    HOSTILE,
    Clearing,
    Cluster,
    Surging,
    record_busy,
    record_hostile,
    record_large,
    record_many,
)
from tests.dashboard.pages import enter, next_poll, press, region, rows, settled, shows
from tests.support.manifests import node, pod, running
from tests.support.surges import NODES, single

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_empty_and_missing_things_say_so(database, visit, failures):
    failures += ["status of 404", "status of 409"]
    page = await visit()
    await shows(page, "No cluster has reported yet")
    await settled(page, "empty-fleet")
    await Ownership.claim(database, "new")
    await page.goto("/#/clusters/new")
    await shows(page, "stale: no rebalancer is serving it", "Nothing has been counted")
    await shows(page, "No nodes are known", "No pod has been moved", "No pod is held")
    await settled(page, "empty-cluster")
    for name, address, cause in [
        ("move", "clusters/new/moves/abc", "no move's id starts with 'abc'"),
        ("pod", "clusters/new/pods/shop/web", "the picture of new is incomplete"),
        ("unknown", "clusters/old", "no cluster named 'old'"),
        ("address", "clusters/%", "no such page"),
    ]:
        await page.goto(f"/#/{address}")
        await shows(page, cause)
        await settled(page, f"empty-{name}")


async def test_a_busy_cluster_leads_to_stories_and_explanations(database, visit):
    cluster = await record_busy(database)
    page = await visit()
    await expect(rows(page, "Clusters")).to_contain_text(["apply"])
    await settled(page, "busy-fleet")
    await page.get_by_role("link", name="prod-eu").press("Enter")
    await expect(page.locator("rect.node")).to_have_count(47)
    await expect(page.locator(".flow.tip")).to_have_count(10)
    await expect(page.locator('svg[aria-label^="Misplaced pods: 5 now"]')).to_be_visible()
    await settled(page, "busy-cluster")

    planned = rows(page, "Recent moves").filter(has_text="planned")
    await expect(planned).to_have_count(2)
    await cluster.carry_out()
    # Sooner than the list's own timer, so only the stream can have brought it.
    await expect(planned).to_have_count(1, timeout=20_000)

    await page.get_by_label("State").select_option("missed")
    await expect(rows(page, "Recent moves")).to_have_count(1)
    await region(page, "Recent moves").get_by_role("link").click()
    await expect(region(page, "Candidates")).to_contain_text("NodeAffinity")
    await expect(region(page, "Outcome")).to_contain_text("evicted")
    await expect(region(page, "Landing")).to_contain_text("node-38 not as predicted")
    await settled(page, "busy-move")

    async def without_policy(route):
        await route.fulfill(json=await (await route.fetch()).json() | {"policy": None})

    await page.route(f"**/moves/{page.url.rpartition('/')[2]}", without_policy)
    await page.reload()
    await expect(region(page, "Policy")).to_contain_text("the default one applied")

    await page.go_back()
    await press(region(page, "Held pods"), "pdb 2")
    await expect(rows(page, "Held pods")).to_have_count(2)
    await page.get_by_role("link", name="pay/ledger-0").click()
    await shows(page, "pay/ledger-0 is held on node-01 (pdb)", "must allow one disruption")
    await settled(page, "busy-pod")

    await page.set_viewport_size({"width": 390, "height": 800})
    await page.emulate_media(color_scheme="dark")
    await page.go_back()
    await expect(page.locator("rect.node")).to_have_count(47)
    await settled(page, "narrow-dark-cluster")


async def test_a_surge_is_marked_and_followed_to_the_end_of_its_undo(database, visit):
    cluster = await Surging.recent(database, single(), single("db", "StatefulSet"))
    await cluster.release()
    page = await visit("clusters/prod")
    await page.get_by_label("State").select_option("released")
    await expect(rows(page, "Recent moves")).to_contain_text(["released surge"])
    await expect(rows(page, "Held pods")).to_contain_text(["last-replica"])
    await expect(page.locator(".flow.tip")).to_have_count(1)
    await settled(page, "surge-cluster")
    await enter(page, "Pod or workload to explain", "web")
    await shows(page, "default/web-0 is released, and still runs on a")
    await settled(page, "surge-pod")

    await cluster.send(after=700)
    await page.goto("/#/")
    await expect(rows(page, "Clusters")).to_contain_text(["1 release overdue"])
    await page.get_by_role("link", name="prod").click()
    await shows(page, "1 release overdue", "stuck surge")
    await expect(page.locator(".flow.tip")).to_have_count(0)
    await settled(page, "surge-overdue")
    await region(page, "Recent moves").get_by_role("link").click()
    await expect(region(page, "Landing")).to_contain_text("is being taken back")
    await cluster.restore()
    await next_poll(page)
    await expect(region(page, "Landing")).to_contain_text("The old pod was taken back")
    await expect(rows(page, "Timeline")).to_contain_text(["released", "stuck", "undoing", "undone"])
    await settled(page, "surge-move")


async def test_a_drain_is_followed_from_the_map_to_its_moves(database, visit):
    cluster = await Clearing.start(database, NODES, node(HOSTILE), pod(HOSTILE, HOSTILE))
    await cluster.skip_to(15)
    await cluster.put(running("web", "aa"))
    await cluster.order(HOSTILE, text='{"id": "<img src=x>"}')
    await cluster.play()
    await cluster.order("a")
    await cluster.play(lambda command: isinstance(command, Evict) and command.pod == "web-1")
    page = await visit("clusters/prod")
    listed = rows(page, "Operations on nodes")
    await expect(listed).to_contain_text(["1 of 2 evicted, 1 landed", "blocked"])
    await expect(page.locator("rect.draining")).to_have_attribute("data-node", "a")
    await settled(page, "drain-cluster")
    await listed.last.get_by_role("link").click()
    await expect(rows(page, "In the way")).to_contain_text([f"default/{HOSTILE}"])
    await shows(page, f"say why {HOSTILE} cannot be drained", "<img src=x>")
    await expect(page.locator("main img")).to_have_count(0)
    await settled(page, "drain-blocked")

    await page.go_back()
    await rows(page, "Recent moves").last.get_by_role("link").click()
    await page.locator(".facts").get_by_role("link", name="drain a").click()
    await expect(region(page, "Trigger")).to_contain_text("got the annotation roost.dev/drain")
    await cluster.play()
    await next_poll(page)
    await expect(page.locator("h1 ~ .badge")).to_have_text("done")
    await expect(rows(page, "Recent moves")).to_contain_text(["landed", "landed"])
    await settled(page, "drain-operation")


async def test_downtime_is_marked_with_its_cure_in_a_dry_run_and_in_a_move(database, visit):
    await Cluster.start(database, NODES, single(), name="dry", apply=False)
    await Cluster.start(database, NODES, single(), name="live")
    cure = "--surge would start the replacement first"
    page = await visit()
    for name, panel in ("dry", "Held pods"), ("live", "Recent moves"):
        await page.goto(f"/#/clusters/{name}")
        await expect(rows(page, panel)).to_contain_text([cure])
        await expect(rows(page, panel).locator(".badge.bad")).to_have_text("downtime")
        await settled(page, f"downtime-{name}")
        await region(page, panel).get_by_role("link").click()
        await expect(page.locator("h1 ~ .badge.bad")).to_have_text("downtime")
        await shows(page, cure)
        await settled(page, f"downtime-{name}-page")


@pytest.mark.soak
async def test_5000_nodes_can_be_searched_paged_and_explained(database, visit):
    await record_large(database)
    page = await visit("clusters/large")
    await expect(page.locator("rect.node")).to_have_count(5000)
    await settled(page, "large-cluster")
    held = rows(page, "Held pods")
    await press(region(page, "Held pods"), "Next")
    await expect(held.first).to_contain_text("bare-020")
    await enter(page, "Find a node", "0032")
    await expect(held).to_have_count(1)
    await page.reload()
    await expect(held).to_contain_text(["bare-002"])
    await page.locator('[data-node="node-2501"]').click()
    await region(page, "Recent moves").get_by_role("link").click()
    await shows(page, "node-2501 → ", "The move is still open")
    await settled(page, "large-move")
    await page.go_back()
    await enter(page, "Pod or workload to explain", "bare-002")
    await shows(page, "is held on node-0032")
    await expect(rows(page, "Nodes that fit")).to_have_count(26)
    await settled(page, "large-pod")


async def test_a_large_fleet_shows_trouble_first_and_admits_old_data(database, visit, failures):
    failures.append("ERR_INTERNET_DISCONNECTED")
    await record_many(database, 200)
    page = await visit()
    clusters = rows(page, "Clusters")
    await expect(clusters).to_have_count(200)
    await expect(clusters.first).to_contain_text("edge-007")
    await expect(clusters.nth(1)).to_contain_text("stale")
    await settled(page, "large-fleet")
    await page.get_by_label("Search clusters").fill(" EDGE-19")
    await page.context.set_offline(True)
    await next_poll(page)
    await shows(page, "Not updated since", "roost does not answer")
    await expect(clusters).to_have_count(10)


async def test_hostile_names_stay_text(database, visit):
    await record_hostile(database)
    page = await visit()

    async def is_text(text):
        await shows(page, text)
        await settled(page, "hostile")
        await expect(page.locator("main img")).to_have_count(0)

    await is_text(f"paused by {HOSTILE}")
    await page.get_by_role("link", name="hostile").click()
    await is_text(f"{HOSTILE} · 1 node")
    await page.get_by_role("link", name="default/web").click()
    await is_text(f"from{HOSTILE} → to{HOSTILE}")
    await region(page, "Candidates").get_by_role("link", name="from<").click()
    await is_text(f"held pods of from{HOSTILE}")
    await page.get_by_role("link", name="default/bare").click()
    await is_text(f"bare{HOSTILE} is held")


async def test_a_token_is_asked_for_and_only_operators_pause(database, visit, failures, tmp_path):
    failures.append("status of 401")
    cluster = await record_busy(database)
    viewer, operator = "v" * 16, "o" * 16
    file = tmp_path / "tokens.yaml"
    file.write_text(
        f"tokens: [{{name: wall, role: viewer, token: {viewer}}},"
        f" {{name: on-call, role: operator, token: {operator}}}]"
    )
    page = await visit("clusters/prod-eu", Tokens(file))
    await enter(page, "Token", "wrong")
    await shows(page, "not accepted")
    await settled(page, "sign-in")
    await enter(page, "Token", f" {viewer} ")
    await expect(region(page, "Recent moves").locator(".badge").first).to_have_text("live")
    await expect(page.locator("button", has_text="Pause")).to_have_count(0)
    await press(page, "Sign out")
    await enter(page, "Token", operator)

    await press(page, "Pause")
    await settled(page, "pause")
    await enter(page, "Reason", "node upgrade")
    await shows(page, "The pause is stored")
    await cluster.obey()
    await next_poll(page)
    await shows(page, "paused by on-call: node upgrade")
    await press(page, "Resume")
    await enter(page, "Reason", "done")
    await shows(page, "The resume is stored")
    await cluster.obey()
    assert cluster.state.book.paused is None

    file.write_text("tokens: []")
    await next_poll(page)
    await shows(page, "It may have been revoked")
