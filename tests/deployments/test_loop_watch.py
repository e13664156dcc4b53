import asyncio
import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import psutil
import pytest

from laneherd.adapters.process.isolation.interpreters import interpreter_at
from laneherd.adapters.process.starvation import Chances
from laneherd.core.restarts import crash_loop, pause_after
from laneherd.deployments.loop_watch import LoopWatch
from laneherd.journal.db.database import Journal
from support.engine import eventually


@contextmanager
def blocked_in(work):
    watch, began = LoopWatch(), threading.Event()

    async def main():
        watch.add()
        began.set()
        work()

    (thread := threading.Thread(target=asyncio.run, args=(main(),), daemon=True)).start()
    began.wait()
    watch.are_alive()
    yield watch
    thread.join()


def test_a_loop_that_waits_for_the_database_is_alive_however_long_that_takes(tmp_path, monkeypatch):
    monkeypatch.setattr("laneherd.deployments.loop_watch.LONGEST_WAIT", 0)
    with closing(Journal(file := tmp_path / "journal.db")) as journal, closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN IMMEDIATE")

        def write():
            with journal.write():
                pass

        with blocked_in(write) as watch:
            eventually(watch.are_alive, 5)
            other.rollback()


def test_a_loop_that_has_locked_itself_out_of_the_journal_is_not(tmp_path):
    with closing(Journal(tmp_path / "journal.db")) as journal:
        journal._writing.acquire()

        def write():
            with journal.write():
                pass

        with blocked_in(write) as watch:
            looks = [watch.are_alive() or time.sleep(0.02) for _ in range(5)]
            journal._writing.release()
    assert not any(looks)


def test_a_loop_that_waits_for_a_slow_python_of_the_owner_s_is_alive_for_a_while(tmp_path, monkeypatch):
    (shim := tmp_path / "shims/python").parent.mkdir()
    shim.write_text("#!/bin/sh\n: > began; until [ -e go ]; do sleep 0.02; done")
    shim.chmod(0o755)
    with blocked_in(lambda: interpreter_at(str(shim), tmp_path, os.environ)) as watch:
        eventually((tmp_path / "began").exists)
        at_first = watch.are_alive()
        monkeypatch.setattr("laneherd.deployments.loop_watch.LONGEST_WAIT", 0)
        too_late = watch.are_alive()
        (tmp_path / "go").touch()
    assert (at_first, too_late) == (True, False)


def test_a_process_that_wants_a_core_is_charged_only_what_it_got_and_a_stopped_one_all():
    with subprocess.Popen([sys.executable, "-S", "-c", "print(flush=True)\nwhile 1: pass"], stdout=-1) as spinner:
        try:
            spinner.stdout.readline()
            chances = Chances(process := psutil.Process(spinner.pid))
            # Elsewhere the machine's load stands in for that.
            assert chances.within(1000) < 100 or sys.platform != "linux"
            process.suspend()
            eventually(lambda: process.status() == psutil.STATUS_STOPPED)
            assert chances.within(1000) == 1000
        finally:
            spinner.kill()


@pytest.mark.parametrize(
    ("count", "apart", "bound", "pause"),
    [
        (1, 0, None, 0),
        (4, 5, None, 3),
        (5, 10, "5 times within a minute", 4),
        (9, 20, None, 3),
        (10, 25, "10 times within 15 minutes", 2),
        (50, 120, None, 0),
    ],
)
def test_what_is_a_crash_loop(count, apart, bound, pause):
    crashes = [1000 + number * apart for number in range(count)]
    assert (crash_loop(crashes), pause_after(crashes)) == (bound, pause)
