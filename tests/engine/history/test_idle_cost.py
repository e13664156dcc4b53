"""What an idle engine asks of the journal costs the same after a long history. No clock is read: the cost of a
statement is SQLite's count of its instructions, or the rows that PostgreSQL's plan has gone through."""

import sqlite3
from collections import Counter
from types import SimpleNamespace

import pytest

from laneherd.core.inbox.vetting import TIME_LIMIT
from laneherd.deployments.catalog import Catalog
from laneherd.engine.agents.jobs import check_jobs
from laneherd.engine.agents.sidebar import Sidebar
from laneherd.engine.boards.hand_edits import notice_merges_by_hand
from laneherd.engine.boards.loop import advance_board
from laneherd.engine.forge.watcher import poll
from laneherd.engine.hosts.staying_awake import StayingAwake
from laneherd.engine.hosts.stock_monitor import StockMonitor
from laneherd.engine.inbox.reminders import remind
from laneherd.engine.lanes.base_moves import notice_all_base_moves
from laneherd.engine.projects.file_changes import FileChanges
from laneherd.engine.runs.triggers import fire_on_events
from laneherd.engine.webhooks.listener import WebhookListener
from laneherd.journal import events, hosts
from laneherd.journal.db.rows import Rows
from laneherd.journal.db.store import Connection
from laneherd.journal.due import Job, due, overdue
from laneherd.journal.records.boards import ProjectRecord
from laneherd.journal.records.hosts import CloneRecord
from laneherd.ui.views.figures import figures
from laneherd.ui.web import details
from laneherd.ui.web.overview import Search, overview
from laneherd.ui.web.run_page import run_page
from laneherd.ui.web.waiting import waiting
from support.history import Past
from support.loopback import Room
from support.project import plan_text
from support.tracker_boards import JiraBoard

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def settled_files_and_no_server(monkeypatch):
    async def no_deployment(self, wanted):
        return None

    monkeypatch.setattr(Catalog, "_ensure", no_deployment)
    monkeypatch.setattr("laneherd.adapters.system.file_stamps.COARSEST", -1)


async def idle(herd, files):
    """The loops of `deployments/serving.py`, the scheduled looks, and what an open `watch` or dashboard asks."""
    services, project = herd.services, herd.record.id
    with herd.journal.read() as tx:
        due(tx), overdue(tx), figures(tx, (project,))
    for look in (fire_on_events, lambda _: files.look(), lambda _: files.look_at_branches()):
        look(services)
    for look in (notice_all_base_moves, notice_merges_by_hand, check_jobs, remind):
        await look(services)
    for monitor in (herd.tender, Sidebar(services), StayingAwake(services), StockMonitor(services)):
        await monitor.look()
    await WebhookListener(services).look()
    await herd.tender.drop_old_logs()
    herd.courier.look()
    await advance_board(services, herd.board_id)
    await poll(services, project)
    await Catalog(services, None).id_for(Job("watch", project))
    for board in (None, "PLAN.md"):
        assert await herd.post("/reports", board=board, everything=False, seconds=0) == []
    await herd.post("/digest")
    for path in ("/boards", "/requests", "/herd"):
        await herd.get(path)
    overview(services, "", Search())
    details.board_page(services, "", herd.board_id)
    await run_page(services, "", herd.inbox[0].run)
    waiting(services)


def cost_of(connection, sql, values):
    if not isinstance(driver := connection.driver, sqlite3.Connection):
        # For tables as small as these it would be right to read every row, unless rows are dear.
        connection.run("SET LOCAL enable_seqscan = off; SET LOCAL cpu_tuple_cost = 100; SET LOCAL jit = off")
        [([explained],)] = connection.run(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}", values)
        return rows_in(explained["Plan"])
    steps = []
    driver.set_progress_handler(lambda: steps.append(1), 1)
    connection.run(sql, values)
    driver.set_progress_handler(None, 1)
    return len(steps)


def rows_in(plan):
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return 10 + own + sum(map(rows_in, plan.get("Plans", ())))


async def costs(herd, monkeypatch, one_round):
    """By statement, of a round that follows two in which everything has come to rest."""
    await herd.run()
    await one_round()
    await one_round()
    asked, run, found = [], Connection.run, Counter()
    with monkeypatch.context() as patch:
        patch.setattr(Connection, "run", lambda self, *statement: asked.append(statement) or run(self, *statement))
        await one_round()
    with herd.journal.read() as tx:
        for sql, *values in asked:
            if sql.startswith("SELECT") and " FROM " in sql:
                found[sql.partition(" FROM ")[2]] += cost_of(tx.connection, sql, values[0] if values else ())
    return found


def report_all(herd):
    with herd.journal.write() as tx:
        for feed in tx.feeds.all():
            for reader in ("report", events.ARCHIVE, "watch owner"):
                events.advance(tx, reader, feed.project, feed.board, feed.seq)


def add_history(herd, boards):
    with herd.journal.write() as tx:
        tx.projects.put(ProjectRecord(id="other", name="other", root="/nowhere", host="another"))
        tx.clones.put(CloneRecord(id=hosts.clone_id(tx, "other"), project="other", host=tx.here, root="/nowhere"))
        for project in (herd.record.id, "other"):
            Past(tx, project).write(boards, phases=2, runs=2 * boards, changes=30 * boards)
        for record in tx.channels.all():
            tx.channels.update(record.id, seq=events.latest(tx))
        for record in tx.triggers.all():
            tx.triggers.update(record.id, seq=tx.events.newest(1, project=record.project)[0].seq)
        analyse(tx)


def analyse(tx):
    if not isinstance(tx.connection.driver, sqlite3.Connection):
        tx.connection.run("ANALYZE")


def grown(short, long):
    return "\n".join(f"{short[sql]} to {cost}: {sql}" for sql, cost in long.items() if cost > 1.1 * short[sql] + 10)


async def test_nothing_that_an_idle_engine_repeats_costs_more_after_a_long_history(herd, project, monkeypatch):
    project.commit({"PLAN.md": plan_text(1)})
    project.pipeline("triggers: [event: deploy.failed]\nsteps: [run: ['true']]", "mend")
    with Room() as room:
        project.configure(approval="merge", notify=[{"url": room.address}])
        await herd.start(proof=False)
        report_all(herd)
        files = FileChanges(herd.services)
        add_history(herd, boards=8)
        short = await costs(herd, monkeypatch, lambda: idle(herd, files))
        add_history(herd, boards=40)
        long = await costs(herd, monkeypatch, lambda: idle(herd, files))
    assert {"events", "boards", "runs", "requests", "works", "triggers"} <= {sql.split()[0] for sql in short}
    assert not grown(short, long)


async def test_the_look_at_a_board_that_never_ends_costs_the_same_after_many_merges(herd, project, monkeypatch):
    def merge_more(numbers):
        with herd.journal.write() as tx:
            work = tx.works.find(state="merged")
            run, claim, lane = tx.runs.get(work.run), tx.claims.get(work.id), tx.lanes.get(work.lane)
            for key in (f"OLD-{number}" for number in numbers):
                row = work.definition.model_copy(update={"key": f"ticket:{key}", "ticket": key, "lane": key})
                own = tx.lanes.add(lane.model_copy(update={"id": 0, "name": key}))
                same = {"id": 0, "key": row.key, "definition": row, "lane": own.id, "run": key}
                id = tx.works.add(work.model_copy(update=same)).id
                tx.runs.add(run.model_copy(update={"id": key, "work": id}))
                tx.claims.add(claim.model_copy(update={"id": id, "commit": key}))
            analyse(tx)

    async def look():
        herd.ahead += 3600
        await advance_board(herd.services, herd.board_id)

    with JiraBoard() as jira:
        jira.board(project, keep_running=True)
        jira.add(1)
        jira.add(2, status="started")
        jira.add(3, [1, 2])
        await herd.start("shop", proof=False)
        merge_more(range(40))
        short = await costs(herd, monkeypatch, look)
        merge_more(range(40, 240))
        long = await costs(herd, monkeypatch, look)
    assert (herd.board.merged, herd.lane("SHOP-3").reason) == (241, "waits for SHOP-2 (In Progress)")
    assert not grown(short, long)


async def test_a_project_at_rest_still_notices_its_settings_and_its_base_branch(herd, project, monkeypatch):
    def triggers():
        files.look()
        with herd.journal.read() as tx:
            return [record.trigger.cron for record in tx.triggers.all()]

    project.commit({"PLAN.md": plan_text(1)})
    await herd.start(proof=False)
    files = FileChanges(herd.services)
    await notice_all_base_moves(herd.services)
    assert triggers() == triggers() == []

    project.pipeline("triggers: [cron: 0 9 * * *]\nsteps: [run: ['true']]", "daily")
    assert triggers() == ["0 9 * * *"]
    project.git("reset", "--hard", "HEAD~")
    await notice_all_base_moves(herd.services)
    assert herd.board.state == "failed"
    file = project.root / ".laneherd/pipelines/daily.yaml"
    file.write_text(file.read_text().replace("9", "8"))
    assert triggers() == ["0 8 * * *"]


async def test_settings_that_have_long_been_quiet_are_still_followed_within_seconds(herd, project, monkeypatch):
    def triggers_after(seconds):
        clock.now += seconds
        files.look_at_settings()
        with herd.journal.read() as tx:
            return [record.trigger.cron for record in tx.triggers.all()]

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("laneherd.engine.projects.file_changes.time", clock)
    (project.root / ".laneherd/pipelines").mkdir(exist_ok=True)
    (project.root / ".laneherd/pipelines/daily.yaml").symlink_to(target := project.stage / "daily.yaml")
    await herd.up()
    files = FileChanges(herd.services)
    assert triggers_after(0) == triggers_after(100) == []
    target.write_text("triggers: [cron: 0 9 * * *]\nsteps: [run: ['true']]")
    assert triggers_after(4) == ["0 9 * * *"]
    target.write_text("triggers: [cron: 0 8 * * *]\nsteps: [run: ['true']]")
    assert triggers_after(1) == ["0 8 * * *"]


async def test_an_approval_that_waits_is_not_read_until_its_reminder_is_due(herd, project, monkeypatch):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    assert [request.kind for request in herd.inbox] == ["approval"]
    herd.ahead += TIME_LIMIT + 1
    read, records = [], Rows._records

    def counting(*arguments):
        read.extend(found := records(*arguments))
        return found

    monkeypatch.setattr(Rows, "_records", counting)
    await remind(herd.services)
    assert read == []
