"""`laneherd pane`, in real tmux and in the fake herdr, with no engine."""

import json
import re
import shutil

import pytest

from laneherd.adapters.terminals import terminal_named
from laneherd.adapters.terminals.plain_panes import found_line
from support.agents.herdr import FakeHerdr
from support.engine import Engine, eventually
from support.project import clean_environment


class User(Engine):
    def pane(self, *args, **how):
        return self.run("pane", *args, **how)

    def open(self, *args, **how):
        self.opened.append(self.pane("run", *args, **how).stdout.strip())
        return self.opened[-1]


@pytest.fixture(params=["tmux", "herdr"])
def user(request, tmp_path):
    env = clean_environment(tmp_path / "user") | {"SHELL": shutil.which("bash"), "LANG": "C.UTF-8"}
    with FakeHerdr(tmp_path / "herdr", env) as herdr:
        user = User(tmp_path / "home", herdr.env | ({"HERDR_ENV": "1"} if request.param == "herdr" else {}))
        user.herdr, user.opened, user.terminal = herdr, [], terminal_named(request.param, user.home, user.env)
        yield user
        for pane in user.opened:
            user.terminal.close(pane)


def test_a_command_is_run_awaited_read_interrupted_and_closed(user, tmp_path):
    command = r"read word; printf '\033[31mready\033[0m on %s in %s\n' $word $PWD; sleep 100"
    pane = user.open(command)
    assert user.terminal.exists(pane)
    eventually(lambda: "ready" in user.terminal.read(pane), 30)
    early = user.pane("wait", pane, "ready", "--timeout", "0.3", "--json", code=1)
    assert json.loads(early.stdout)["matched"] is False and f"Next: laneherd pane read {pane}" in early.stderr
    user.pane("keys", pane, "8", "0", "enter")
    line = f"ready on 80 in {tmp_path}"
    assert user.json("pane", "wait", pane, r"^ready on \d+", "--regex") == {"pane": pane, "matched": True, "line": line}
    assert user.pane("read", pane, "--lines", 2).stdout == f"80\n{line}\n"

    user.pane("keys", pane, "ctrl+c")
    assert user.json("pane", "run", command, "--pane", pane) == {"pane": pane}
    user.pane("wait", pane, "ready on 80", "--timeout", "300ms", code=1)
    user.pane("run", "81", "--pane", pane)
    assert user.pane("wait", pane, "on 81").stdout.startswith("ready on 81")

    assert user.json("pane", "close", pane) == {"pane": pane, "was_open": True}
    assert "there is no pane" in user.pane("wait", pane, "ready", code=1).stderr


def test_the_pane_of_an_agent_is_only_read(user):
    pane = user.open("echo $((6 * 7))")
    (seat := user.home.path / "agents/north/seat").mkdir(parents=True)
    (seat / "pane").write_text(pane)
    for args in (["run", "echo typed", "--pane", pane], ["keys", pane, "y"]):
        assert "Next: laneherd agent message" in user.pane(*args, code=1).stderr
    assert "Next: laneherd agent stop" in user.pane("close", pane, code=1).stderr
    assert user.pane("wait", pane, "42").stdout == "42\n"
    assert "typed" not in user.json("pane", "read", pane)["text"]


def test_a_lane_types_only_into_the_panes_that_it_has_opened(user):
    owner_s = user.open("true")
    user.env |= {"LANEHERD_TOKEN": "token", "LANEHERD_RUN": "run"}
    assert "only the panes that it has opened" in user.pane("keys", owner_s, "y", code=1).stderr
    assert user.pane("keys", user.open("true"), "y").stdout == "Pressed y.\n"


@pytest.mark.parametrize("user", ["tmux"], indirect=True)
def test_herdr_can_be_chosen_and_its_own_ids_work_and_its_agents_are_left_alone(user, tmp_path):
    pane = user.pane("run", "echo $((6 * 7))", "--title", "sums", "--terminal", "herdr").stdout.strip()
    assert user.herdr.titles() == {pane: "sums"}
    assert user.pane("wait", user.herdr.place(pane), "42", "--terminal", "herdr").stdout == "42\n"
    agent = user.herdr.plant("claude", tmp_path)
    for id in (agent, user.herdr.place(agent)):
        assert "is an agent's" in user.pane("keys", id, "y", "--terminal", "herdr", code=1).stderr


@pytest.mark.parametrize("user", ["tmux"], indirect=True)
def test_wrong_usage_is_named(user):
    for args, named in [
        (["run", " "], "COMMAND"),
        (["run", "ls", "--terminal", "screen"], "--terminal"),
        (["read", "x", "--lines", "0"], "--lines"),
        (["wait", "x", ""], "TEXT"),
        (["wait", "x", "(", "--regex"], "TEXT"),
        (["wait", "x", "y", "--timeout", "soon"], "--timeout"),
        (["wait", "x", "y", "--timeout", "2d"], "--timeout"),
    ]:
        assert named in user.pane(*args, code=2).stderr


@pytest.mark.parametrize(
    ("screen", "line"),
    [
        ("$ serve --say ready", None),
        ("$ serve --say ready\nready 1\nready 2", "ready 1"),
        ("$ serve --say re\nady\nnow ready", "now ready"),
        ("$ serve --say\n ready", None),
        ("$ serve --say ready\nready 1\n$ serve --say ready", None),
        ("serve --say ready\n> serve --say ready   12:00", None),
        ("$ serve --say ready\nready\nto restart: serve --say ready", "ready"),
        ("its echo is out of sight\nready", "ready"),
    ],
)
def test_neither_the_echo_of_a_command_nor_an_earlier_run_is_a_match(screen, line):
    assert found_line(screen, re.compile("ready"), "$", "serve --say ready") == line
