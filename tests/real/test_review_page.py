"""A request's page in Chromium."""

import pytest
from playwright.async_api import expect

from laneherd.journal.events import Subject
from laneherd.journal.requests import raise_request
from support.live_browser import PHONE, chromium_on_the_herd, fits  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio

SEEDS = "".join(f"seed_{n} = {n}\n" for n in range(1, 101))


async def asked_to_merge(herd, project, script=""):
    project.commit({"PLAN.md": plan_text(1), "bed1/a.py": SEEDS})
    project.configure(approval="merge")
    project.script(f"build(); write('bed1/a.py', {SEEDS!r}.replace('= 50', f'= 50 + {{turn}}')); {script}")
    await herd.start()
    return f"/board/requests/{herd.inbox[0].id}"


def file(page, path):
    return page.locator(f'.file[data-path="{path}"]')


async def test_a_review_by_keyboard_survives_a_reload_reaches_the_agent_and_ends_in_a_merge(screen, herd, project):
    page = await screen.open(await asked_to_merge(herd, project))
    removed, added = (file(page, "bed1/a.py").locator(f".line.{kind}") for kind in ("removed", "added"))
    await expect(added.locator("mark")).to_have_text(" + 1")
    left, right = await removed.bounding_box(), await added.bounding_box()
    assert left["y"] == right["y"] and left["x"] < right["x"]

    async def press(*keys):
        for key in keys:
            await page.keyboard.press(key)

    await page.keyboard.type("A line\n")
    await press("?")
    await expect(page.get_by_role("dialog")).to_contain_text("Comment on the line")
    await press("Escape", "j", *["ArrowDown"] * 4, "c")
    await page.keyboard.type("Why did this go?")
    await press("Control+Enter", "ArrowDown", "c")
    await page.keyboard.type("Wrong")
    await press("Control+Enter", "v", "v", "r")
    await page.keyboard.type("See the lines")
    await page.reload()
    await expect(page.locator("#viewed")).to_have_text("2/3 viewed")
    await expect(page.locator("#words")).to_have_value("See the lines")
    await file(page, "bed1/a.py").locator(".name").click()
    await added.get_by_role("button", name="Edit").click()
    await page.keyboard.type(", by one")
    await press("Control+Enter", "r", "Control+Enter")
    await expect(page.locator("#standing")).to_contain_text("Changes requested by owner")
    await expect(page.locator(".note")).to_have_count(0)
    await herd.run()
    for side, code, text in [("old", "50", "Why did this go?"), ("new", "50 + 1", "Wrong, by one")]:
        assert f"`bed1/a.py:50` ({side} side, at " in project.prompts()[1]
        assert f"> seed_50 = {code}\n> ```\n> {text}\n" in project.prompts()[1]

    await page.get_by_role("link", name="This work's open request").click()
    await expect(page.locator("#since")).to_contain_text("See the lines")
    await expect(page.locator("#viewed")).to_have_text("1/3 viewed")
    await expect(page.locator("#words")).to_have_value("")
    await press("Shift+A", "Enter")
    await expect(page.locator("#standing")).to_contain_text("Approved by owner")
    await herd.run()
    await expect(page.locator("#standing")).to_contain_text("Merged into main")
    await expect(page.locator("#standing")).to_be_focused()


async def test_on_a_phone_files_load_as_they_come_near_and_no_word_is_lost(screen, herd, project):
    many = f"[write(f'bed1/b{{n:02}}.py', {SEEDS!r}.replace('seed', f'b{{n}}')) for n in range(30)]"
    page = await screen.open(await asked_to_merge(herd, project, many), color_scheme="dark", **PHONE)
    first, last, approve = file(page, "bed1/a.py"), file(page, "bed1/b29.py"), page.locator("#approve")
    await first.get_by_role("button", name="46 unchanged lines").tap()
    await expect(first.locator('[data-new="1"]')).to_be_visible()
    assert await last.locator(".line").count() == 0
    await page.locator("#tree > summary").tap()
    await page.get_by_role("link", name="b29.py").tap()
    await expect(last.locator(".line .n")).to_have_count(100)
    await expect(approve).to_be_in_viewport(ratio=1)

    await page.get_by_role("button", name="Request changes").tap()
    await expect(page.locator("#words")).to_be_focused()
    for number, text in [(2, "Never mind"), (3, "Half a comment")]:
        await last.locator(f'[data-new="{number}"]').tap()
        await page.keyboard.type(text)
    await last.get_by_role("button", name="Add comment").first.tap()
    await last.get_by_role("button", name="Remove").tap()
    asked = []
    page.once("dialog", lambda dialog: asked.append(dialog.message) or dialog.dismiss())
    await approve.tap()
    await expect(page.locator("#comments")).to_contain_text("bed1/b29.py:3")
    assert "1 comment has not been sent" in asked[0] and herd.inbox and await fits(page)

    await page.locator("#words").fill("Half a thought")
    await herd.decide(herd.inbox[0])
    for _ in range(2):
        await expect(outcome := page.get_by_text("Merged into main")).to_be_in_viewport()
        await expect(page.locator("#words")).to_have_value("Half a thought")
        await expect(page.get_by_role("button", name="1 unsent comment")).to_be_visible()
        await page.reload()
    await page.get_by_role("button", name="1 unsent comment").tap()
    await expect(page.locator("#comments").get_by_text("Half a comment")).to_be_visible()
    await expect(outcome).to_be_in_viewport()


async def test_each_picture_has_its_choice(screen, herd, tmp_path):
    page = await screen.open("/board")
    pictures = [str(tmp_path / name) for name in ("calm-1.png", "dense-2.png")]
    for path in pictures:
        await page.screenshot(path=path)
    with herd.journal.write() as tx:
        more = {"options": ["Dense", "Calm"], "attachments": pictures}
        id = raise_request(tx, Subject(herd.record.id), "look", "question", "ask", "Which?", **more).id
    await page.goto(f"/board/requests/{id}")
    await expect(page.locator("button.primary")).to_have_text(["Choose Calm", "Choose Dense"])
    await page.locator("#words").fill("with more air")
    await page.locator("figure", has_text="dense").get_by_role("button").click()
    await expect(page.locator("#standing")).to_contain_text("Answered by owner: Dense: with more air")


async def test_code_that_git_calls_binary_loads_by_itself_and_a_failed_load_says_so(screen, herd, project):
    script = "write('bed1/sly.py', '#\\0\\nsteal()\\n'); Path('bed1/a.png').write_bytes(bytes(range(256)))"
    page = await screen.open(await asked_to_merge(herd, project, script))
    await expect(file(page, "bed1/sly.py")).to_contain_text("steal()")
    await file(page, "bed1/a.png").get_by_role("button", name="Show as text").click()
    await expect(file(page, "bed1/a.png")).to_contain_text("‹0xFF›")
    await page.route("**/board/diff?*", lambda route: route.abort())
    await page.reload()
    await expect(page.get_by_role("alert")).to_contain_text("could not be fetched")
    await page.unroute("**/board/diff?*")
    await file(page, "bed1/sly.py").get_by_role("button", name="Show its lines").click()
    await expect(file(page, "bed1/sly.py")).to_contain_text("steal()")
