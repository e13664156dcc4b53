"""The seat and its host, with a bare pseudo-terminal for a pane."""

import os
import select
import subprocess
import sys
import termios

import pytest

from laneherd.adapters.process.children import Child, Launch
from laneherd.adapters.process.masking import Mask
from laneherd.adapters.terminals.host import PANE_CLOSED, Typing
from laneherd.adapters.terminals.seating import Keyboard, Seat, seated, shown
from support.engine import eventually

pytestmark = pytest.mark.anyio


class Pane:
    def open(self, title, directory, argv=(), agent=None):
        self.side, its = os.openpty()
        termios.tcsetwinsize(self.side, (30, 100))
        self.process = subprocess.Popen(
            argv, env={"TERM": "xterm"}, preexec_fn=lambda: os.login_tty(its), pass_fds=[its]
        )
        os.close(its)
        self.screen = b""
        return "pane"

    def shows(self, text):
        while select.select([self.side], [], [], 0)[0]:
            self.screen += os.read(self.side, 65536)
        return text.encode() in self.screen

    def close(self, pane):
        os.close(self.side)
        self.process.wait()


@pytest.fixture
def pane(tmp_path):
    pane = Pane()
    pane.seat = Seat(tmp_path / ("deep" * 30))
    pane.seat.prepare(pane, "lane", tmp_path, "command")
    yield pane
    pane.seat.leave(pane)


def start(pane, directory, script):
    child = Child(directory)
    launch = Launch(
        ["sh", "-c", script], directory.parent, {"PATH": os.defpath, "KEY": "hush-hush"}, Mask(["hush-hush"])
    )
    child.start(seated(launch, pane.seat.directory, child))
    return child


async def test_one_turn_after_another_has_the_pane_its_keys_and_its_size(pane, tmp_path):
    first = start(
        pane, tmp_path / "1", 'echo "$TERM $(stty size)"; read a; echo "$a $KEY $(stty size)" >$LANEHERD_SPOOL; exit 3'
    )
    eventually(lambda: pane.shows("xterm 30 100"))
    assert Keyboard(first).last_used() is None
    termios.tcsetwinsize(pane.side, (40, 120))
    os.write(pane.side, b"hello")
    eventually(lambda: Keyboard(first).last_used())
    os.write(pane.side, b"\r")
    assert (await first.wait()).code == 3
    assert first.stdout().splitlines()[-1] == "hello *** 40 120"
    eventually(lambda: pane.shows("between turns"))
    assert (await start(pane, tmp_path / "2", "echo second").wait()).code == 0
    eventually(lambda: pane.shows("second"))


async def test_closing_the_pane_ends_the_turn_and_stopping_the_turn_keeps_the_pane(pane, tmp_path):
    first = start(pane, tmp_path / "1", "echo one; sleep 100")
    eventually(lambda: pane.shows("one"))
    await first.stop()
    assert (first.state().code, pane.seat.taken) == (143, True)
    second = start(pane, tmp_path / "2", "echo two; sleep 100")
    eventually(lambda: pane.shows("two"))
    pane.seat.leave(pane)
    assert ((await second.wait()).code, pane.seat.taken) == (PANE_CLOSED, False)


async def test_a_command_keeps_its_streams_and_the_pane_shows_them(pane, tmp_path):
    child = Child(tmp_path / "turn")
    child.send("prompt", b"prompt\n")
    child.close_input()
    code = "import sys; print(input().upper()); sys.exit('bad')"
    child.start(shown(Launch([sys.executable, "-c", code], tmp_path, {}), pane.seat.directory))
    assert ((await child.wait()).code, child.stdout(), child.stderr()) == (1, "PROMPT\n", "bad\n")
    eventually(lambda: pane.shows("PROMPT") and pane.shows("bad"))


@pytest.mark.parametrize(
    ("keys", "typed"),
    [
        ([b"1", b"\r", b"y", b"\r", b"2", b"\r"], False),
        ([b"\x1b[B", b"\x1b", b"\x1b[<0;10;10M", b"\x1b]11;rgb:0/0/0\x07", b"\x1bP>|tmux 3\x1b\\", b"\x1b[I"], False),
        ([b"n", b"o", b"w"], True),
        ([b"\x1b[200~pasted\x1b[201~"], True),
    ],
)
def test_only_text_counts_as_typing(keys, typed):
    typing = Typing()
    assert any(typing.is_news(key, 100) for key in keys) == typed
