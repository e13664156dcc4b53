import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from laneherd.adapters.process import supervisor
from laneherd.adapters.process.children import OUTPUT_BYTES, Child, Exited, Launch, Lost, Running, Unstarted
from laneherd.adapters.process.masking import Mask
from support.contents import files_holding

pytestmark = pytest.mark.anyio

PATH = {"PATH": os.environ["PATH"]}


@pytest.fixture
async def child(tmp_path):
    child = Child(tmp_path / "children" / "one")
    yield child
    await child.stop()


@pytest.fixture
def sh(tmp_path):
    def launch(script, timeout=None, **secrets):
        return Launch(["sh", "-c", script], tmp_path, PATH | secrets, Mask(secrets.values()), timeout)

    return launch


@pytest.fixture
def python(tmp_path):
    return lambda code: Launch([sys.executable, "-c", code], tmp_path, PATH)


async def eventually(check):
    async with asyncio.timeout(60):
        while not (value := check()):
            await asyncio.sleep(0.01)
    return value


async def printed_process(child):
    return psutil.Process(int(await eventually(child.stdout)))


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def idle(fork):
    with suppress(psutil.Error):
        return fork.cwd() == "/"


async def kill_supervisor(program):
    parent = program.parent()
    assert supervisor.__file__ in parent.cmdline()
    parent.kill()
    await eventually(lambda: gone(parent))


async def test_output_and_exit_status_are_found_by_anyone_with_the_directory(child, sh):
    assert (child.state(), child.stdout()) == (Unstarted(), "")
    child.start(sh(r"printf 'out \377'; echo err >&2; exit 3"))
    again = Child(child.directory)
    ended = await again.wait()
    assert (ended.code, ended.timed_out, ended.cut) == (3, False, False)
    assert (again.stdout(), again.stderr()) == ("out \ufffd", "err\n")
    assert child.directory.stat().st_mode & 0o777 == 0o700


async def test_the_program_gets_exactly_its_environment(child, tmp_path):
    env = {"PATH": "/usr/bin:/bin", "PYTHONHOME": "/nowhere", "LANG": "C"}
    child.start(Launch(["env"], tmp_path, env))
    await child.wait()
    assert dict(line.split("=") for line in child.stdout().splitlines()) == env


async def test_the_program_does_not_inherit_pythons_ignored_signals(child, sh):
    child.start(sh("kill -PIPE $$"))
    assert (await child.wait()).code == 128 + signal.SIGPIPE


@pytest.mark.parametrize(("program", "cwd", "line"), [("nonesuch", ".", "run nonesuch"), ("true", "gone", "enter /")])
async def test_a_missing_program_or_directory_exits_127_and_says_which(child, tmp_path, program, cwd, line):
    child.start(Launch([program], tmp_path / cwd, PATH))
    assert (await child.wait()).code == 127
    assert child.stderr().startswith(f"laneherd: cannot {line}")


async def test_racing_and_later_callers_start_it_once(child, sh, tmp_path):
    launch = sh("echo ran >> runs")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Child(child.directory).start(launch), range(8)))
    await child.wait()
    child.start(launch)
    await child.wait()
    assert (tmp_path / "runs").read_text() == "ran\n"


@pytest.mark.parametrize("nursery", ["cold", "warm"])
async def test_it_runs_once_whenever_its_caller_is_killed(sh, tmp_path, nursery):
    caller = """
import os, sys, threading
from pathlib import Path
from laneherd.adapters.process.children import Child, Launch
if sys.argv[3] == "warm":
    Child(Path(f"{sys.argv[1]}.first")).start(Launch(["true"], Path.cwd(), os.environ))
threading.Timer(float(sys.argv[2]), os.kill, [os.getpid(), 9]).start()
Child(Path(sys.argv[1])).start(Launch(["sh", "-c", f"echo ran >> {sys.argv[1]}.runs"], Path.cwd(), os.environ))
"""
    for number, delay in enumerate([0, 0.0002, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064]):
        killed = subprocess.run([sys.executable, "-c", caller, f"c{number}", str(delay), nursery], cwd=tmp_path)
        assert killed.returncode == -signal.SIGKILL
        child = Child(tmp_path / f"c{number}")
        child.start(sh(f"echo ran >> c{number}.runs"))
        assert (await child.wait()).code == 0
        assert (tmp_path / f"c{number}.runs").read_text() == "ran\n"


async def test_the_caller_is_left_with_no_processes_of_its_own(child, sh):
    before = psutil.Process().children()
    child.start(sh("cat"))
    assert set(psutil.Process().children()) <= set(before)


async def test_waiting_for_a_while_leaves_the_program_running(child, sh):
    child.start(sh("cat"))
    assert (await child.wait_for(0), await child.wait_for(0.05)) == (None, None)
    child.close_input()
    assert (await child.wait_for(600)).code == (await child.wait_for(0)).code == 0


@pytest.mark.parametrize("script", ["read _", "read _; kill -KILL $PPID"])
async def test_every_waiter_hears_of_the_end_without_polling(child, sh, script):
    child.start(sh(script))
    waiters = asyncio.gather(*(Child(child.directory)._doze(600) for _ in range(3)))
    await asyncio.sleep(0.05)
    assert not waiters.done()
    child.close_input()
    await asyncio.wait_for(waiters, 60)


async def test_children_started_together_get_only_their_own_environment_and_descriptors(tmp_path):
    code = "import os; print(*[name for name in os.environ if 'OWN' in name], len(os.listdir('/dev/fd')))"
    herd = [Child(tmp_path / str(number)) for number in range(8)]
    launches = [Launch([sys.executable, "-c", code], tmp_path, {f"OWN{number}": "x" * 10**5}) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(Child.start, herd, launches))
    for number, child in enumerate(herd):
        await child.wait()
        assert child.stdout() == f"OWN{number} 4\n"


async def test_the_program_is_looked_for_on_its_own_path_only(child, tmp_path):
    (tmp_path / "true").symlink_to(shutil.which("true"))
    child.start(Launch(["true"], tmp_path, {"PATH": "/nowhere"}))
    assert (await child.wait()).code == 127


async def test_supervisors_leave_no_zombies(child, sh):
    child.start(sh("echo $PPID; cat"))
    parent = await printed_process(child)
    child.close_input()
    await eventually(lambda: not parent.is_running())


@pytest.mark.parametrize("victims", [slice(0, 1), slice(1, None), slice(None)], ids=["nursery", "spare", "both"])
async def test_a_dead_nursery_is_replaced_and_harms_no_child(child, sh, tmp_path, victims):
    child.start(sh("echo $PPID; cat"))
    nursery = (await printed_process(child)).parent()
    assert supervisor.__file__ in nursery.cmdline()
    spares = await eventually(lambda: [fork for fork in nursery.children() if idle(fork)])
    for process in [nursery, *spares][victims]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    for number in range(3):
        later = Child(tmp_path / str(number))
        later.start(sh("echo ran >> runs"))
        assert (await later.wait()).code == 0
    assert (tmp_path / "runs").read_text() == "ran\n" * 3
    child.close_input()
    assert (await child.wait()).code == 0


async def test_the_callers_whole_group_dying_ends_the_nursery_but_not_the_child(child, tmp_path):
    code = f"""
import os, sys
from pathlib import Path
from laneherd.adapters.process.children import Child, Launch
Child(Path({str(child.directory)!r})).start(Launch(["sh", "-c", "echo $PPID; cat"], Path.cwd(), os.environ))
sys.stdin.read()
os.killpg(0, 9)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, cwd=tmp_path, start_new_session=True):
        nursery = (await printed_process(child)).parent()
        spares = await eventually(lambda: [fork for fork in nursery.children() if idle(fork)])
    await eventually(lambda: all(map(gone, [nursery, *spares])))
    child.close_input()
    assert (await child.wait()).code == 0


async def test_files_emptied_by_a_power_cut_mean_lost(child):
    child.directory.mkdir(parents=True)
    for name in (supervisor.STARTED, supervisor.EXIT):
        (child.directory / name).touch()
    assert child.state() == Lost()


async def test_a_program_is_found_even_if_its_supervisor_died_before_recording_it(child, sh):
    child.start(sh("echo $$; exec sleep 600"))
    program = await printed_process(child)
    session = program.ppid()
    await kill_supervisor(program)
    started = child.directory / supervisor.STARTED
    started.write_text(f"{-session} {started.read_text().partition(' ')[2]}")
    assert child.state() == Running()
    await child.stop()
    assert (gone(program), child.state()) == (True, Lost())


async def test_messages_arrive_in_order_and_once(child, sh):
    child.send("b", b"1")
    child.send("empty", b"")
    child.start(sh("cat"))
    child.send("a/../name", b"2")
    await eventually(lambda: child.stdout() == "12")
    Child(child.directory).send("b", b"again")
    child.send("c", b"3")
    child.close_input()
    child.close_input()
    child.send("d", b"late")
    await child.wait()
    assert child.stdout() == "123"


@pytest.mark.parametrize(("script", "size"), [("cat", 2**20), ("true", 0), ("exec <&-; sleep 0.1", 0)])
async def test_a_large_message_hangs_nothing_whether_or_not_it_is_read(child, sh, script, size):
    child.send("prompt", b"x" * 2**20)
    child.close_input()
    child.start(sh(script))
    assert (await child.wait()).code == 0
    assert len(child.stdout()) == size


async def test_the_first_note_under_a_name_stands(child):
    assert child.kept("reply") is None
    child.keep("reply", b"yes")
    child.keep("reply", b"no")
    assert Child(child.directory).kept("reply") == b"yes"


async def test_lines_come_whole_and_once(child, sh):
    child.start(sh(r"printf 'one\ntw'; read _; echo o"))
    await eventually(child.stdout)
    first, offset = child.lines()
    assert (first, child.lines(offset)) == ([b"one"], ([], offset))
    child.close_input()
    await child.wait()
    assert child.lines(offset)[0] == [b"two"]


async def test_output_within_the_bound_is_whole(child, python):
    child.start(python(f"print('x' * {OUTPUT_BYTES - 1})"))
    assert not (await child.wait()).cut
    assert len(child.stdout()) == OUTPUT_BYTES


async def test_output_past_the_bound_keeps_its_end_says_so_and_stays_parseable(child, python):
    count = 2 * OUTPUT_BYTES // 1000
    child.start(python(f"for n in range({count}): print([n, *[1234567] * 111])"))
    assert (await child.wait()).cut
    assert child.stdout().startswith("[laneherd: the first ")
    numbers = [json.loads(line)[0] for line in child.lines()[0]]
    assert numbers == list(range(numbers[0], count))
    kept = sum(path.stat().st_size for path in child.directory.glob("stdout*"))
    assert OUTPUT_BYTES <= kept <= OUTPUT_BYTES + supervisor.SEGMENT_BYTES


async def test_secrets_reach_no_file_and_no_argument_list(child, tmp_path):
    env = PATH | {"KEY": 'hunter"é\\2', "PEM": "first line\nsecond line\n", "EMPTY": ""}
    code = """
import json, os, sys
for value in os.environ["KEY"], os.environ["PEM"]:
    print(value.strip(), json.dumps(value), json.dumps(value, ensure_ascii=False), file=sys.stderr)
    print(json.dumps(json.dumps(value)), value.splitlines()[-1], file=sys.stderr, flush=True)
print(os.getpid(), flush=True)
sys.stdin.read()
"""
    child.start(Launch([sys.executable, "-Xutf8", "-c", code], tmp_path, env, Mask([env["KEY"], env["PEM"], ""])))
    program = await printed_process(child)
    assert "hunter" not in " ".join(program.parent().cmdline())
    child.close_input()
    await child.wait()
    assert child.stderr() == '*** "***" "***"\n"\\"***\\"" ***\n' * 2
    assert files_holding("hunter", child.directory) == []


async def test_only_what_may_become_a_secret_is_held_back(child, sh):
    child.start(sh(r"printf 'hunt\nand hunt'; read _; printf 'er2 hunt'", KEY="hunter2"))
    await eventually(lambda: child.stdout() == "hunt\nand ")
    child.close_input()
    await child.wait()
    assert child.stdout() == "hunt\nand *** hunt"


async def test_a_timeout_ends_the_program_with_nobody_waiting(child, sh):
    child.send("unread", b"x" * 2**20)
    child.start(sh("sleep 600", timeout=0.1))
    await eventually(lambda: isinstance(child.state(), Exited))
    assert child.state().timed_out


async def test_a_program_that_ended_in_time_has_not_timed_out(child, sh):
    child.start(sh("true", timeout=600))
    assert not (await child.wait()).timed_out


async def test_stop_ends_the_whole_group_even_if_it_ignores_term(child, sh):
    child.start(sh("trap '' TERM; sleep 600 & echo $!; wait"))
    grandchild = await printed_process(child)
    await child.stop()
    assert (child.state().code, child.state().timed_out) == (128 + signal.SIGKILL, False)
    await eventually(lambda: gone(grandchild))


async def test_stop_lets_the_program_say_its_last_words(child, sh):
    child.start(sh("trap 'echo bye; exit 7' TERM; echo hello; while :; do sleep 0.05; done"))
    await eventually(child.stdout)
    await child.stop()
    assert (child.state().code, child.stdout()) == (7, "hello\nbye\n")


async def test_stop_before_the_start_changes_nothing(child, sh):
    await child.stop()
    child.start(sh("sleep 0.1"))
    assert (await child.wait()).code == 0


async def test_what_a_program_leaves_in_its_group_is_ended(child, sh):
    child.start(sh("trap '' TERM; sleep 600 & echo $!; read _"))
    grandchild = await printed_process(child)
    child.close_input()
    await child.wait()
    await eventually(lambda: gone(grandchild))


async def test_a_daemon_that_holds_the_pipes_does_not_keep_it_running(child, python):
    child.start(python("import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"))
    daemon = await printed_process(child)
    try:
        assert (await child.wait()).code == 0
    finally:
        daemon.kill()


async def test_a_program_that_outlives_its_supervisor_is_running_and_then_lost(child, sh, tmp_path):
    launch = sh("echo ran >> runs; echo $$; exec sleep 600")
    child.start(launch)
    program = await printed_process(child)
    await kill_supervisor(program)
    child.start(launch)
    assert child.state() == Running()
    await child.stop()
    child.start(launch)
    assert gone(program)
    assert await child.wait() == Lost()
    assert (tmp_path / "runs").read_text() == "ran\n"


async def test_waiting_keeps_the_timeout_of_a_program_without_supervisor(child, sh):
    child.start(sh("kill -KILL $PPID; exec sleep 600", timeout=0.5))
    async with asyncio.timeout(60):
        assert isinstance(await child.wait(), Lost | Exited)


async def test_a_stranger_with_the_programs_old_pid_is_left_alone(child):
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        child.directory.mkdir(parents=True)
        (child.directory / supervisor.STARTED).write_text(f"{stranger.pid} {time.time() - 3600} inf host")
        state = child.state()
        await child.stop()
        untouched = stranger.poll() is None
        stranger.kill()
    assert (state, untouched) == (Lost(), True)


async def test_time_in_which_it_was_frozen_does_not_count_against_a_program(child, sh):
    child.start(sh("kill -STOP $PPID; sleep 3.5; kill -CONT $PPID; sleep 0.2", timeout=3))
    ended = await child.wait()
    assert (ended.code, ended.timed_out) == (0, False)
