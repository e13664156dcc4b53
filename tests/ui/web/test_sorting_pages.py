import pytest

from support.browser import signed_in_browser  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio


async def test_the_page_names_what_goes_with_a_drop_and_drops_no_more_than_it_has_shown(herd, project, browser):
    project.commit({"PLAN.md": plan_text(2, "1 | |\n2 | 1 |")})
    await herd.start(night=True, proof=False)
    path = f"/board/boards/{herd.board_id}/work/1"
    page = await browser.page(f"{path}/drop")
    assert "P2 Bed 2 : it needs P1 Bed 1" in page.text
    assert "more depends on it" in await browser.press(f"{path}/drop", agreed="1") and herd.board.dropped == 0
    [agreed] = [attrs["value"] for _, attrs in page.tags if attrs.get("name") == "agreed"]
    assert await browser.press(f"{path}/drop", agreed=agreed) is None and herd.board.dropped == 2
    assert "It is dropped by owner." in (await browser.page(f"{path}/drop")).text
    assert "needs P1 Bed 1" in await browser.press(f"/board/boards/{herd.board_id}/work/2/redo")
    assert await browser.press(f"{path}/redo", hint="Deeper") is None
    assert "Deeper" in project.prompts("1")[1] and (herd.board.merged, len(herd.inbox)) == (2, 1)
    assert "no longer on the board" in await browser.press(f"{path}/redo", hint="Twice")
    assert "no assumption" in await browser.press(f"/board/boards/{herd.board_id}/assumptions/1/overturn", hint="No")
