"""Every page with the longest names, wide and on a phone, for an operator and for a team."""

import pytest
from playwright.async_api import expect

from roost.api.tokens import Tokens
from roost.domain.commands import Evict
from roost.domain.orders import MoveOrder
from roost.domain.settings import Approval
from roost.journal.decisions import Ordered
from roost.journal.entries import Paused
from tests.api.teams import start
from tests.dashboard.conftest import _servers, browser, database, failures, site, split  # noqa: F401
from tests.dashboard.pages import OUT_OF_VIEW, enter, settled
from tests.support.manifests import HOSTNAME, node, pdb, pod, prefers, running

pytestmark = pytest.mark.asyncio(loop_scope="module")

CLUSTER = "production-europe-west-payments-and-settlement-primary-0123"
OWN = {"namespace": "payments-and-settlement-" + "reconciliation-" * 2 + "europe"}
NODE = "ip-10-120-33-7." + "compute-optimised-spot-pool." * 7 + "internal"
HOME = "gke-production-europe-west1-general-purpose-pool-8f3a91c2-x7kq"
APP = "ledger-" + "reconciliation-" * 14 + "worker"
TOKENS = {"operator": "", "team": f", namespaces: [{OWN['namespace']}]"}
MARK_FOCUS = """(_, focused = document.activeElement) => {
    focused.reached = getComputedStyle(focused).outlineStyle !== "none"; }"""
UNNAMED = """() => [...document.querySelectorAll("a, button, input, select")]
    .filter((each) => each.checkVisibility())
    .filter((each) => !(each.ariaLabel || each.labels?.length || each.textContent.trim()))
    .map((each) => each.outerHTML)"""


async def unreached(page):
    """The controls to which Tab does not lead, or on which the focus does not show."""
    await page.locator("a.brand").focus()
    controls = page.locator(":is(a, button, input, select, summary):visible:not(:disabled)")
    for _ in range(2 * await controls.count() + 2):
        await page.keyboard.press("Tab")
        await page.evaluate(MARK_FOCUS)
    return await controls.evaluate_all(
        "(all) => all.filter((c) => !c.reached).map((c) => c.outerHTML)"
    )


async def record(database):  # noqa: F811
    """Gives the address of one page of each kind."""
    wish = {"affinity": prefers(HOSTNAME, HOME), **OWN}
    nodes = node(NODE, zone="europe-west1-" + "b" * 50), node(HOME, zone="zc"), node("old")
    hub = await start(database, CLUSTER, nodes, pod(f"{APP}-bare", NODE, **wish))
    await hub.send(after=130)
    await hub.put(running(APP, [NODE], **wish), running("vault", "ab", namespace="bank"))
    [move] = hub.state.book.open
    await hub.put(pod("vault-late", HOME, namespace="bank"))
    await hub.carry_out(lands_on="b")
    await hub.put(running("web", ["old"] * 2, **OWN), pdb("web", healthy=2, **OWN))
    await hub.order("old")
    await hub.play(lambda command: isinstance(command, Evict))
    [operation] = (n for n, o in hub.state.book.operations.items() if "drain" in o.operation.goal)
    await hub.reconfigure(approval=Approval.MANUAL)
    await hub.put(running(f"{APP}-2", [NODE], **wish), running("cart", "a", **wish))
    proposal = next(p.id for p in hub.state.book.proposals.values() if APP in p.goal)
    bare = next(each for each in hub.state.cluster.pods.values() if each.name.endswith("-bare"))
    order = MoveOrder("0d", bare.namespace, bare.name, bare.uid, HOME, "ana", "", 60, False)
    await hub.store(hub.core.operate(Ordered(order), hub.now))
    await hub.store(hub.core.operate(Paused("ana", "see " + "x" * 300), hub.now))
    pages = {
        "cluster": "",
        "move": f"/moves/{move}",
        "operation": f"/operations/{operation}",
        "proposal": f"/proposals/{proposal}",
        "order": "/orders/0d",
        "pod": f"/pods/{bare.namespace}/{bare.name}",
        "find": "/find?name=ledger",
        "resilience": "/resilience",
        "report": "/report",
    }
    return hub, {"fleet": ""} | {name: f"clusters/{CLUSTER}{path}" for name, path in pages.items()}


@pytest.mark.parametrize("who", TOKENS)
async def test_every_page_fits_and_names_its_controls(database, site, failures, tmp_path, who):  # noqa: F811
    failures.append("status of 401")
    hub, pages = await record(database)
    (file := tmp_path / "tokens.yaml").write_text(
        f"tokens: [{{name: {who}, role: operator, token: {'t' * 16}{TOKENS[who]}}}]"
    )
    page = await site.visit(tokens=Tokens(file))
    await enter(page, "Token", "t" * 16)
    for name, address in pages.items():
        await hub.report()
        await page.goto(f"/#/{address}")
        await expect(page.locator("main h1")).to_be_visible()
        for width, scheme in (1920, "light"), (390, "dark"):
            await page.set_viewport_size({"width": width, "height": 900})
            await page.emulate_media(color_scheme=scheme)
            await settled(page, f"{who}-{name}-{width}")
            assert await page.evaluate(OUT_OF_VIEW) == [], (name, width)
        assert await page.evaluate(UNNAMED) == [], name
        assert await unreached(page) == [], name
        assert "Could not load" not in await page.locator("main").inner_text(), name
        assert who != "team" or "vault" not in await page.content(), name
