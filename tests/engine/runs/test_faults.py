"""What `make soak` does to a whole engine, one fault at a time."""

import asyncio
import sqlite3
from contextlib import contextmanager

import pytest

from laneherd.adapters.system.sleep import SleepLog
from laneherd.deployments import reconciler
from laneherd.engine.inbox import chat
from laneherd.journal.db.errors import journal_error
from laneherd.journal.due import Job
from laneherd.journal.events import Subject, emit
from support.browser import AS_OWNER, Browser
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.loopback import Room
from support.project import plan_text

pytestmark = pytest.mark.anyio
NIGHT = 8 * 3600


@contextmanager
def full_disk(herd):
    """Yields the commits that have failed."""
    failed = []

    def commit(line):
        failed.append(line)
        raise journal_error(sqlite3.OperationalError("database or disk is full"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(herd.journal._store, "commit", commit)
        yield failed


def sleep_for(herd, seconds):
    herd.services.sleep_log.look()
    herd.ahead += seconds


def test_only_a_gap_in_the_watch_is_sleep_and_it_is_known_after_a_restart(tmp_path):
    times = [100, 101, 106, 1106, 1107]
    sleep_log = SleepLog(tmp_path / "sleeps", lambda: times.pop(0))
    for _ in range(3):
        sleep_log.look()
    assert (sleep_log.since(0), sleep_log.since(606)) == (1000, 500)
    again = SleepLog(tmp_path / "sleeps", lambda: 9000)
    again.look()
    assert (again.since(0), again.since(1106)) == (1000, 0)


async def test_a_night_s_sleep_is_no_timeout_and_no_silence(herd, project):
    project.script("hold()")
    project.configure(settings={"silent_after": "1h"})
    await herd.launch("steps:\n- {timeout: 10m, uses: agent.prompt, with: {prompt: Think}}", until=project.prompts)
    await asyncio.sleep(0.3)
    sleep_for(herd, NIGHT)
    await asyncio.sleep(0.5)
    assert (herd.job.state, herd.events("agent.silent")) == ("running", [])
    project.release()
    await herd.run()
    assert herd.job.state == "completed"


async def test_a_timeout_goes_on_after_a_sleep_and_a_restart(herd):
    await herd.launch("steps:\n- {timeout: 10m, uses: wait, with: {for: 20h}}")
    sleep_for(herd, NIGHT)
    herd.services.sleep_log.look()
    await herd.restart()
    await herd.later(500)
    assert herd.job.state == "waiting"
    await herd.later(101)
    assert "did not end within 600 s" in str(herd.job.reason)


async def test_an_agent_that_is_killed_has_not_failed(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("build()\nif turn == 1: os.kill(os.getpid(), 9)")
    await herd.start()
    assert "turn was cut off" in herd.inbox[0].text
    await herd.decide(herd.inbox[0], "answer", "retry")
    assert herd.board.state == "done"


async def test_a_channel_gets_its_message_once_while_the_disk_is_full(herd, project, monkeypatch):
    monkeypatch.setattr(chat, "WRITE_AGAIN", 0)
    monkeypatch.setattr(chat, "PAUSES", (0, 0, 0, 0))
    with Room() as room:
        project.configure(notify=[{"url": room.address, "events": "run.report"}])
        await herd.up()
        with herd.journal.write() as tx:
            emit(tx, Subject(herd.record.id), "run.report", "news")
        with full_disk(herd) as failed:
            async with asyncio.timeout(60):
                while len(failed) < 3:
                    herd.courier.look()
                    await asyncio.sleep(0.01)
        await herd.run()
        assert room.messages == ["run.report: news"]


async def test_the_api_says_that_the_disk_is_full_in_a_way_that_watch_waits_out(herd):
    with full_disk(herd):
        response = await Browser(herd).request("POST", "/reports/acknowledge", json=[], headers=AS_OWNER)
    assert (response.status_code, response.json()["cause"].endswith("disk is full")) == (507, True)


async def test_a_look_that_the_full_disk_broke_off_is_taken_again_though_it_is_no_longer_due(herd, monkeypatch):
    looks = []

    async def look(self, job, flow_run):
        looks.append(job)
        if len(looks) == 1:
            with full_disk(herd), herd.journal.write():
                pass

    monkeypatch.setattr(reconciler.Reconciler, "_run", look)
    monkeypatch.setattr(reconciler, "MAX_PAUSE", 0)
    (dispatching := reconciler.Reconciler(herd.services, None)).execute(job := Job("watch", "garden"), "its flow run")
    await herd.wait_for(lambda: not dispatching.executing)
    assert looks == [job, job]


async def test_a_merged_branch_is_deleted_once_the_forge_is_back(hub, herd, project, monkeypatch):
    (host,) = herd.services.forges.values()
    merge = host.merge

    async def and_go_away(*args):
        project.git("remote", "set-url", "--push", "origin", str(project.stage / "nowhere"))
        return await merge(*args)

    monkeypatch.setattr(host, "merge", and_go_away)
    await herd.start()
    await hub.ci()
    assert (hub.pull().state, hub.tip(hub.pull().branch) != "") == ("merged", True)
    project.git("config", "--unset", "remote.origin.pushurl")
    await herd.later(6)
    assert (herd.board.state, hub.tip(hub.pull().branch)) == ("done", "")
