"""What every terminal does: real tmux, and a fake herdr."""

import asyncio
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from laneherd.adapters.process.children import Child, Launch
from laneherd.adapters.process.masking import Mask
from laneherd.adapters.system.home import Home
from laneherd.adapters.terminals import NO_TOKEN, terminal_named, wait_for_shell
from laneherd.adapters.terminals.host import PANE_CLOSED
from laneherd.adapters.terminals.seating import Seat, seated
from laneherd.core.errors import Refusal
from support.agents.herdr import FakeHerdr
from support.engine import eventually
from support.project import clean_environment

only_tmux = pytest.mark.parametrize("desk", ["tmux"], indirect=True)
RECORDER = """
import os, sys, tty
tty.setraw(0)
print("recording", flush=True)
with open("keys", "wb", 0) as file:
    while keys := os.read(0, 65536):
        file.write(keys)
"""


class Desk:
    """A terminal, and the panes that a test has opened in it."""

    def __init__(self, name, root, env):
        self.name, self.root, self.env, self.home, self.opened = name, root, env, Home(root / "home"), []
        self.terminal = self.reached_with({})

    def reached_with(self, env):
        return terminal_named(self.name, self.home, self.env | env)

    def open(self, *argv, title="pane", directory=None, env=None):
        self.opened.append(self.reached_with(env or {}).open(title, directory or self.root, argv))
        if not argv:
            wait_for_shell(self.terminal, self.opened[-1])
        return self.opened[-1]

    def shows(self, pane, line):
        eventually(lambda: line in self.terminal.read(pane).splitlines(), 30)

    def recorder(self):
        (self.root / "recorder.py").write_text(RECORDER)
        pane = self.open(sys.executable, "recorder.py")
        self.shows(pane, "recording")
        return pane

    def recorded(self, end):
        file = self.root / "keys"
        return eventually(lambda: file.exists() and end in file.read_bytes() and file.read_bytes(), 30)

    def tmux(self, *words):
        attach = self.terminal.attach_command("pane")
        argv = [*attach[: attach.index("attach-session")], *words]
        return subprocess.check_output(argv, env=self.env, text=True).removesuffix("\n")


@pytest.fixture(params=["tmux", "herdr"])
def desk(request, tmp_path):
    env = clean_environment(tmp_path / "user") | {"SHELL": shutil.which("bash"), "LANG": "C.UTF-8"}
    with ExitStack() as stack:
        herdr = stack.enter_context(FakeHerdr(tmp_path / "herdr", env)) if request.param == "herdr" else None
        desk = Desk(request.param, tmp_path, herdr.env if herdr else env)
        desk.herdr = herdr
        yield desk
        for pane in desk.opened:
            desk.terminal.close(pane)


def test_a_shell_runs_what_is_typed_in_its_directory_whatever_that_is_called(desk):
    (directory := desk.root / "a #S #{pane_id} ##[x] #(false) 'größer';").mkdir()
    pane = desk.open(title="-- #{pane_id};", directory=directory)
    desk.terminal.run(pane, 'echo "in $(basename "$PWD")";')
    desk.shows(pane, f"in {directory.name}")
    desk.terminal.run(pane, "printf '%s\\n' one\\;")
    desk.shows(pane, "one;")
    desk.terminal.run(pane, 'cat <<END\nfirst\tcolumn\nEND\necho "then $((1 + 1))"')
    desk.shows(pane, "then 2")
    assert ["first", "column"] in [line.split() for line in desk.terminal.read(pane).splitlines()]


def test_reading_gives_the_last_lines_unwrapped_and_plain(desk):
    pane = desk.open("sh", "-c", r"seq 300; printf '\033[31m%0400d\033[0m  \nend\n' 0; sleep 100")
    desk.shows(pane, "end")
    assert desk.terminal.read(pane, 3) == f"300\n{'0' * 400}\nend"
    assert desk.terminal.read(pane, 202).splitlines()[0] == "101"


def test_a_program_gets_its_arguments_as_they_are_and_takes_its_pane_with_it(desk):
    words = ["a b", "", ";", "c;", "d\\;", "#{pane_id}", "$HOME", "-x", "it's"]
    program = desk.root / "a program"
    program.write_text('#!/bin/sh\nprintf "<%s>" "$@"; echo; read line\n')
    program.chmod(0o755)
    pane, alone = desk.open(str(program), *words), desk.open(str(program))
    desk.shows(pane, "".join(f"<{word}>" for word in words))
    desk.shows(alone, "<>")
    desk.terminal.press(pane, ["enter"])
    eventually(lambda: not desk.terminal.exists(pane), 30)
    assert desk.terminal.exists(alone)


def test_keys_arrive_as_a_keyboard_sends_them_and_a_list_with_an_unknown_one_sends_none(desk):
    keys = {"enter": "\r", "esc": "\x1b", "tab": "\t", "shift+tab": "\x1b[Z", "space": " ", "backspace": "\x7f"}
    keys |= {"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "f1": "\x1bOP"}
    keys |= {"ctrl+c": "\x03", "ctrl+d": "\x04", "alt+b": "\x1bb", **{key: key for key in "yY;-+#ö \\"}}
    pane = desk.recorder()
    for unknown in ("entre", "", "ctrl+", "hyper+x"):
        with pytest.raises(Refusal) as refused:
            desk.terminal.press(pane, ["n", unknown])
        assert "ctrl+c" in refused.value.next
    desk.terminal.press(pane, [*keys, "."])
    assert desk.recorded(b".").decode() == "".join(keys.values()) + "."


def test_typed_text_can_be_long_and_brings_no_escapes(desk):
    pane = desk.recorder()
    desk.terminal.run(pane, "x" * 40_000 + "\x1b[201~y")
    assert desk.recorded(b"\r").removeprefix(b"\x1b[200~").replace(b"y\x1b[201~", b"y") == b"x" * 40_000 + b"y\r"


def test_a_closed_pane_stays_closed_and_its_id_means_no_other(desk):
    terminal, first = desk.terminal, desk.open()
    terminal.close(first)
    terminal.close(first)
    if desk.herdr:
        desk.herdr.come_up()
    second = desk.open()
    for pane in (first, second[:-1], "", "$0", "$1", "*"):
        assert not terminal.exists(pane)
        terminal.close(pane)
    for use, given in {terminal.read: 5, terminal.run: "ls", terminal.press: ["y"], terminal.set_title: "x"}.items():
        with pytest.raises(Refusal, match="there is no pane"):
            use(first, given)
    assert terminal.exists(second)


def test_a_title_is_one_line_of_text(desk):
    pane = desk.open(title="first")
    desk.terminal.set_title(pane, "--help #{pane_id} ## #(false)\n\x1b[31mred;")
    title = desk.herdr.titles()[pane] if desk.herdr else desk.tmux("list-windows", "-t", pane, "-F", "#W")
    assert title == "--help #{pane_id} ## #(false) red;"


def test_a_pane_has_nothing_secret_of_whoever_opened_it_or_the_one_before(desk):
    show = ("sh", "-c", "env; echo end; sleep 100")
    lanes, owners = desk.open(*show, env={"API_KEY": "hush", "LANEHERD_TOKEN": "hush"}), desk.open(*show)
    desk.shows(lanes, "end")
    desk.shows(owners, "end")
    desk.shows(lanes, f"LANEHERD_TOKEN={NO_TOKEN}")
    desk.shows(owners, f"LANEHERD_HOME={desk.home.path}")
    assert "hush" not in desk.terminal.read(lanes) + desk.terminal.read(owners)
    assert "LANEHERD_TOKEN" not in desk.terminal.read(owners)


def test_a_missing_program_or_directory_is_refused(desk):
    with pytest.raises(Refusal, match="there is no directory"):
        desk.open(directory=desk.root / "gone")
    missing = desk.reached_with({"PATH": str(desk.root)})
    for use in (lambda: missing.open("pane", desk.root), lambda: missing.exists("pane"), lambda: missing.close("pane")):
        with pytest.raises(Refusal, match=f"{desk.name} is not installed"):
            use()


def test_a_terminal_that_fails_is_not_taken_for_a_closed_pane(desk):
    pane = desk.open()
    (program := desk.root / "broken" / desk.name).parent.mkdir()
    program.write_text("#!/bin/sh\necho 'protocol version mismatch' >&2; exit 1\n")
    program.chmod(0o755)
    broken = desk.reached_with({"PATH": str(program.parent)})
    for use in (broken.exists, broken.close):
        with pytest.raises(Refusal, match="version mismatch"):
            use(pane)


def test_a_person_who_attaches_is_at_the_pane(desk):
    pane = desk.recorder()
    side, its = os.openpty()
    env = desk.env | {"TERM": "xterm"}
    with subprocess.Popen(desk.terminal.attach_command(pane), env=env, stdin=its, stdout=its) as person:
        try:
            screen = b""
            while b"recording" not in screen:
                screen += os.read(side, 65536)
            os.write(side, b"hello")
            desk.recorded(b"hello")
        finally:
            person.kill()
            os.close(side)
            os.close(its)
    assert desk.terminal.exists(pane)


def test_a_seat_lends_its_pane_to_one_turn_after_another(desk):
    def turn(name, script):
        child, env = Child(desk.root / name), {"PATH": os.defpath, "KEY": "hush-hush"}
        child.start(seated(Launch(["sh", "-c", script], desk.root, env, Mask([env["KEY"]])), seat.directory, child))
        return child

    seat, terminal = Seat(desk.root / "a seat's place"), desk.terminal
    seat.prepare(terminal, "lane", desk.root, "claude")
    desk.opened.append(pane := seat.pane)
    first = turn("1", 'echo "name?"; read name; echo "$name $KEY $HERDR_AGENT" >$LANEHERD_SPOOL; exit 3')
    desk.shows(pane, "name?")
    terminal.run(pane, "Ada")
    assert asyncio.run(first.wait()).code == 3
    assert first.stdout().splitlines()[-1].split() == ["Ada", "***", *["claude"] * bool(desk.herdr)]
    seat.prepare(terminal, "lane", desk.root, "claude")
    second = turn("2", "echo second; sleep 100")
    desk.shows(pane, "second")
    seat.leave(terminal)
    assert (asyncio.run(second.wait()).code, terminal.exists(pane)) == (PANE_CLOSED, False)


@only_tmux
def test_the_configuration_of_a_user_breaks_nothing(desk):
    settings = ["remain-on-exit on", "destroy-unattached on", "default-command false", "base-index 1"]
    (desk.root / "user/.tmux.conf").write_text("".join(f"set -g {setting}\n" for setting in settings))
    pane = desk.open()
    desk.terminal.run(pane, "echo $((6 * 7))")
    desk.shows(pane, "42")
    desk.terminal.run(pane, "exit")
    eventually(lambda: not desk.terminal.exists(pane), 30)


@only_tmux
def test_panes_open_while_the_server_leaves_with_its_last_one(desk):
    def churn(_):
        for _ in range(40):
            pane = desk.open("sleep", "100")
            assert desk.terminal.exists(pane)
            desk.terminal.close(pane)
            assert not desk.terminal.exists(pane)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(churn, range(2)))


@only_tmux
def test_keys_reach_the_program_while_a_person_scrolls_or_has_split_the_window(desk):
    pane = desk.recorder()
    desk.tmux("copy-mode", "-t", pane, ";", "split-window", "-t", pane, "sleep 100")
    desk.terminal.press(pane, ["Home", "pageup", "delete", "f12", "ctrl+left", "shift+a", "shift+enter", "Ctrl+A", "."])
    assert desk.recorded(b".") == b"\x1b[1~\x1b[5~\x1b[3~\x1b[24~\x1b[1;5DA\r\x01."


@only_tmux
def test_a_home_with_a_long_path_has_a_server_too(desk):
    desk.home = Home(desk.root / ("deep" * 30))
    desk.terminal = desk.reached_with({})
    pane = desk.open("sleep", "100")
    socket = desk.tmux("display-message", "-p", "#{socket_path}")
    assert desk.reached_with({"TMUX_TMPDIR": str(desk.root)}).exists(pane)
    desk.terminal.close(pane)
    Path(socket).unlink()
