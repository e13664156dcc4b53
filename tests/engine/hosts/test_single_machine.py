"""A single machine is the one host of its journal, and has no name."""

import shutil
import socket

import pytest

from laneherd.engine.lanes.worktree_scan import scan_worktrees
from laneherd.engine.projects.sync import read_project
from laneherd.journal import hosts
from laneherd.ui.views.status import HostView
from support.driver import Driver
from support.project import plan_text

pytestmark = pytest.mark.anyio


@pytest.fixture
async def asking(project, herd):
    project.commit({"PLAN.md": plan_text(1, "1 | | `bed1/**` | ")})
    project.configure(approval="merge")
    await herd.start()
    assert [request.topic for request in herd.inbox] == ["merge"]
    return herd


async def test_no_host_is_shown(asking):
    with asking.journal.read() as tx:
        assert (HostView.all(tx, (asking.record.id,)), [lane.host for lane in asking.board.lanes]) == ([], [None])
    assert asking.journal.here not in repr([asking.board, asking.inbox, asking.events()])


async def test_its_work_goes_on_under_another_hostname(asking, project, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "on-another-network")
    await asking.restart()
    await asking.approve_all()
    assert (asking.board.state, len(project.prompts()), project.worktrees()) == ("done", 1, [])


async def test_a_copy_of_its_journal_is_its_own_in_another_home(project, tmp_path):
    project.commit({"PLAN.md": plan_text(1, "1 | | `bed1/**` | ")})
    project.configure(approval="merge")
    first = Driver(project, tmp_path / "first")
    await first.start()
    first.journal.close()
    shutil.copytree(tmp_path / "first/journal", tmp_path / "second/journal")

    second = Driver(project, tmp_path / "second")
    await second.up()
    await second.approve_all()

    second.board_id = first.board_id
    assert (second.board.state, len(project.prompts())) == ("done", 1)
    second.journal.close()


async def test_it_can_join_a_shared_journal_and_come_back_to_its_own(asking, project, tmp_path):
    joined = Driver(project, asking.services.home.path, f"sqlite:///{tmp_path}/shared.db", "desk")
    with joined.journal.write() as tx:
        hosts.join(tx, "home", "desk")
    await joined.up()
    with joined.journal.read() as tx:
        assert [host.name for host in HostView.all(tx, (joined.record.id,))] == ["desk"]
    joined.journal.close()

    await asking.restart()
    await asking.approve_all()
    assert asking.board.state == "done"


async def test_it_writes_nothing_that_wakes_anybody_while_it_waits(asking):
    commits = asking.journal._commits
    read_project(asking.services, asking.record.id)
    await scan_worktrees(asking.services, asking.record.id)
    await asking.later(600)
    with asking.journal.read() as tx:
        assert (asking.journal._commits, tx.hosts.all(), tx.settings.all()) == (commits, [], [])
