"""A child loses nothing while its disk is full. A file size limit of 0 stands in for that disk."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from laneherd.adapters.process import supervisor
from laneherd.adapters.process.children import Child
from support.engine import eventually

LIMITED = """
import resource, signal, sys
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
def fill(*_): resource.setrlimit(resource.RLIMIT_FSIZE, (0, most))
def free(*_): resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
signal.signal(signal.SIGUSR1, fill)
signal.signal(signal.SIGUSR2, free)
signal.signal(signal.SIGALRM, free)
"""
# Until the start is on record, a full disk would stop the supervisor before it reads any output.
FILL = f'until grep -q "^$$ " {supervisor.STARTED}; do sleep 0.01; done; kill -USR1 $PPID; sleep 0.1'
FREE = "kill -USR2 $PPID"


def supervised(directory, script, before="", timeout=None):
    code = f"""{LIMITED}
import os
from laneherd.adapters.process import supervisor
{before}
supervisor.Supervisor(["sh", "-c", sys.argv[1]], ".", dict(os.environ), [], {timeout}).run()
"""
    (directory / supervisor.INPUT).mkdir()
    for bell in (supervisor.WAKE, supervisor.ENDED):
        os.mkfifo(directory / bell)
    return subprocess.Popen([sys.executable, "-c", code, script], cwd=directory)


def ended(process, directory):
    assert process.wait(60) == 0
    child = Child(directory)
    return child.state().code, child.stdout(), child.stderr()


def test_a_program_that_prints_meanwhile_goes_on_and_all_is_kept(tmp_path):
    script = f"echo one; {FILL}; seq 100000; echo err >&2; sleep 0.1; {FREE}; echo last; exit 3"
    numbers = "".join(f"{number + 1}\n" for number in range(100000))
    assert ended(supervised(tmp_path, script), tmp_path) == (3, f"one\n{numbers}last\n", "err\n")


@pytest.mark.parametrize("words", ["", "last"])
def test_a_program_that_ends_meanwhile_keeps_its_exit_status(tmp_path, words):
    script = f"{FILL}; printf '{words}'; kill -WINCH $PPID; exit 3"
    later = "signal.signal(signal.SIGWINCH, lambda *_: signal.setitimer(signal.ITIMER_REAL, 0.3))"
    assert ended(supervised(tmp_path, script, later), tmp_path) == (3, words, "")


def test_a_program_starts_once_there_is_room(tmp_path):
    process = supervised(tmp_path, "echo ran", "fill(); signal.setitimer(signal.ITIMER_REAL, 0.3)")
    assert ended(process, tmp_path) == (0, "ran\n", "")


def test_past_the_bound_of_memory_the_program_waits_and_that_is_no_timeout(tmp_path):
    script = f"{FILL}; head -c 3000000 /dev/zero"
    before = "supervisor.UNWRITTEN_BYTES = 1000; signal.setitimer(signal.ITIMER_REAL, 2.5)"
    assert ended(supervised(tmp_path, script, before, timeout=2), tmp_path) == (0, "\0" * 3000000, "")


def test_what_waited_is_written_though_the_program_says_no_more(tmp_path):
    with supervised(tmp_path, f"{FILL}; echo question; sleep 0.1; {FREE}; cat") as process:
        try:
            eventually(lambda: Child(tmp_path).stdout() or process.poll())
        finally:
            Child(tmp_path).close_input()
    assert ended(process, tmp_path) == (0, "question\n", "")


def run_on_a_full_disk(module, *arguments, frees_after=0, **how):
    code = f"""{LIMITED}
import runpy
sys.argv.pop(0)
script = runpy.run_module(sys.argv[0])
fill()
signal.setitimer(signal.ITIMER_REAL, {frees_after})
script["main"](*sys.argv[1:])
"""
    subprocess.run(
        [sys.executable, "-c", code, f"laneherd.adapters.{module}", *arguments], check=True, timeout=60, **how
    )


def test_claude_code_s_hook_still_tells_of_the_turn_s_end(tmp_path):
    os.mkfifo(spool := tmp_path / "spool")
    with open(spool, "rb", 0, opener=lambda name, _: os.open(name, os.O_RDWR)) as pipe:
        event = {"hook_event_name": "Stop", "transcript_path": "log", "last_assistant_message": "Done"}
        run_on_a_full_disk(
            "agents.claude.hook", tmp_path, input=json.dumps(event).encode(), env={"LANEHERD_SPOOL": str(spool)}
        )
        assert json.loads(pipe.read(1000))["last_assistant_message"] == "Done"


def test_the_outcome_of_an_http_request_is_kept(tmp_path):
    orders = {"url": "none", "patience": 1, "outcome": str(tmp_path / "outcome")}
    run_on_a_full_disk("http.child_program", frees_after=0.5, input=b"", env={"LANEHERD_REQUEST": json.dumps(orders)})
    assert json.loads(Path(orders["outcome"]).read_text())["sent"] is False
