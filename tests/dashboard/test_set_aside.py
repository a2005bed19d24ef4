"""An object that is set aside is named on its cluster's page, until it is mended."""

import pytest
from playwright.async_api import expect

from tests.dashboard.pages import next_poll, polled, settled
from tests.support import manifests as m
from tests.support.recording import HOME

pytestmark = pytest.mark.asyncio(loop_scope="module")

NAME = "-".join(["a-service-with-a-long-name"] * 2)


async def test_the_page_names_it_and_the_pod_that_it_holds(hub, site):
    keys = m.service(NAME, {f"k{number}": "v" for number in range(400)})
    vast = [
        m.pod(f"batch-{'x' * 200}{n}", "home", namespace="odd", memory="1e1002") for n in (1, 2)
    ]
    scene = m.node("a"), m.node("home"), m.running("web", ["a"], affinity=HOME), keys, vast
    cluster = await hub.join("prod", *scene)
    page = await site.visit("clusters/prod")
    main = page.locator("main")
    await polled(page, main, f"Service default/{NAME} is set aside: its selector has 1,200 entries")
    await polled(page, main, "home may not take it, as Pod odd/batch-")
    await settled(page, "set-aside")
    await page.set_viewport_size({"width": 380, "height": 800})
    await settled(page, "set-aside-narrow")
    await cluster.put(m.service(NAME))
    await hub.until_status("prod", lambda view: not any(NAME in note.text for note in view.notes))
    await next_poll(page)
    await expect(main).not_to_contain_text(NAME)
