"""Journals that earlier versions left waiting. stored/make.py wrote them, and they are never written anew."""

import json
import socket
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from laneherd.engine.history.pruning import prune
from laneherd.journal.db.database import Journal
from laneherd.journal.db.versions import KNOWN, LATEST
from laneherd.journal.due import due
from support.driver import Driver

STORED = Path(__file__).with_name("stored")
FIRST_RELEASED = "4"


def restore(version, stage, env):
    """The journal, and the repository, worktrees and files that it speaks of."""

    def read(suffix):
        text = (STORED / f"v{version}.{suffix}").read_text()
        return text.replace("@STAGE@", str(stage)).replace("@HOST@", socket.gethostname())

    def git(*args, input=None):
        return subprocess.run(
            ["git", *args], cwd=root, env=env, input=input, text=True, check=True, stdout=subprocess.PIPE
        ).stdout

    around = json.loads(read("json"))
    (root := stage / "garden").mkdir()
    git("init", "--quiet", "--initial-branch=main")
    git("fast-import", "--quiet", input=around["history"])
    git("reset", "--quiet", "--hard")
    for path, branch in around["worktrees"].items():
        git("worktree", "add", "--quiet", path, branch)
    for name, text in around["files"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    (stage / "home/journal").mkdir()
    with closing(sqlite3.connect(stage / "home/journal/journal.db")) as journal:
        journal.executescript(read("sql"))
    return SimpleNamespace(root=root, env=env, git=git)


@pytest.mark.anyio
@pytest.mark.parametrize("version", KNOWN[KNOWN.index(FIRST_RELEASED) :])
async def test_a_stored_journal_is_opened_and_its_runs_finish_without_repeating_a_step(
    version, tmp_path, user_environment
):
    project = restore(version, stage := tmp_path.resolve(), user_environment)
    herd = Driver(project, stage / "home")
    with closing(herd.journal):
        # A machine's clock may be set before the day on which it was stored.
        herd.ahead = max(0, herd.events()[-1].time - time.time())
        await herd.up()
        herd.ahead += 91 * 86400
        await prune(herd.services, pause=0)
        assert [(request.id, request.topic) for request in herd.inbox] == [(1, "merge"), (2, "pipeline")]
        await herd.approve_all()
        recap = (await herd.get("/recap"))["recap"]
        assert [(work.state, work.size.files) for work in recap.work] == [("merged", 2)] * 2
        assert recap.work[0].spending.tokens is None
        with herd.journal.read() as tx:
            assert [run.state for run in tx.runs.all() if run.pipeline != "prove-base"] == ["completed"] * 3
            assert [board.state for board in tx.boards.all()] == ["done"]
        assert [event.request for event in herd.events("request.approval")] == [1, 2, 3]
        decisions = await herd.get("/decisions")
        herd.ahead += 91 * 86400
        await prune(herd.services, pause=0)
        with herd.journal.read() as tx:
            assert tx.steps.all() == []
        assert await herd.get("/decisions") == decisions
    assert (project.root / "log").read_text() == "first\ntulips\nclosed\n"
    assert project.git("show", "main:bed1.txt", "main:bed2.txt") == "1\n2\n"
    assert project.git("log", "--format=%s", "-3").splitlines() == ["Garden: P2 Bed 2", "Garden: P1 Bed 1", "By hand"]
    assert (stage / f"home/journal/journal.db.v{version}").exists() == (version != LATEST)


@pytest.mark.parametrize("behind", [0, 1])
def test_a_finished_board_of_the_release_is_due_for_a_report_only_if_it_has_unreported_events(
    behind, tmp_path, user_environment
):
    restore("5", stage := tmp_path.resolve(), user_environment)
    with closing(sqlite3.connect(file := stage / "home/journal/journal.db")) as old, old:
        old.execute("UPDATE boards SET state = 'done'")
        [(project, board, seq, when)] = old.execute(
            "SELECT project, board, max(seq), max(time) FROM events WHERE board"
        )
        old.execute("REPLACE INTO cursors VALUES (?, ?)", (f"{project}/{board}/artifact", seq - behind))
    with closing(Journal(file)) as journal, journal.read() as tx:
        assert [job.board for job in due(tx) if job.flow == "report" and job.board] == [board] * behind
        assert tx.boards.get(board).ended == when
