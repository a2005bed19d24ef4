"""Reading and working a page. ROOST_TEST_SCREENSHOTS names a folder for pictures."""

import asyncio
import os
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.waiting import eventually

on_split = pytest.mark.parametrize("split", ["split"], indirect=True)
OUT_OF_VIEW = """() => [...document.querySelectorAll("main :is(td, .badge, button, input, select)")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth
        || each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.textContent.slice(0, 40))"""


def region(page, name):
    return page.locator(f'section[aria-label="{name}"]')


def rows(page, name):
    return region(page, name).locator("tbody tr")


async def shows(page, *texts):
    for text in texts:
        await expect(page.locator("main")).to_contain_text(text)


async def press(scope, name):
    await scope.locator("button", has_text=name).click()


async def enter(page, label, text):
    await page.get_by_label(label).fill(text)
    await page.keyboard.press("Enter")


async def next_poll(page):
    await page.clock.fast_forward(5000)


async def settled(page, name):
    """The page has loaded, and is no wider than its window."""
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    await page.wait_for_selector("body:not(:has(.drawing:empty))")
    if folder := os.environ.get("ROOST_TEST_SCREENSHOTS"):
        await page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def polled(page, locator, text):
    """For what a live rebalancer has yet to do: the page's clock runs fast until it shows."""

    async def shown():
        await next_poll(page)
        await asyncio.sleep(0.2)
        return any(text in each for each in await locator.all_text_contents())

    await eventually(shown, f"{text!r} in {locator}")
