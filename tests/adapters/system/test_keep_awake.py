import subprocess
import sys
import time

import psutil
import pytest

from laneherd.adapters.system.keep_awake import KeepAwake

HOLDS = 'while [ "${1#-}" != "$1" ]; do shift; done; exec "$@"'


class Machine:
    """A PATH with nothing but stand-ins, which log their pid and arguments."""

    def __init__(self, root):
        self.root, self.env, self.log = root, {"PATH": str(root)}, root / "log"
        self.log.touch()

    def install(self, name, script=HOLDS):
        (self.root / name).write_text(f'#!/bin/sh\necho "$$ $*" >> "{self.log}"\n{script}\n')
        (self.root / name).chmod(0o755)

    def calls(self):
        return self.log.read_text().splitlines()

    def holder(self):
        return psutil.Process(int(eventually(self.calls)[-1].split()[0]))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def eventually(check):
    give_up = time.monotonic() + 60
    while not (value := check()):
        assert time.monotonic() < give_up
        time.sleep(0.01)
    return value


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("program", "options"), [("caffeinate", " -i "), ("systemd-inhibit", " --what=idle:sleep --who=laneherd --why=")]
)
def test_one_inhibitor_is_held_for_as_long_as_it_is_wanted(machine, program, options):
    machine.install(program)
    awake = KeepAwake()
    assert [awake.set(wanted, machine.env) for wanted in (False, True, True, True)] == [None] * 4
    holder = machine.holder()
    (call,) = machine.calls()
    assert options in call
    assert not gone(holder)
    assert awake.set(False, machine.env) is None
    assert not holder.is_running()


def test_having_no_inhibitor_is_said_once_per_stretch(machine):
    awake, reason = KeepAwake(), "neither caffeinate nor systemd-inhibit is on the PATH"
    assert [awake.set(wanted, machine.env) for wanted in (True, True, False, True)] == [reason, None, None, reason]


def test_a_refusal_is_said_and_tried_once_per_stretch(machine):
    machine.install("systemd-inhibit", "echo Failed to connect to bus >&2; exit 1")
    awake = KeepAwake()
    for stretch in (1, 2):
        reason = eventually(lambda: awake.set(True, machine.env))
        assert reason == "systemd-inhibit exited with code 1: Failed to connect to bus"
        assert [awake.set(wanted, machine.env) for wanted in (True, True, False)] == [None] * 3
        assert len(machine.calls()) == stretch


def test_an_inhibitor_that_cannot_be_run_is_a_reason_too(machine):
    (machine.root / "caffeinate").touch(0o755)
    assert KeepAwake().set(True, machine.env).startswith("cannot run caffeinate: ")


def test_an_inhibitor_that_hangs_is_ended(machine):
    machine.install("systemd-inhibit", "exec /bin/sleep 600")
    awake = KeepAwake()
    awake.set(True, machine.env)
    holder = machine.holder()
    awake.set(False, machine.env)
    assert not holder.is_running()


def test_a_killed_engine_lets_the_machine_sleep(machine):
    machine.install("caffeinate")
    code = f"from {KeepAwake.__module__} import KeepAwake; a = KeepAwake(); a.set(True, {machine.env}); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, cwd=machine.root) as engine:
        holder = machine.holder()
        engine.kill()
    eventually(lambda: gone(holder))
