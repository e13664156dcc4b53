"""A fake herdr for a test.

    with FakeHerdr(tmp_path / "herdr", env) as herdr:    # herdr.env is env, with the fake first on its PATH
        pane = herdr.plant("claude", worktree, "working", session="abc")
        herdr.set_state(pane, "blocked")
        herdr.titles()

Planted agents need no tmux; panes that laneherd opens do. On the way out all that was asked and answered is checked
against herdr's schema.
"""

import json
import os
import shlex
import sys
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

from support.agents.herdr_program import Server
from support.specs import published

MESSAGES = ("request", "success_response", "error_response")


@cache
def validator(message):
    schema = json.loads(published("herdr-api.schema.json"))
    return Draft202012Validator({**schema, "$ref": f"#/schemas/{message}"})


class FakeHerdr:
    def __init__(self, root, env):
        self.root, self.server = root, Server(root)
        (root / "bin").mkdir(parents=True)
        for name, script in {"herdr": "herdr_program.py", "pi": "herdr_agent.py"}.items():
            argv = [sys.executable, "-I", "-S", "-B", str(Path(__file__).with_name(script)), str(root)]
            (root / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
            (root / "bin" / name).chmod(0o755)
        self.env = {**env, "PATH": f"{root / 'bin'}{os.pathsep}{env['PATH']}"}
        # Panes get the environment of the server, not of whoever opens them.
        own = {"PATH": self.env["PATH"], "HOME": str(root), "LANG": "C.UTF-8"}
        state = {"running": True, "workspaces": 0, "changes": 0, "panes": {}, "env": own}
        (root / "state.json").write_text(json.dumps(state))

    def plant(self, kind, directory, state="idle", session=None):
        """An agent that a person has started by hand. Returns the pane's id, as a `Sighting` has it."""
        known = session and {"source": f"herdr:{kind}", "agent": kind, "kind": "id", "value": session}
        with self.server.state() as all:
            pane = self.server.add(all, str(directory), agent=kind, agent_status=state, agent_session=known)
        return pane["terminal_id"]

    def set_state(self, pane, state):
        """One of idle, working, blocked, done and unknown."""
        self.server.set_status(pane, state)

    def remove(self, pane):
        """A person closes it."""
        self.server.answer("pane.close", {"pane_id": self.place(pane)})

    def move(self, pane):
        """A person moves it to a new workspace."""
        with self.server.state() as state:
            self.server.place(state, state["panes"][pane])

    def place(self, pane):
        """What herdr calls it, such as w1:p1."""
        return self._panes()[pane]["pane_id"]

    def titles(self):
        """Of the open panes that have one, by their ids."""
        return {id: pane["title"] for id, pane in self._panes().items() if "title" in pane}

    def upgrade(self):
        """A live handoff. The processes, places, labels and agents' names stay."""
        with self.server.state() as state:
            for pane in state["panes"].values():
                pane["terminal_id"] += "f"
                pane.pop("title", None)

    def go_down(self):
        with self.server.state() as state:
            state["running"] = False

    def come_up(self):
        """After a restart, the numbers of closed workspaces are given out again."""
        with self.server.state() as state:
            numbers = [int(pane["workspace_id"][1:]) for pane in state["panes"].values()]
            state.update(running=True, workspaces=max(numbers, default=0))

    def noted(self, name):
        """`commands` that herdr was given, `starts` and `prompts` of its `pi`, or one of `MESSAGES`."""
        file = self.root / f"{name}.jsonl"
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []

    def validate(self):
        for message in MESSAGES:
            for each in {json.dumps(each) for each in self.noted(message)}:
                validator(message).validate(json.loads(each))

    def _panes(self):
        with self.server.state() as state:
            self.server.sweep(state)
            return state["panes"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.server.state() as state:
            state["running"] = False
            if (self.root / "socket").exists():
                self.server.tmux(state, "kill-server")
        self.validate()
