"""An open page follows its token: its role, its namespaces and its end."""

import pytest
from playwright.async_api import expect

from roost.api.tokens import Tokens
from tests.dashboard.pages import enter, polled, region, rows, settled, shows
from tests.support.manifests import node, pod, running
from tests.support.recording import HOME

pytestmark = pytest.mark.asyncio(loop_scope="module")

TOKEN = "0123456789abcdef"


async def test_an_open_page_follows_its_token(hub, visit, failures, tmp_path):
    failures.append("status of 401")
    file = tmp_path / "tokens.yaml"

    def grant(rights):
        file.write_text(f"tokens:\n- {{name: ana, token: {TOKEN}, {rights}}}\n")

    def workloads(namespace, name):
        wish = {"affinity": HOME, "namespace": namespace}
        return running(name, "aa", **wish), pod(f"{name}-bare", "a", **wish)

    grant("role: operator")
    pods = workloads("shop", "web"), workloads("bank", "vault")
    prod = await hub.join("prod", node("a"), node("home"), pods)
    page = await visit("clusters/prod?held.search=bare", Tokens(file))
    await enter(page, "Token", TOKEN)
    caller, pause = page.locator("#caller"), page.get_by_role("button", name="Pause")
    await polled(page, rows(page, "Recent moves").nth(1), "planned")
    await pause.click()

    grant("role: viewer")
    await polled(page, caller, "ana · viewer")
    await expect(rows(page, "Held pods")).to_have_count(2)
    await expect(pause).to_have_count(0)
    await expect(page.locator("dialog")).to_have_count(0)
    await expect(page.get_by_label("Search held pods")).to_have_value("bare")

    grant("role: operator, namespaces: [shop]")
    await polled(page, caller, "ana · operator in shop")
    await expect(rows(page, "Held pods")).to_have_count(1)
    await expect(page.locator('svg[aria-label^="Open moves: 1 now"]')).to_be_visible()
    await expect(region(page, "Recent moves").get_by_text("live")).to_be_visible()
    await prod.command(2)
    for command in prod.moves[:2]:
        await prod.carry_out(command)
    await expect(rows(page, "Recent moves")).to_contain_text(["planned", "landed"])
    await expect(pause).to_have_count(0)
    await settled(page, "team-cluster")
    assert "vault" not in await page.content()
    await rows(page, "Recent moves").last.get_by_role("link").click()
    await shows(page, "as predicted")
    await settled(page, "team-move")
    assert "vault" not in await page.content()

    file.write_text("tokens:\n")
    await polled(page, page.locator("main"), "It may have been revoked")
    assert "web-0" not in await page.locator("main").inner_text()
