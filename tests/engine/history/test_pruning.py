import os
from pathlib import Path

import pytest

from laneherd.core.errors import Invalid, Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.engine.history.pruning import EVERY, FIRST_AFTER, Pruner, prune
from laneherd.journal import events
from laneherd.journal.db.rows import Table
from laneherd.journal.db.transaction import Transaction
from laneherd.journal.events import Subject, emit
from laneherd.journal.recap import recap_of
from laneherd.journal.records.tickets import ClaimRecord
from laneherd.ui.cli.output import status_text
from laneherd.ui.web import details
from laneherd.ui.web.lane_page import lane_page
from laneherd.ui.web.overview import Search, overview
from laneherd.ui.web.request_page import Choice, request_page
from laneherd.ui.web.run_page import run_page
from support.history import DAY, Past
from support.project import board_text, plan_text
from support.tracker_boards import JiraBoard

pytestmark = pytest.mark.anyio
ONCE = "steps: [run: ['true']]\n"


def report(herd):
    """What the `report` flow does."""
    with herd.journal.write() as tx:
        for feed in tx.feeds.all():
            for reader in ("report", events.ARCHIVE):
                events.advance(tx, reader, feed.project, feed.board, feed.seq)


def happen(herd, text="news", kind="run.report"):
    with herd.journal.write() as tx:
        emit(tx, Subject(herd.record.id), kind, text)


async def age(herd, days=91, reported=True):
    """So long after all that has happened, and with an event of today."""
    herd.ahead += days * DAY
    happen(herd, "today")
    if reported:
        report(herd)
    await prune(herd.services, pause=0)


def rows(herd, table, **filters):
    with herd.journal.read() as tx:
        return getattr(tx, table).all(**filters)


def sizes(herd):
    tables = [name for name, each in vars(Transaction).items() if isinstance(each, Table)]
    return {name: len(rows(herd, name)) for name in tables}


def users_config(herd, tmp_path, text):
    (tmp_path / "config/laneherd").mkdir(parents=True, exist_ok=True)
    (tmp_path / "config/laneherd/config.yaml").write_text(text)
    herd.project.env["XDG_CONFIG_HOME"] = str(tmp_path / "config")


def texts(herd):
    return [event.text for event in herd.events("run.report") if event.text != "today"]


async def test_a_finished_board_is_pruned_and_reads_as_before_and_nothing_is_built_again(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge", check={"reviewers": [], "published": {"paths": "bed1/", "terms": ["Initech"]}})
    project.script("build(); write('bed1/sign', 'for Initech' if turn == 1 else 'for all')")
    await herd.start()
    await herd.approve_all()
    [row], last = herd.lane().rows, herd.events()[-1].seq
    [folded] = project.git("for-each-ref", "--format=%(refname)", "refs/laneherd/folded").split()
    project.git("update-ref", promised := "refs/laneherd/folded/by-the-release", folded)
    decisions, before, tallies = await herd.get("/decisions"), await herd.get("/boards"), rows(herd, "tallies")
    shown = await request_page(herd.services, decisions[-1].id, Choice())

    await age(herd, days=89)
    assert rows(herd, "steps", run=row.run) and herd.events("pr.merged")
    await age(herd, days=2)

    left = sizes(herd)
    assert not any(left[name] for name in ("steps", "memos", "children", "definitions", "merges", "greens"))
    assert {event.text for event in herd.events()} == {"today"}
    assert project.git("for-each-ref", "--format=%(refname)", "refs/laneherd/folded") == promised
    assert decisions and await herd.get("/decisions") == decisions
    assert tallies and rows(herd, "tallies") == tallies
    assert (await herd.get("/boards")).boards == before.boards
    assert (await herd.get("/run", name=row.run)).pruned
    assert "Its steps are pruned" in await run_page(herd.services, "", row.run)
    assert "Its steps are pruned" in await lane_page(herd.services, "", herd.board_id, "plan")
    assert "P1" in details.board_page(herd.services, "", herd.board_id)
    assert "P1" in overview(herd.services, "", Search())
    # Its repairs were told by the events. The diff and the decision stay.
    diff_and_decision = shown[shown.index('<section id="diff"') :]
    assert (await request_page(herd.services, decisions[-1].id, Choice())).endswith(diff_and_decision)
    assert (await herd.post("/digest", since=0)).merged == []
    with pytest.raises(Refusal, match="its steps are pruned"):
        await herd.order("retry", run=row.run)

    project.configure()
    project.script("build()")
    project.commit({"PLAN.md": project.on_main("PLAN.md") + "\n## Phase 2: Bed 2\n- [ ] Dig bed 2\n"})
    await herd.start(proof=False)
    assert (herd.board.state, len(project.prompts("1")), len(project.merges())) == ("done", 2, 2)
    assert herd.events()[0].seq > last


async def test_work_that_has_not_landed_keeps_all_of_its_run(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    await herd.start(into="night", proof=False)
    [landing], [row] = herd.inbox, herd.lane().rows
    steps = rows(herd, "steps", run=row.run)
    await herd.order("cancel", run=landing.run)
    await age(herd)
    assert rows(herd, "steps", run=row.run) == steps
    assert herd.events("pr.merged")

    await herd.merge("night")
    await herd.approve_all()
    assert project.merges()
    await age(herd)
    assert rows(herd, "steps", run=row.run) == []


@pytest.mark.parametrize(
    ("table", "change"),
    [
        ("boards", {"base": "another", "target": "trunk"}),
        ("works", {"state": "failed"}),
        ("works", {"state": "abandoned"}),
        ("works", {"state": "undone"}),
        ("requests", {"state": "open"}),
        ("agents", {"closed": None}),
        ("runs", {"untidy": True}),
    ],
)
async def test_a_run_stays_whole_while_anything_needs_it(herd, table, change):
    await herd.up()
    with herd.journal.write() as tx:
        Past(tx, herd.record.id).write(boards=1, phases=1, runs=0, changes=0)
        first = getattr(tx, table).all()[0]
        getattr(tx, table).update(first.id, **change)
    before = sizes(herd)
    await age(herd, days=0)
    assert sizes(herd)["steps"] == before["steps"] > 0
    assert herd.events("pr.merged")

    with herd.journal.write() as tx:
        getattr(tx, table).put(first)
    await age(herd, days=0)
    assert (sizes(herd)["steps"], herd.events("pr.merged")) == (0, [])


async def test_runs_that_come_and_go_leave_nothing_behind(herd, project):
    await herd.launch(ONCE)
    await age(herd)
    before = sizes(herd)
    await herd.launch(ONCE)
    await herd.spawn("Look around")
    await herd.later(2 * 3600)
    await herd.launch("steps: [run: ['sh', '-c', 'sleep 60']]\n", until=lambda: sizes(herd)["children"] > 2)
    await herd.order("cancel", now=True)
    output, logs = (list(herd.services.home.path.glob(f"{name}/*")) for name in ("children", "agents"))
    assert output and logs
    await age(herd)
    assert sizes(herd) == before
    assert not any(map(Path.exists, [*output, *logs]))


async def test_a_failed_run_can_be_retried_until_the_same_has_run_again(herd, project):
    await herd.launch("steps: [{run: ['test', '-e', 'mended']}]\n")
    first = herd.job
    await age(herd)
    assert (first.state, herd.job) == ("failed", first)
    await herd.launch("job")
    await age(herd)
    assert [run.id for run in rows(herd, "runs")] == [herd.run_id]
    project.write({"mended": ""})
    await herd.order("retry")
    assert herd.job.state == "completed"


async def test_an_event_stays_until_the_report_each_channel_and_each_trigger_has_had_it(herd, project):
    project.configure(notify=[{"url": "${{ secrets.UNSET }}"}])
    project.pipeline("triggers: [event: deploy.failed]\n" + ONCE, "mend")
    await herd.up()
    happen(herd)
    [channel], [trigger], seq = rows(herd, "channels"), rows(herd, "triggers"), herd.events()[-1].seq
    for behind in ("report", "channels", "triggers", None):
        with herd.journal.write() as tx:
            tx.channels.update(channel.id, seq=seq - (behind == "channels"))
            tx.triggers.update(trigger.id, seq=seq - (behind == "triggers"))
        await age(herd, reported=behind != "report")
        assert texts(herd) == (["news"] if behind else []), behind


async def test_a_trigger_does_not_fire_again_and_no_number_is_given_out_twice(herd, project):
    project.pipeline("triggers: [event: deploy.failed]\nsteps: [run: ['sh', '-c', 'echo ran >> log']]", "mend")
    await herd.up()
    happen(herd, kind="deploy.failed")
    await herd.run()
    last = herd.events()[-1].seq
    report(herd)
    herd.ahead += 91 * DAY
    await prune(herd.services, pause=0)
    assert ([event.seq for event in herd.events()], rows(herd, "runs")) == ([last], [])
    await herd.restart()
    happen(herd)
    assert (project.log(), herd.events()[-1].seq) == (["ran"], last + 1)


async def test_who_still_watches_gets_everything_and_who_never_came_back_holds_nothing(herd):
    async def watch(caller, everything=False):
        return await herd.post("/reports", caller, everything=everything, seconds=0)

    await herd.up()
    steady, gone = Caller("coordinator", "steady"), Caller("coordinator", "gone")
    await watch(gone)
    happen(herd)
    herd.ahead += 60 * DAY
    assert await watch(steady) == []
    await age(herd, days=31)
    assert "news" in [event.text for event in await watch(steady, everything=True)]
    with herd.journal.write() as tx:
        events.advance(tx, f"watch {steady}", herd.record.id, None, events.latest(tx))
    await age(herd, days=1)
    assert texts(herd) == []
    assert [event.text for event in await watch(gone, everything=True)] == ["today", "today"]


@pytest.mark.parametrize(
    ("config", "days"),
    [
        ("history: {keep: 10d}", 10),
        ("history:", 90),
        ("history: {keep: forever}", None),
        ("history: {keep: 1d}", None),
        ("histroy: {keep: forever}", None),
        ("history: {keep: [", None),
    ],
)
async def test_the_users_config_says_how_long_and_a_faulty_one_prunes_nothing(herd, tmp_path, config, days):
    users_config(herd, tmp_path, "")
    await herd.up()
    users_config(herd, tmp_path, config)
    happen(herd)
    await age(herd, days=(days or 1000) - 1)
    assert texts(herd) == ["news"]
    await age(herd, days=2)
    assert texts(herd) == ([] if days else ["news"])


async def test_a_project_cannot_say_how_long_and_a_wrong_time_is_explained(herd, project, tmp_path):
    await herd.up()
    project.configure(history={"keep": "7d"})
    with pytest.raises(Invalid, match="is about this machine"):
        herd.services.checkout(herd.record.id).config()
    project.configure()
    for keep, told in (("1d", "the least is 7d"), ("never", "like 90d, or forever"), ("90", "like 90d, or forever")):
        users_config(herd, tmp_path, f"history: {{keep: {keep}}}")
        herd.services.environments[herd.record.id] = project.env
        with pytest.raises(Invalid, match=told):
            herd.services.checkout(herd.record.id).config()


async def test_the_engine_prunes_soon_after_its_start_and_then_daily_and_the_file_stops_growing(herd, journal_url):
    await herd.up()
    pruner, pages = Pruner(herd.services), []
    for _ in range(3):
        with herd.journal.write() as tx:
            Past(tx, herd.record.id).write(boards=1, phases=0, runs=0, changes=1200)
        await pruner.look()
        assert len(herd.events()) >= 1200
        herd.ahead += EVERY if pages else FIRST_AFTER
        await pruner.look()
        assert len(herd.events()) == 1
        with herd.journal.read() as tx:
            # PostgreSQL has its own vacuum.
            pages.append(0 if journal_url else tx.connection.run("PRAGMA page_count")[0][0])
    assert pages[2] <= pages[1] + 1


async def test_status_has_the_latest_finished_boards_and_the_others_on_request(herd):
    await herd.up()
    with herd.journal.write() as tx:
        Past(tx, herd.record.id).write(boards=16, phases=1, runs=0, changes=0)
        boards = tx.boards.all()
        tx.boards.update(boards[7].id, ended=tx.now - 29 * DAY)
        tx.requests.update(tx.requests.find(board=boards[0].id).id, state="open")
    status = await herd.get("/boards")
    assert [board.name for board in status.boards] == [boards[n].name for n in (0, 7, 10, 11, 12, 13, 14)]
    assert status_text(status).endswith("laneherd status --finished")
    everything = await herd.get("/boards", finished=True)
    assert (len(everything.boards), everything.has_earlier_boards) == (16, False)


async def test_a_board_that_never_ends_is_pruned_around_what_is_under_way(herd, project):
    with JiraBoard() as jira:
        jira.board(project, keep_running=True)
        jira.add(1)
        await herd.start("shop", proof=False)
        project.configure(approval="merge")
        jira.add(2)
        await herd.later(3600)
        await herd.tick()
        [first], [second] = (herd.lane(f"SHOP-{number}").rows for number in (1, 2))
        told = list(jira.issues[1].comments)
        await age(herd)
        assert not (rows(herd, "steps", run=first.run) or herd.events(run=first.run) or herd.events("board.started"))
        assert rows(herd, "steps", run=second.run) and herd.events("lane.started", run=second.run)
        assert "SHOP-1" in details.board_page(herd.services, "", herd.board_id)

        jira.add(3, [1])
        await herd.restart()
        await herd.tick()
        await herd.approve_all()
        assert (herd.board.state, len(project.merges()), len(project.prompts())) == ("running", 3, 3)
        assert jira.issues[1].comments == told
        assert "Dug SHOP-1." in project.prompts()[-1]


async def test_a_run_stays_until_its_ticket_has_been_told(herd):
    await herd.up()
    with herd.journal.write() as tx:
        Past(tx, herd.record.id).write(boards=1, phases=1, runs=0, changes=0)
        [work] = tx.works.all()
        tx.claims.add(ClaimRecord(id=work.id, board=work.board, commit="claim", begun=True))
    await age(herd, days=0)
    assert rows(herd, "steps") and herd.events("pr.merged")


async def test_a_revert_is_noticed_after_a_running_plans_first_phase_is_pruned(herd, project):
    plan = plan_text(2, "1 | none | bed1/ |\n2 | none | bed2/ |")
    project.commit({"PLAN.md": plan, "board.md": board_text(("east", "1", ""), ("west", "2", ""))})
    project.script("build() if phase == '1' else exit(1)")
    await herd.start("board.md", proof=False)
    [first] = herd.lane("east").rows
    await age(herd)
    assert (herd.board.state, rows(herd, "steps", run=first.run)) == ("running", [])
    project.git("revert", "--no-edit", "HEAD")
    await herd.tick()
    assert herd.events("pr.undone")


@pytest.mark.parametrize("state", ["waiting", "started", "failed"])
async def test_work_that_another_board_builds_on_keeps_its_agents_words(herd, state):
    await herd.up()
    with herd.journal.write() as tx:
        Past(tx, herd.record.id).write(boards=3, phases=1, runs=0, changes=0)
        first, _, last = tx.works.all()
        dependant = last.definition.model_copy(update={"needs": tuple(first.definition.builds)})
        tx.works.update(last.id, state=state, definition=dependant)
    await age(herd, days=0)
    assert rows(herd, "steps", run=first.run)
    with herd.journal.write() as tx:
        tx.works.update(last.id, state="merged")
    await age(herd, days=0)
    assert not rows(herd, "steps", run=first.run)


async def test_a_night_that_waits_for_months_keeps_its_account_and_the_next_builds_nothing_again(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    await herd.start(night=True, proof=False)
    with herd.journal.write() as tx:
        emit(tx, Subject(herd.record.id, herd.board_id), "profile.outage", "claude is down")
    await age(herd)
    with herd.journal.read() as tx:
        assert "claude is down" in recap_of(tx, tx.boards.get(herd.board_id)).providers[0]
    await herd.approve_all()
    await age(herd)
    assert rows(herd, "steps") == []

    project.commit({"PLAN.md": project.on_main("PLAN.md") + "\n## Phase 2: Bed 2\n- [ ] Dig bed 2\n"})
    await herd.start(night=True, proof=False)
    await age(herd)
    await herd.approve_all()
    assert (len(project.prompts("1")), len(project.prompts("2"))) == (1, 1)
    assert "- [x] Dig bed 2" in project.on_main("PLAN.md")


async def test_an_earlier_try_stays_until_the_branch_with_the_later_one_has_landed(herd):
    await herd.up()
    with herd.journal.write() as tx:
        Past(tx, herd.record.id).write(boards=2, phases=2, runs=0, changes=0)
        landing, _, work, other = tx.works.all()
        earlier = tx.runs.update(other.run, work=work.id, ended=tx.now - 300 * DAY)
        tx.works.update(landing.id, outside="integration", branch=work.merged_into)
        tx.runs.update(landing.run, ended=tx.now - 250 * DAY)
    await age(herd, days=0)
    assert rows(herd, "steps", run=earlier.id)


async def test_an_obstacle_that_comes_back_is_asked_about_anew(herd, project):
    """Its requests are numbered by those before them, so a gap would lead to an old answer."""
    project.configure(commands={"install": "no-such-installer"})
    await herd.launch("steps: [{uses: agent.prompt, with: {prompt: Dig, worktree: true}}]\n")
    await herd.order("cancel")
    await herd.launch("job")
    await herd.decide(herd.inbox[0], "answer", "retry")
    await herd.order("cancel")
    await age(herd)
    await herd.launch("job")
    assert [request.topic for request in herd.inbox] == ["obstacle"]


async def test_a_late_reader_is_not_woken_for_a_request_that_is_pruned(herd):
    await herd.launch("steps: [{uses: ask.approval, with: {text: 'Go on?'}}]\n")
    await herd.order("cancel")
    herd.ahead += 60 * DAY
    await herd.post("/reports", everything=False, seconds=0)
    await age(herd, days=31)
    assert herd.events("request.approval") and not rows(herd, "requests")
    assert await herd.post("/reports", everything=False, seconds=0) == []


async def test_a_clock_that_jumps_has_a_day_to_be_put_right(herd):
    await herd.up()
    happen(herd)
    happen(herd, "today")
    report(herd)
    pruner = Pruner(herd.services)
    herd.ahead += 3650 * DAY
    restarted = Pruner(herd.services)
    for _ in range(2):
        await pruner.look()
        await restarted.look()
        herd.ahead += FIRST_AFTER
    assert texts(herd) == ["news"]
    for herd.ahead in range(0, 101 * DAY, 20 * DAY):
        await pruner.look()
    assert texts(herd) == []


async def test_old_images_go_with_the_daily_pruning(herd):
    await herd.up()
    old, new = (herd.services.home.directory("attachments") / name for name in ("old.png", "new.png"))
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    pruner = Pruner(herd.services)
    herd.ahead += FIRST_AFTER
    await pruner.look()
    assert (old.exists(), new.exists()) == (False, True)


async def test_a_project_whose_checkout_is_gone_holds_up_no_pruning(herd, project):
    await herd.launch(ONCE)
    project.root.rename(project.root.with_name("moved"))
    await age(herd)
    assert rows(herd, "runs") == []
