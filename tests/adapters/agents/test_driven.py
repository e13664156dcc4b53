"""Turns that the previous release's drivers have begun, from the notes and the lines that those write."""

import json
import os

import pytest

from laneherd.adapters.agents import agent_for
from laneherd.adapters.agents.protocol import Broke, Dialog, Finished, Halted, Reply, Working
from laneherd.adapters.process.children import Child, Launch
from laneherd.adapters.process.polling import poll_until
from laneherd.core.agents.profile import Profile

DIALOG = {"id": "d1", "kind": "permission", "text": "Bash: ls", "options": [], "tool": "Bash", "subject": "ls"}
NOTES = {
    "codex": {"orders": json.dumps({"prompt": "Work", "profile": {"kind": "codex"}, "session": "s0", "fork": False})},
    "opencode": {"resumes": "s0", "begun": "1800000000.5"},
}


def line(kind, said=None, how=None, dialogs=()):
    progress = {"session": "s1", "heard": True, "tokens": 7, "fill": {"tokens": 5, "window": 9}, "dialogs": dialogs}
    if kind == "codex":
        return {"progress": progress | {"ending": how and {"how": how, "text": "Done"}}, "story": said}
    ending = how and {"kind": "halted" if how == "interrupted" else how, "text": "Done", "reset": None}
    return progress | {"model": None, "pulse": 3, "ending": ending, "said": [said] if said else [], "cost": 0}


@pytest.fixture(params=NOTES)
def kind(request):
    return request.param


@pytest.fixture
def child(kind, tmp_path):
    """It prints what it is sent."""
    child = Child(tmp_path / "turn")
    for name, text in NOTES[kind].items():
        child.keep(name, text.encode())
    child.start(Launch(["cat"], tmp_path, {"PATH": os.environ["PATH"]}))
    yield child
    child.close_input()


def after(child, agent, *lines, end=False):
    for text in map(json.dumps, lines):
        child.send(text, f"{text}\n".encode())
    if end:
        child.close_input()
    assert poll_until(lambda: not isinstance(agent.look(), Working) if end else agent.look() != Working(), 60, 0.01)
    return agent.look()


def test_its_dialog_is_answered_and_its_turn_finishes(kind, child):
    agent = agent_for(Profile(kind=kind), child)
    asking = after(child, agent, {"typed": 1.0}, line(kind, "→ Bash: ls", dialogs=[DIALOG]))
    assert asking == Working((Dialog(**DIALOG | {"options": ()}),))
    agent.reply("d1", Reply(True))
    assert json.loads(child.kept("reply d1")) == {"granted": True, "text": ""}
    assert after(child, agent, line(kind, "Done", "finished"), end=True) == Finished("Done", "s1", 7)
    assert (agent.story(), agent.vitals().fill.window) == (["→ Bash: ls", "Done"], 9)


def test_one_that_a_person_interrupts_is_halted(kind, child):
    agent = agent_for(Profile(kind=kind, terminal="tmux"), child)
    child.send("line", json.dumps(line(kind, how="interrupted")).encode() + b"\n")
    assert poll_until(lambda: agent.look() == Halted("s1", 7), 60, 0.01)


def test_one_that_dies_before_its_first_line_keeps_its_session(kind, child):
    state = after(child, agent_for(Profile(kind=kind), child), end=True)
    assert (type(state), state.session, state.died) == (Broke, "s0", True)
