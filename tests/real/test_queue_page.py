"""The queue's page in Chromium."""

import pytest
from playwright.async_api import expect

from support.live_browser import PHONE, chromium_on_the_herd, fits  # noqa: F401

pytestmark = pytest.mark.anyio


async def test_the_keyboard_adds_and_reorders_and_an_update_keeps_what_is_typed(screen, herd, project):
    project.script("")
    page = await screen.open("/board/queue")
    box, order = page.get_by_label("Prompt"), page.locator("#next .asked")
    for prompt in ("Dig", "Sow", "Reap"):
        await expect(page.locator("#new:not([aria-busy])")).to_be_visible()
        await box.fill(prompt)
        await box.press("Control+Enter")
        await expect(box).to_have_value("")
    up = page.get_by_label("Up: move entry 3")
    await up.focus()
    for wanted in (["Dig", "Reap", "Sow"], ["Reap", "Dig", "Sow"]):
        await page.keyboard.press("Enter")
        await expect(order).to_have_text(wanted)
        await expect(page.locator("#orders-3:not([aria-busy]) #up-3")).to_be_focused()

    await page.get_by_label("Model").fill("large")
    await page.get_by_label("Profile").select_option("a")
    await page.get_by_label("Fresh session").check()
    await box.fill("Wat")
    await herd.launch("queue")
    await expect(page.locator("#ended .entry")).to_have_count(3)
    await page.keyboard.type("er")
    await page.keyboard.press("Control+Enter")
    await expect(order).to_have_text(["Water"])
    added = (await herd.get("/queue"))[-1]
    assert (added.model, added.profile, added.fresh, added.land) == ("large", "a", True, False)
    assert project.prompts() == ["Reap", "Dig", "Sow"]


async def test_a_phone_skips_and_pauses(screen, herd):
    await herd.post("/queue/add", prompt="x" * 300)
    page = await screen.open("/board/queue", **PHONE | {"viewport": {"width": 340, "height": 700}})
    assert await fits(page)
    await page.get_by_role("button", name="Skip").tap()
    await expect(page.get_by_role("button", name="Put back")).to_be_visible()
    await page.get_by_role("button", name="Pause").tap()
    await expect(page.get_by_role("button", name="Resume")).to_be_visible()
