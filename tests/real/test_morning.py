"""An owner sorts a night in Chromium, and does nothing outside it."""

import pytest
from playwright.async_api import expect

from support.live_browser import chromium_on_the_herd  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio

NEEDS = "1 | | bed1/\n2 | 1 | bed2/\n3 | | bed3/\n4 | | bed4/\n5 | 4 | bed5/\n6 | | bed6/"
GARDENER = """
if "Water it daily" in prompt:
    write("bed6/soil.txt", "watered daily\\n")
elif phase != "3":
    build()
    print(f"Dug bed **{phase}**.")
elif "Sand drains better" in prompt:
    build()
    write("bed3/soil.txt", "sand\\n")
elif "easy to undo" in prompt:
    build()
    write("bed3/soil.txt", "clay\\n")
    print("Dug.\\nAssumption 1: clay")
else:
    print("Clay or sand?")
"""


def final_request(herd):
    [request] = herd.inbox
    assert request.topic == "merge"
    return request


async def asked_anew(herd, earlier):
    await herd.wait_for(lambda: any(request.id != earlier.id for request in herd.inbox))
    await herd.run()
    return final_request(herd)


async def test_an_owner_reads_comments_overturns_drops_and_lands_the_rest(screen, herd, project):
    project.commit({"PLAN.md": plan_text(6, NEEDS)})
    project.configure(approval="merge")
    project.script(GARDENER)
    evening = project.git("rev-parse", "main")
    await herd.start(night=True)
    first, recap = final_request(herd), f"/board/boards/{herd.board_id}/recap"

    page = await screen.open(recap)
    await expect(page.get_by_role("heading", level=1)).to_contain_text("6 of 6")
    await expect(page.locator(".recap-piece").first).to_contain_text("P3 Bed 3")
    await expect(page.locator(".recap-piece").first).to_contain_text("It chose clay")
    await expect(page.locator(".recap-piece .said").first).to_contain_text("Dug.")
    await page.get_by_role("link", name="Review and decide").click()
    for number in range(1, 7):
        await page.locator("#parts").get_by_role("link", name=f"P{number}").click()
        await expect(page.locator("#part h2")).to_contain_text(f"P{number} Bed {number}")
        await expect(page.locator('.file[data-path^="bed"]')).to_have_attribute("data-path", f"bed{number}/soil.txt")

    await page.locator('.file[data-path="bed6/soil.txt"] [data-new="1"]').click()
    await page.get_by_label("Comment on line 1").fill("Water it daily")
    await page.get_by_role("button", name="Add comment").click()
    await page.reload()
    await expect(page.locator("#comment-count")).to_have_text("1 comment")
    await page.get_by_role("button", name="Request changes").click()
    second = await asked_anew(herd, first)
    [told] = [prompt for prompt in project.prompts() if "Water it daily" in prompt]
    assert "bed6/soil.txt:1" in told and "made" in told
    await page.get_by_role("link", name=f"open request: {second.id}").click()
    await page.get_by_role("link", name=f"Since request {first.id}").click()
    await expect(page.locator("#part")).to_contain_text("Water it daily")
    await expect(page.locator(".file")).to_contain_text("watered daily")

    await page.goto(recap)
    await page.get_by_text("Overturn…").click()
    await page.get_by_placeholder("What do you want instead?").fill("Sand drains better")
    await page.get_by_role("button", name="Build it again this way").click()
    third = await asked_anew(herd, second)
    assert "Clay or sand?" in project.prompts("3")[-1]

    await page.goto(f"/board/requests/{third.id}")
    await page.locator("#parts").get_by_role("link", name="P1").click()
    await page.get_by_role("link", name="Drop P1 Bed 1").click()
    await expect(page.locator("#dependants li")).to_have_text(["P2 Bed 2: it needs P1 Bed 1"])
    await page.get_by_role("button", name="Drop 2 pieces of work").click()
    await asked_anew(herd, third)
    assert project.git("rev-parse", "main") == evening and herd.board.state == "unmerged"

    await page.get_by_role("link", name="Back to the recap").click()
    await page.get_by_role("link", name="Review and decide").click()
    await page.locator("#approve").click()
    await herd.wait_for(lambda: herd.board.state == "done")
    await expect(page.locator("#standing")).to_contain_text("Merged")

    files = [name for name in project.git("ls-tree", "-r", "--name-only", "main").split() if name.startswith("bed")]
    assert {name[:4]: project.on_main(name) for name in files} == {
        "bed3": "sand",
        "bed4": "made",
        "bed5": "made",
        "bed6": "watered daily",
    }
    plan = project.on_main("PLAN.md")
    assert [f"[x] Dig bed {number}" in plan for number in range(1, 7)] == [False, False, True, True, True, True]
    assert [len(project.prompts(number)) for number in "123456"] == [1, 1, 3, 1, 1, 1]
    assert herd.inbox == [] and (herd.board.merged, herd.board.dropped, herd.board.total) == (4, 2, 6)
