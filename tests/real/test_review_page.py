import pytest
from playwright.async_api import expect

from support.live_browser import PHONE, chromium_on_the_herd, fits  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio


async def test_a_phone_approves(screen, herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    page = await screen.open(f"/board/requests/{herd.inbox[0].id}", **PHONE)
    await page.get_by_role("button", name="Approve").tap()
    await herd.wait_for(project.merges)
    await expect(page.get_by_text("Approved by owner")).to_be_visible()
    assert await fits(page)
