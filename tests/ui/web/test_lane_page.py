"""A lane's page, a run's and a board's, as a browser without a screen meets them."""

import os

import pytest

from laneherd.ui.views.timeline import timeline
from support.browser import signed_in_browser  # noqa: F401
from support.project import board_text, plan_text
from support.tasks import goal_files

pytestmark = pytest.mark.anyio

LANE = "/board/boards/1/lane?name=plan"
RETRY = "/board/boards/1/work/1/retry"


async def text_of(browser, path):
    return (await browser.page(path)).text


def stretches(herd):
    with herd.journal.read() as tx:
        return [each.state for each in timeline(tx, herd.board_id).lanes["plan"] if each.state != "blocked"]


async def test_a_lane_at_work_is_seen_told_paused_and_held(browser, herd, project):
    title = "Bed 1, which has a title that no narrow box holds"
    project.env["GARDEN_API_TOKEN"] = "hush-hush-1234-5678"
    project.commit({"PLAN.md": plan_text(1).replace("Bed 1", title)})
    project.configure(approval="merge")
    project.script(
        """
        write('bed1/peg.txt'); sh('git add bed1 && git commit -m "Mark the bed"'); build()
        print('I dig with a **spade** and hush-hush-1234-5678', flush=True); write(stage / 'said'); hold()
        """
    )
    await herd.start(until=lambda: (project.stage / "said").exists())
    await herd.wait_for(lambda: any(herd.services.home.path.glob("agents/*/*/stdout.*")))
    page = await browser.page(LANE)
    assert "I dig with a spade and *** At work" in page.text
    assert all(words in page.text for words in ("Mark the bed", "bed1/peg.txt", "bed1/soil.txt", "Repairs 0"))

    [agent] = [attrs["value"] for _, attrs in page.tags if attrs.get("name") == "agent"]
    assert await browser.press("/board/messages", lambda: True, agent=agent, text=" ") == "the message is empty"
    await browser.press("/board/messages", lambda: True, agent=agent, text="Dig deeper")
    assert "waits for the next turn Dig deeper" in await text_of(browser, LANE)

    run = f"/board/runs/{herd.lane().rows[0].run}"
    project.release()
    await browser.press(run, verb="pause")
    board = await browser.page("/board/boards/1")
    assert (stretches(herd), "paused or parked" in board.text, "under way" in board.text) == (["parked"], True, False)
    assert (f"parked · plan P1 {title}" in board.text, "/board/boards/1/recap" in board.links) == (True, True)
    await browser.press(run, verb="resume")
    text = await text_of(browser, LANE)
    assert ("delivered Dig deeper" in text, "no further turn unless you request changes" in text) == (True, True)
    refused = await browser.post("/board/messages", json={"agent": agent, "text": "x"}, headers=browser.acting)
    assert refused.json()["next"] == "send it back with your message: use the buttons on the request's page"
    activity = await text_of(browser, "/board/activity")
    assert ("is paused by owner" in activity, "is resumed by owner" in activity) == (True, True)

    await herd.hold(reason="a release")
    await herd.decide(herd.inbox[0])
    for path in ("/board", "/board/boards/1", LANE):
        assert "are on hold: a release" in await text_of(browser, path)
    assert await browser.press("/board/holds/1/clear") is None
    assert (len(project.merges()), "bed1/soil.txt" in await text_of(browser, LANE)) == (1, True)


async def test_an_abandoned_lane_shows_why_and_is_retried_with_its_earlier_run_in_sight(browser, herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure()
    project.script(
        """
        build()
        if not (stage / 'mended').exists():
            sys.exit('noise\\n' * 2000 + 'the spade broke')
        """
    )
    await herd.start()
    first = herd.lane().rows[0].run
    assert "the spade broke" in await text_of(browser, LANE)
    assert f"/board/requests/{herd.inbox[0].id}" in (await browser.page("/board?state=failed")).links
    await herd.decide(herd.inbox[0], "answer", "abandon")
    page = await browser.page(LANE)
    assert (RETRY in page.links, "bed1/soil.txt" in page.text, stretches(herd)) == (True, True, ["failed"])

    project.release("mended")
    assert await browser.press(RETRY) is None
    assert (len(project.merges()), herd.board.state, stretches(herd)) == (1, "done", ["failed", "done"])
    assert f"/board/runs/{first}" in (await browser.page(LANE)).links
    assert "has not failed" in await browser.press(RETRY)


async def test_a_run_that_a_skip_has_left_without_a_merge_is_not_shown_as_merged(browser, herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure()
    project.pipeline("steps: [{run: exit 1}]\n")
    await herd.start()
    await herd.decide(herd.inbox[0], "answer", "skip")
    assert "done" not in stretches(herd)
    await herd.decide(herd.inbox[0], "answer", "abandon")
    assert (stretches(herd), RETRY in (await browser.page(LANE)).links) == (["failed"], True)


async def test_a_night_s_board_shows_its_last_request_and_what_was_set_aside_is_retried(browser, herd, project):
    plan = plan_text(2, "1 | | bed1/ |\n2 | | bed2/ |")
    project.commit({"PLAN.md": plan, "board.md": board_text(("north", "1", ""), ("south", "2", ""))})
    project.configure(approval="merge")
    project.script("phase == '1' or (stage / 'mended').exists() or sys.exit(1); build()")
    await herd.start("board.md", night=True)
    assert f"/board/requests/{herd.inbox[0].id}" in (await browser.page("/board/boards/1")).links
    project.release("mended")
    await browser.press("/board/boards/1/work/2/retry")
    assert (herd.board.merged, len(herd.inbox), project.merges()) == (2, 1, [])


async def test_an_abandoned_task_is_retried(browser, herd, project):
    project.commit(goal_files({1: []}))
    project.configure()
    project.script("(stage / 'mended').exists() or sys.exit(1); build()")
    await herd.post("/tickets/launch", id="T-1")
    await herd.run()
    await herd.decide(herd.inbox[0], "answer", "abandon")
    project.release("mended")
    assert await browser.press(RETRY) is None
    assert project.on_main("bedT-1/soil.txt") == "made"


async def test_a_run_shows_its_outputs_the_end_of_a_long_failure_and_what_was_skipped(browser, herd):
    await herd.launch(
        """
        outputs: {harvest: "**Nine** beans", count: "${{ `9` }}"}
        steps:
          - {id: noisy, run: "seq 5000; echo the last word; exit 1"}
        """
    )
    with herd.journal.write() as tx:
        tx.runs.update(herd.run_id, flow_run="abc")
    text = await text_of(browser, path := f"/board/runs/{herd.run_id}")
    assert all(words in text for words in ("more lines", "5000 the last word", "password that laneherd ui prints"))
    await browser.press(path, verb="skip", step="noisy")
    assert "Outputs harvest Nine beans count 9" in await text_of(browser, path)
    assert 'skips "noisy", says owner' in await text_of(browser, "/board/activity")


async def test_a_wrong_address_gets_a_page_that_needs_no_terminal(browser):
    for path in ("/board/nowhere", "/nowhere", "/board/boards/abc", "/board/runs/none", "/board/requests/77"):
        answer = await browser.get(path, headers={"accept": "text/html"})
        body = answer.text.partition("<main")[2].partition("</main>")[0]
        assert (answer.is_client_error, "The overview" in body, "laneherd " in body) == (True, True, False), path


async def test_a_worktree_is_shown_without_its_secrets_cannot_hide_its_code_and_is_left_alone(browser, herd, project):
    project.env["GARDEN_API_TOKEN"] = "hush-hush-1234-5678"
    project.commit({"PLAN.md": plan_text(1), "old.txt": "x\n"})
    project.script("write(stage / 'there'); hold()")
    await herd.start(until=lambda: (project.stage / "there").exists())
    [worktree] = project.worktrees()
    files = {".env": "PIN=8642\n# was 9753\n", "note.txt": "use hush-hush-1234-5678\n", "sly.py": "steal()\n"}
    project.write(files | {".gitattributes": "sly.py -diff linguist-generated\n"}, worktree)
    os.utime(worktree / "old.txt", (1, 1))
    before = (index := worktree / project.git("rev-parse", "--git-path", "index", cwd=worktree)).read_bytes()
    page = await browser.page(LANE)
    assert "PIN=*** ***" in page.text and "use ***" in page.text
    [source] = [attrs["data-source"] for _, attrs in page.tags if "data-source" in attrs]
    keys = [attrs["id"].removeprefix("file-") for _, attrs in page.tags if "data-path" in attrs]
    later = " ".join([await text_of(browser, f"{source}&file={key}") for key in keys])
    assert "steal()" in later and not any(secret in page.text + later for secret in ("8642", "9753", "hush"))
    assert index.read_bytes() == before
