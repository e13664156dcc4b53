import pytest
from playwright.sync_api import expect

from support.browser import IN_MARKDOWN
from support.chromium import chromium
from support.demo import start_demo
from support.project import plan_text

DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"},
}


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@pytest.mark.parametrize("device", DEVICES)
def test_a_browser_takes_the_demo_from_the_overview_to_an_approval_and_a_merge(device, engine, tmp_path):
    demo, faults = start_demo(engine, tmp_path, device), []
    with chromium(**DEVICES[device]) as (page, addresses):
        press = (lambda target: target.tap()) if device == "phone" else (lambda target: target.press("Enter"))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(engine.json("board", cwd=demo.root)["url"])
        page.get_by_label("Project").select_option(device)
        expect(page.locator("#boards li")).to_have_count(1)
        expect(request := page.get_by_role("link", name="Merge P1")).to_be_visible()
        assert fits(page)
        press(request)
        expect(page.locator(".added", has_text="def ").first).to_be_visible()
        assert (fits(page), demo.merges()) == (True, [])
        press(page.get_by_role("button", name="Approve"))
        expect(page.get_by_text("Approved by owner.")).to_be_visible()
        press(page.get_by_role("link", name="board-demo"))
        expect(page.locator(".graph .done")).to_have_count(1)
        assert (fits(page), len(demo.merges())) == (True, 1)
        for link in (
            page.locator(".timeline > a").first,
            *(page.get_by_role("link", name=n) for n in ("Activity", "Figures")),
        ):
            with page.expect_navigation():
                press(link)
            assert fits(page)
    origin = engine.home.endpoints().engine_url
    assert (faults, [address for address in addresses if not address.startswith(origin)]) == ([], [])
    engine.run("stop", cwd=demo.root)


def test_an_open_page_notices_a_moved_head_keeps_what_is_typed_and_runs_no_outside_text(engine, project):
    project.commit({"PLAN.md": plan_text(1).replace("Bed 1", IN_MARKDOWN)})
    project.configure(approval="merge")
    engine.run("start", "PLAN.md", cwd=project.root)
    request, link, alerts = engine.request(project), engine.json("board", cwd=project.root)["url"], []
    with chromium() as (page, _):
        page.on("dialog", lambda dialog: alerts.append(dialog.message) or dialog.dismiss())
        page.goto(link)
        page.locator(f"#request-{request['id']} a").click()
        expect(page.get_by_role("heading", name="<script>alert(1)</script>")).to_be_visible()
        page.get_by_role("textbox").fill("Half a thought")
        project.commit({"bed1/weed.txt": "late"}, project.worktrees()[0])
        expect(page.locator("#standing .failed")).to_be_visible()
        expect(page.get_by_role("button", name="Approve")).to_have_count(0)
        expect(page.get_by_role("textbox")).to_have_value("Half a thought")

        logged = len(engine.home.log("engine").read_text())
        engine.run("down")
        expect(page.get_by_text("The engine does not answer")).to_be_visible()
        assert "Traceback" not in engine.home.log("engine").read_text()[logged:]
        engine.run("up", cwd=project.root)
        expect(page.get_by_text("The engine does not answer")).to_be_hidden()

        page.goto("about:blank")  # An open page reloads itself when its cookie goes.
        page.context.clear_cookies()
        page.goto(link)
        expect(page.get_by_text("this link has been used")).to_be_visible()
    assert (alerts, project.merges()) == ([], [])
    engine.run("stop", cwd=project.root)
