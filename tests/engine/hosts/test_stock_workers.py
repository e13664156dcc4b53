"""A stock worker's process beside the engine, on one journal and without Prefect."""

import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from laneherd.adapters.process.children import Child
from laneherd.adapters.system.home import Home
from laneherd.core.errors import Refusal
from laneherd.deployments import stock as entrypoints
from laneherd.engine.hosts import stock_runs
from laneherd.engine.hosts.stock_monitor import PATIENCE, StockMonitor
from laneherd.engine.sources.poll import poll_source
from laneherd.journal import stock
from support.engine import LANEHERD

pytestmark = pytest.mark.anyio

SLOW = """
steps:
  - run: echo first >> log
  - run: echo began >> log; until [ -e go ]; do sleep 0.05; done; echo ended >> log
finally:
  - run: echo finally >> log
"""


class Workers:
    def __init__(self, herd, directory):
        self.herd, self.directory, self.opened, self.tasks = herd, directory, [], []

    def open(self, home="one", root=None, project=None, **env):
        env = self.herd.project.env | {"LANEHERD_JOURNAL_URL": f"sqlite:///{self.herd.services.home.journal}"} | env
        where = project or self.herd.record.id, str(root or self.herd.project.root)
        self.opened.append(stock_runs.StockServices(Home(self.directory / home), env, *where, self.herd._secret))
        return self.opened[-1]

    def start(self, text=None, **how):
        """Without a text it is a retry."""
        if text:
            self.herd.project.pipeline(text, "job")
        services = self.open(**how)
        self.herd.run_id, lease = stock_runs.begin(services, "flow-run", "job", {})
        carried = stock_runs.carry(services, self.herd.run_id, lease, self.herd._perform, lambda _: True)
        self.tasks.append(asyncio.create_task(carried))
        return self.tasks[-1]

    async def stop(self):
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)


@pytest.fixture
async def workers(herd, tmp_path):
    await herd.up()
    workers = Workers(herd, tmp_path / "workers")
    yield workers
    await workers.stop()
    for started in workers.directory.glob("*/*/*/*/started"):
        await Child(started.parent).stop()
    for services in workers.opened:
        services.journal.close()


async def test_it_waits_is_approved_and_has_agents_and_secrets_while_the_engine_keeps_off(herd, workers, project):
    herd.secrets["STORED"] = "from a block"
    project.script("print('done')")
    text = """
    steps:
      - {uses: wait, with: {for: 0.1s}}
      - {uses: ask.approval, with: {text: Go on}}
      - {id: agent, uses: agent.prompt, with: {prompt: Say so}}
      - run: echo "$A, $B, ${LANEHERD_JOURNAL_URL:-no journal}" >> log
        env: {A: "${{ secrets.OWN }}", B: "${{ secrets.STORED }}"}
    """
    task = workers.start(text, OWN="from the worker")
    assert herd.job.host.startswith("stock:") and herd.due() == []
    await herd.wait_for(lambda: herd.inbox)
    await herd.decide(herd.inbox[0])
    assert (await task).state == "completed"
    assert project.log() == ["from the worker, from a block, no journal"] and len(project.prompts()) == 1


async def test_a_retry_finds_the_program_again_and_another_worker_may_not_repeat_it(herd, workers, project):
    workers.start(SLOW)
    await herd.wait_for(lambda: "began" in project.log())
    await workers.stop()
    for _ in range(2):
        await StockMonitor(herd.services).look()
        assert (herd.job.state, herd.job.reason.code) == ("parked", "deserted")
        await herd.order("resume")
    assert len(herd.events("run.parked")) == 1
    with pytest.raises(Refusal, match="in the middle of a step"):
        workers.start(home="two")
    project.write({"go": ""})
    assert (await workers.start()).state == (await workers.start()).state == "completed"
    assert project.log() == ["first", "began", "ended", "finally"]


async def test_a_program_that_asks_is_told_that_no_engine_will_come(herd, workers):
    left = await workers.start(f"steps: [{{run: [{LANEHERD}, ask, Which]}}]\n")
    assert left.state == "failed" and "has no engine to call" in str(left.reason)


async def test_another_worker_goes_on_with_a_failed_run(herd, workers, project):
    assert (await workers.start("steps: [{run: echo first >> log}, {run: test -e go}]\n")).state == "failed"
    project.write({"go": ""})
    assert (await workers.start(home="two")).state == "completed"
    assert project.log() == ["first"]


async def test_a_cancel_runs_finally_on_the_worker(herd, workers, project):
    task = workers.start(SLOW)
    await herd.wait_for(lambda: "began" in project.log())
    await herd.order("cancel", now=True)
    assert (await task).state == "cancelled" and project.log() == ["first", "began", "finally"]


async def test_a_run_whose_process_was_killed_can_be_cancelled(herd, workers, project):
    project.pipeline(SLOW, "job")
    services, lookout = workers.open(), StockMonitor(herd.services)
    herd.run_id, _ = stock_runs.begin(services, "flow-run", "job", {})
    await herd.order("cancel")
    for _ in range(2):
        with services.journal.write() as tx:
            stock.renew_lease(tx, herd.run_id)
        for _ in range(PATIENCE):
            await lookout.look()
        assert herd.job.state == "running"
    await lookout.look()
    assert herd.job.state == "cancelled" and "no stock worker was there" in str(herd.job.reason)


async def test_a_source_that_both_poll_at_once_tells_a_change_once(herd, workers, project):
    project.write({"tickets.json": "[]"})
    project.source(command=["cat", "tickets.json"], map={"id": "id", "updated_at": "title", "title": "title"})
    await herd.up()
    project.write({"tickets.json": json.dumps([{"id": 1, "title": "Weeds"}])})
    told = await asyncio.gather(
        poll_source(herd.services, herd.record.id, "tickets"), stock_runs.poll(workers.open(), "tickets")
    )
    assert told == [(True, "a later poll has taken over"), (True, "1 entry, 1 new or changed")]
    assert await herd.read_sources() == [] and len(herd.events("source.new")) == 1


async def test_a_poll_that_finds_nothing_ends_as_uneventful(herd, workers, project, monkeypatch):
    project.write({"tickets.json": "[]"})
    project.source(command=["cat", "tickets.json"], map={"id": "id", "updated_at": "title", "title": "title"})
    await herd.up()
    project.write({"tickets.json": json.dumps([{"id": 1, "title": "Weeds"}])})
    services = workers.open()
    monkeypatch.setattr(entrypoints, "StockServices", lambda *_: services)
    endings = [await entrypoints.source.fn(herd.record.id, str(project.root), "tickets") for _ in range(2)]
    assert [(each.name, each.message) for each in endings] == [
        ("Completed", "1 entry, 1 new or changed"),
        ("Uneventful", "1 entry, 0 new or changed"),
    ]


async def test_a_checkout_that_lags_changes_no_source(herd, workers, project, tmp_path):
    project.source(command=["echo", "[]"], map={"id": "id", "updated_at": "title", "title": "title"})
    await herd.up()
    with pytest.raises(Refusal, match="is not the engine's"):
        await stock_runs.poll(workers.open(root=tmp_path), "tickets")
    with herd.journal.read() as tx:
        assert tx.sources.find(name="tickets", removed=False)


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"LANEHERD_JOURNAL_URL": ""}, "has no LANEHERD"),
        ({"root": "/no/such"}, "no checkout"),
        ({"project": "x"}, "no project x"),
    ],
)
async def test_a_worker_says_what_it_lacks(workers, how, cause):
    with pytest.raises(Refusal, match=cause):
        workers.open(**how)


async def test_a_worker_migrates_no_journal_under_its_engine(workers, tmp_path):
    url = f"sqlite:///{(file := tmp_path / 'released.db')}"
    with pytest.raises(Refusal, match="journal is empty"):
        workers.open(LANEHERD_JOURNAL_URL=url)
    with closing(sqlite3.connect(file)) as released:
        released.executescript((Path(__file__).parents[2] / "journal/stored/v4.sql").read_text())
        with pytest.raises(Refusal, match="has version 4"):
            workers.open(LANEHERD_JOURNAL_URL=url)
        assert released.execute("SELECT version_num FROM alembic_version").fetchall() == [("4",)]
