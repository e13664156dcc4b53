from contextlib import contextmanager

from playwright.sync_api import expect

from support.chromium import chromium
from support.engine import eventually


@contextmanager
def signed_in(engine, url):
    with chromium() as (page, addresses):
        page.goto(url)
        page.locator("input[type=password]").fill(engine.json("ui")["password"])
        page.keyboard.press("Enter")
        yield page, addresses


def test_a_browser_shows_the_deployments_a_named_run_its_steps_and_the_report(engine, tmp_path):
    board = engine.json("demo", "--dir", tmp_path / "seen")
    ui = engine.json("ui")
    with signed_in(engine, board["lanes"][1]["rows"][0]["url"]) as (page, addresses):
        expect(page.get_by_text("sentences: P2 Sentences", exact=True).first).to_be_visible()
        page.get_by_role("tab", name="Task Runs").click()
        for step in ("worktree.open", "agent.prompt", "lane.verify", "pr.wait"):
            expect(page.get_by_text(step, exact=True).first).to_be_visible()
        page.goto(f"{ui['url']}/v2/deployments")
        # The list has ten to a page, and other tests' projects share the server.
        page.get_by_placeholder("Search deployments").fill("seen.")
        expect(page.get_by_text("seen.board-demo", exact=True)).to_have_count(3)
        own = {"artifacts": {"key": {"any_": ["report-seen-board-demo"]}}}
        [last] = eventually(lambda: [a for a in engine.prefect("/artifacts/filter", own) if "board.done" in a["data"]])
        page.goto(f"{ui['url']}/v2/artifacts/artifact/{last['id']}")
        expect(page.get_by_text("=== board.done: board-demo: 4 rows merged into main").first).to_be_visible()
    assert [address for address in addresses if not address.startswith((ui["url"], "data:"))] == []


def test_a_question_is_answered_in_the_form_of_the_resume_button(engine, project):
    project.pipeline(
        """
        outputs: {soil: "${{ steps.q.answer }}"}
        steps: [{id: q, uses: ask.question, with: {text: "Which <b>soil</b>?", options: [Clay, Loam]}}]
        """,
        "soil",
    )
    engine.run("run", "soil", cwd=project.root)
    url = engine.job(project, "soil", "waiting")["url"]
    eventually(
        lambda: (
            len(engine.prefect(f"/flow_runs/{url.rpartition('/')[2]}/input/filter", {"prefix": "", "limit": 9})) == 2
        )
    )
    with signed_in(engine, url) as (page, _):
        page.get_by_role("button", name="Open menu").first.click()
        page.get_by_role("menuitem", name="Resume").click()
        form = page.get_by_role("dialog")
        expect(form.get_by_text("Which <b>soil</b>?")).to_be_visible()
        form.get_by_role("textbox").first.fill("Loam")
        form.get_by_role("button", name="Resume").click()
        assert engine.job(project, "soil", "completed")["outputs"] == {"soil": "Loam"}


def test_a_failure_s_form_offers_its_answers_with_their_effects(engine, project):
    project.pipeline("steps: [{run: 'false', on_error: ask}]", "stuck")
    engine.run("run", "stuck", cwd=project.root)
    url = engine.job(project, "stuck", "waiting")["url"]
    inputs = f"/flow_runs/{url.rpartition('/')[2]}/input/filter"
    eventually(lambda: len(engine.prefect(inputs, {"prefix": "", "limit": 9})) == 2)
    with signed_in(engine, url) as (page, _):
        page.get_by_role("button", name="Open menu").first.click()
        page.get_by_role("menuitem", name="Resume").click()
        form = page.get_by_role("dialog")
        expect(form.get_by_text("abandon: cancels the run")).to_be_visible()
        form.get_by_role("combobox").or_(form.get_by_role("button", name="Select")).first.click()
        page.get_by_role("option", name="abandon").click()
        form.get_by_role("textbox").first.fill("no use")
        form.get_by_role("button", name="Resume").click()
        assert engine.job(project, "stuck", "cancelled")["reason"] == "abandoned by owner: no use"
