"""Real checkouts and dev servers, with a stand-in for the browser. tests/real/test_screenshots.py has Chromium."""

from pathlib import Path

import psutil
import pytest

from laneherd.core.recap.wording import branch_status
from laneherd.engine.lanes.recap import board_recap
from support.browser import signed_in_browser  # noqa: F401
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import plan_text
from support.screenshots import SERVER, pictured, without_a_browser
from support.stacks import asked

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def _no_browser(monkeypatch):
    without_a_browser(monkeypatch)


def site(project, dev="", phases=1, screenshots=None, **config):
    """`dev` runs before the server, in the checkouts for screenshots. The lane's own server is left out."""
    project.commit({"PLAN.md": plan_text(phases), "index.html": "old\nerror: known", "about.html": "about"})
    dev = f"case $PWD in */worktrees/*) exec sleep 600;; esac; echo $$ >> {project.stage}/servers; {dev}\n{SERVER}"
    settings = {"pages": ["/", "/about.html"]} | (screenshots or {})
    project.configure(**{"approval": "merge", "commands": {"dev": dev}, "screenshots": settings} | config)
    project.script("build(); write('index.html', f'phase {phase}, turn {turn}')")


def servers(project):
    """Whether each still runs."""
    file = project.stage / "servers"
    return [psutil.pid_exists(int(pid)) for pid in file.read_text().split()] if file.exists() else []


async def test_an_approval_shows_its_own_two_commits_and_a_new_head_gets_new_pictures(browser, herd, project):
    site(project)
    page = "new\nerror: known\nerror: <b>@all</b> \x1b[31m"
    project.script(f"build(); write('index.html', {page!r} + str(turn))")
    await herd.start(proof=False)
    [request] = herd.inbox
    assert pictured(request) == ["old\nerror: known", f"{page}1", "about"]
    assert request.text.split("\n")[1] == "Screenshots: 1 differs, 1 looks the same, 1 new console error."
    assert "\n  / differs (1 new console error; 1 console error as before)\n  > <b>@all</b> 1\n" in request.text
    shown = await browser.page(path := f"/board/requests/{request.id}")
    assert "<b>@all</b> 1 1 console error that the base has too known" in shown.text
    assert all(tag != "b" for tag, _ in shown.tags)
    assert (await browser.get(f"{path}/attachments/1")).content.endswith(f"{page}1".encode())

    await herd.decide(request, "reject", "Again")
    assert pictured(herd.inbox[0])[1] == f"{page}2"
    await herd.approve_all()
    assert (len(project.merges()), project.worktrees(), servers(project)) == (1, [], [False] * 4)


async def test_stacked_work_is_compared_with_the_work_below(herd, project):
    site(project, phases=2, screenshots={"pages": "/", "paths": "*.html"}, lanes={"stack": 1})
    await herd.start(proof=False)
    assert pictured(asked(herd, 2)) == ["phase 1, turn 1", "phase 2, turn 1"]


async def test_a_night_pays_once_and_its_final_request_and_recap_show_the_whole_change(herd, project):
    site(project, phases=2, screenshots={"pages": "/"})
    await herd.start(proof=False, night=True)
    [request] = herd.inbox
    assert (pictured(request), servers(project)) == (["old\nerror: known", "phase 2, turn 1"], [False, False])
    with herd.journal.read() as tx:
        board = tx.boards.get(herd.board_id)
    assert branch_status(await board_recap(herd.services, board)).endswith(" Screenshots: 1 differs.")


async def test_they_need_no_step_and_come_even_where_the_gate_asks(herd, project):
    site(project, screenshots={"pages": "/"})
    project.pipeline("""
    steps:
      - uses: worktree.open
      - {uses: agent.prompt, with: {prompt: Dig}}
      - uses: lane.verify
      - uses: pr.publish
      - uses: merge.wait
    """)
    await herd.start(proof=False)
    assert pictured(herd.inbox[0]) == ["old\nerror: known", "phase 1, turn 1"]


async def test_what_has_changed_while_they_were_taken_counts_before_anything_is_asked(herd, project):
    site(project, f"until test -e {project.stage}/go; do sleep 0.05; done", screenshots={"pages": "/"})
    await herd.start(proof=False, until=lambda: servers(project))
    project.configure(commands={"dev": SERVER}, approval="merge", screenshots={"pages": "/about.html"})
    (project.stage / "go").touch()
    await herd.run()
    assert pictured(herd.inbox[0]) == ["about"]


async def test_on_a_forge_they_come_with_the_approval_to_publish_and_are_not_taken_again(hub, herd, project):
    dev = f"case $PWD in */worktrees/*) exec sleep 600;; esac; echo $$ >> {project.stage}/servers; {SERVER}"
    hub.configure(approval="publish", commands={"dev": dev}, screenshots={"pages": "/bed1/soil.txt"})
    await herd.start(proof=False)
    assert (herd.inbox[0].topic, "/bed1/soil.txt is new" in herd.inbox[0].text) == ("publish", True)
    await herd.approve_all()
    await hub.finish()
    assert (hub.pull().state, servers(project)) == ("merged", [False, False])


async def test_a_change_outside_the_paths_gets_none(herd, project):
    site(project, screenshots={"paths": "web/**"})
    await herd.start(proof=False)
    assert ("Screenshots" in herd.inbox[0].text, servers(project)) == (False, [])


async def test_a_server_that_exits_or_never_answers_is_shown_and_costs_no_turn(herd, project):
    dev = "grep -q old index.html && exec sleep 600; echo no vite for $KEY; exit 7"
    site(project, dev, lanes={"env": {"KEY": "${{ secrets.KEY }}"}})
    herd.secrets["KEY"] = "hunter2hunter2"
    await herd.start(proof=False, until=lambda: servers(project))
    await herd.later(61)
    [request] = herd.inbox
    assert "\nScreenshots: none could be taken.\n" in request.text
    assert "Before the change, the dev server had not answered on $PORT after 60 s" in request.text
    assert "After the change, the dev server exited with code 7\n  > no vite for ***" in request.text
    assert (len(project.prompts()), servers(project)) == (1, [False, False])


async def test_a_restart_or_a_cancel_leaves_no_server_and_no_checkout(herd, project):
    site(project, "exec sleep 600")
    await herd.start(proof=False, until=lambda: servers(project))
    await herd.crash()
    await herd.run(until=lambda: len(servers(project)) == 2)
    assert servers(project) == [False, True]
    checkout = Path(psutil.Process(int((project.stage / "servers").read_text().split()[1])).cwd())
    with herd.journal.read() as tx:
        [work] = tx.works.all()
    await herd.order("cancel", run=work.run, now=True)
    assert (servers(project), checkout.exists()) == ([False, False], False)


async def test_turned_off_while_the_engine_is_down_they_keep_no_server_and_no_command_slot(herd, project):
    site(project, "exec sleep 600")
    await herd.start(proof=False, until=lambda: servers(project))
    await herd.crash()
    project.configure(approval="merge", screenshots={"pages": []})
    await herd.run()
    assert ("Screenshots" in herd.inbox[0].text, servers(project)) == (False, [False])
    with herd.journal.read() as tx:
        assert [lease for lease in tx.leases.all() if "commands:" in lease.name and lease.holder] == []


async def test_a_checkout_that_fails_is_shown_without_the_secrets_that_git_quotes(herd, project):
    site(project)
    project.env["DEPLOY_TOKEN"] = "hunter2hunter2hunter2"
    project.commit({".gitattributes": "about.html filter=keyed\n"})
    smudge = "case $PWD in */test-merges/*) echo bad key hunter2hunter2hunter2 >&2; exit 1;; esac; cat"
    for key, value in {"smudge": smudge, "clean": "cat", "required": "true"}.items():
        project.git("config", f"filter.keyed.{key}", value)
    await herd.start(proof=False)
    assert "the commit could not be checked out" in (text := herd.inbox[0].text)
    assert "bad key ***" in text and "hunter2" not in text


async def test_without_playwright_start_and_the_request_name_the_fix(herd, project, monkeypatch):
    monkeypatch.setattr("laneherd.adapters.browser.launching.find_spec", lambda _: None)
    site(project)
    await herd.start(proof=False)
    assert "pipx inject laneherd playwright" in str(herd.announcement)
    assert "pipx inject laneherd playwright" in herd.inbox[0].text
