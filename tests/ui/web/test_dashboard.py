import asyncio
from dataclasses import astuple

import pytest

from laneherd.adapters.git.runner import Git
from laneherd.ui.views.diffs import Diff
from laneherd.ui.views.figures import figures
from laneherd.ui.views.timeline import timeline
from support.browser import HOSTILE, IN_MARKDOWN, Page, signed_in_browser  # noqa: F401
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import board_text, plan_text
from support.tasks import goal_files

pytestmark = pytest.mark.anyio


async def waiting_for_approval(herd, project, plan=None):
    project.commit({"PLAN.md": plan or plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    return herd.inbox[0]


async def three_lanes(herd, project):
    """One waits for the owner, one works, and one is ready."""
    table = "\n".join(f"{n} | | `bed{n}/**` | " for n in (1, 2, 3))
    board = board_text(("north", "1", ""), ("south", "2", ""), ("east", "3", ""))
    project.commit({"PLAN.md": plan_text(3, table), "board.md": board})
    project.configure(approval="merge", lanes={"max": 1})
    project.script("phase == '1' or hold(); build()")
    await herd.start("board.md", until=lambda: herd.inbox and project.prompts("2"))


async def test_the_overview_has_requests_then_lanes_then_ready_work_and_can_be_searched(browser, herd, project):
    await three_lanes(herd, project)
    text = (await browser.page("/board")).text
    places = [text.index(words) for words in ("Merge P1 Bed 1", "Blocked 1 north", "Working 1 south", "Ready 1 east")]
    assert (places, "1 thing waits for you" in text) == (sorted(places), True)
    for query, lanes in {"q=SOUTH+bed": ["south"], "state=ready": ["east"], "project=other": []}.items():
        text = (await browser.page(f"/board?{query}")).text
        assert [name for name in ("north", "south", "east") if name in text] == lanes


async def test_launch_starts_ready_work_over_the_cap_once(browser, herd, project):
    await three_lanes(herd, project)
    path, work = f"/board/boards/{herd.board_id}/launch", {"lane": "east", "title": "P3 Bed 3"}
    assert await browser.press(path, lambda: project.prompts("3"), **work) is None
    assert await browser.press(path, lambda: True, **work) == "that work no longer waits for a free lane"


async def test_launch_starts_a_task_of_a_goal_that_takes_only_what_is_launched(browser, herd, project):
    project.commit(goal_files({1: [], 2: []}))
    project.configure(approval="merge")
    await herd.post("/tickets/launch", id="T-1")
    await herd.run()
    assert "T-2 Bed T-2 has not been launched" in (await browser.page("/board")).text
    assert await browser.press("/board/boards/1/launch", ticket="T-2") is None
    assert [request.lane for request in herd.inbox] == ["T-1", "T-2"]


async def test_a_request_s_page_has_the_diff_and_the_checks_and_approves_or_sends_back(browser, herd, project):
    project.script("build(); write('bed1/soil.txt', f'turn {turn}\\n')")
    first = await waiting_for_approval(herd, project)
    text = (await browser.page(path := f"/board/requests/{first.id}")).text
    assert all(words in text for words in ("bed1/soil.txt new +1", "turn 1", "test passed", "Request changes"))
    assert "yours would be lost" in await browser.press(path, verb="approve", head=first.head, text="Deeper")
    await browser.press(path, verb="reject", head=first.head, text="Deeper")
    [second] = herd.inbox
    assert ("> Deeper" in project.prompts()[1], f"/board/requests/{second.id}" in (await browser.page(path)).links) == (
        True,
        True,
    )
    await browser.press(path := f"/board/requests/{second.id}", verb="approve", head=second.head)
    text = (await browser.page(path)).text
    assert (project.on_main("bed1/soil.txt"), "Approved by owner" in text, "turn 2" in text) == ("turn 2", True, True)
    with herd.journal.read() as tx:
        assert tx.requests.get(second.id).route == "dashboard"


async def test_a_page_whose_head_has_moved_says_so_and_approves_nothing(browser, herd, project):
    request = await waiting_for_approval(herd, project)
    path = f"/board/requests/{request.id}"
    assert "another commit" in await browser.press(path, verb="approve", head="0" * 40)
    project.commit({"bed1/weed.txt": "late"}, project.worktrees()[0])
    page = await browser.page(path)
    assert ("so this page approves nothing" in page.text, "Approve " in page.text) == (True, False)
    assert "supersede" in await browser.press(path, verb="approve", head=request.head)
    assert (project.merges(), herd.inbox[0].head != request.head) == ([], True)


async def test_a_choice_answers_a_question_and_a_run_is_paused_resumed_and_skipped(browser, herd):
    await herd.launch(
        """
        outputs: {soil: "${{ steps.soil.answer }}"}
        steps:
          - {id: soil, uses: ask.question, with: {text: "Which?", options: [Clay, Loam]}}
          - {id: rest, uses: wait, with: {for: 9h}}
        """
    )
    path, run = f"/board/requests/{herd.inbox[0].id}", f"/board/runs/{herd.run_id}"
    assert "no such choice" in await browser.press(path, choice="Sand", head="")
    await browser.press(path, choice="Loam", head="")
    await browser.press(run, verb="pause")
    assert (herd.job.state, "Resume" in (await browser.page(run)).text) == ("paused", True)
    await browser.press(run, verb="resume")
    assert "rest started Skip" in (await browser.page(run)).text
    await browser.press(run, verb="skip", step="rest")
    assert (herd.job.state, herd.job.outputs) == ("completed", {"soil": "Loam"})


async def test_skip_is_not_offered_where_it_would_take_other_steps_too(browser, herd):
    await herd.launch(
        "steps:\n- {uses: ask.approval, with: {text: Staging}}\n- {uses: ask.approval, with: {text: Live}}"
    )
    assert "ask.approval started Reports" in (await browser.page(f"/board/runs/{herd.run_id}")).text


async def test_a_diff_names_every_file_and_marks_what_it_does_not_show(project):
    before, git = project.git("rev-parse", "HEAD"), Git(project.root, project.env)
    modules = '[submodule "lib"]\npath = lib\nurl = ../lib\nignore = all\n'
    project.git("update-index", "--add", "--cacheinfo", f"160000,{before},lib")
    project.commit({".gitmodules": modules, "a.lock": "x\n" * 6000, "b.py": "#\0", "c d.py": "+ok\x1b[8m\rhidden\n"})
    diff = await Diff.between(git, before, "HEAD")
    assert [(file.name, file.added, file.is_whole) for file in diff.files] == [
        (".gitmodules", 4, True),
        ("a.lock", 6000, False),
        ("b.py", 0, False),
        ("c d.py", 1, True),
        ("lib", 1, True),
    ]
    assert (diff.files[3].lines[-1], "2 files" in diff.warning) == (("added", "++ok\ufffd[8m\ufffdhidden"), True)


async def test_a_browser_that_has_the_current_page_is_answered_when_it_changes(browser, herd, project):
    request = await waiting_for_approval(herd, project)
    version = (await browser.get("/board")).headers["laneherd-version"]
    waiting = asyncio.create_task(browser.get("/board", headers={"laneherd-version": version}))
    await asyncio.sleep(0.3)
    assert not waiting.done()
    await herd.decide(request)
    assert "Nothing waits for you" in (await waiting).text


async def test_outside_text_stays_text_on_every_page_and_no_page_asks_the_forge(hub, browser, herd, project):
    plan = plan_text(1).replace("Bed 1", IN_MARKDOWN).replace("# Garden", f"# {HOSTILE}\n\n{HOSTILE}")
    project.commit({"PLAN.md": plan})
    project.git("push", "--quiet", "origin", "main")
    project.script(f"build(); write('<img src=x>', {HOSTILE!r}); print({HOSTILE!r})")
    hub.configure(approval="merge")
    await herd.start()
    hub.stage.comment(1, "mallory", HOSTILE)
    hub.stage.check(hub.head(), HOSTILE, "green")
    await hub.until(lambda: herd.inbox)
    hub.stage.down = True
    board, run = f"/board/boards/{herd.board_id}", herd.lane().rows[0].run
    paths = ["/board", "/board/activity", board, f"{board}/lane?name=plan", f"/board/runs/{run}"]
    for path in [*paths, f"/board/requests/{herd.inbox[0].id}", "/board/runs/<script>alert(1)", f"/board?q={HOSTILE}"]:
        page = Page((await browser.get(path)).text)
        assert ("<script>alert(1)" in page.text or "q=" in path, page.count("script"), page.count("img")) == (
            True,
            1,
            0,
        )
        assert [
            link for link in page.links if not link.startswith(("/board", "http://", "https://", "#", "data:,"))
        ] == []


async def test_the_figures_the_timeline_and_the_graph_follow_a_board(browser, herd, project):
    project.script("turn > 1 and build()")
    await waiting_for_approval(herd, project, plan_text(2))
    assert "Critical path: P1 Bed 1 → P2 Bed 2" in (await browser.page(f"/board/boards/{herd.board_id}")).text
    herd.ahead += 2 * 86400
    await herd.decide(herd.inbox[0])
    with herd.journal.read() as tx:
        (days, total), [lane] = figures(tx, (herd.record.id,)), timeline(tx, herd.board_id).lanes.values()
    assert astuple(total) == pytest.approx((1, 2 * 86400, 2 * 86400, 2), abs=300)
    assert ([day.merged for day in days.values()], sum(day.waited for day in days.values())) == (
        [0, 0, 0, 0, 0, 0, 1],
        pytest.approx(total.waited),
    )
    assert [stretch.state for stretch in lane] == ["done", "blocked", "working", "blocked"]
    assert "Merged 1 Ready to merged, median 2 d" in (await browser.page("/board/figures")).text
