"""The real Claude Code as a coordinator, with the hooks as `init` enters them."""

import json
from uuid import uuid4

import pytest

from laneherd.adapters.project.kit.hooks import add_hooks
from laneherd.adapters.project.kit.scope import KitScope
from laneherd.adapters.system.coordinators import Coordinators
from support.agents.claude import VENDOR
from support.agents.model_server import ModelServer, Use, in_order
from support.engine import Engine, eventually
from support.project import Project, plan_text

HELD = "and nothing watches, so"


class Chats:
    def __init__(self, directory, server):
        self.server, env = server, VENDOR.environment(directory / "user", server.url)
        self.project = Project(directory, env | {"EMAIL": "owner@example.com"})
        self.engine = Engine.seeded(directory / "state", env)
        self.project.commit({"PLAN.md": plan_text(1)})
        self.project.configure(approval="merge")
        VENDOR.trust(env, self.project.root)
        add_hooks(KitScope(self.project.root, env))

    def say(self, prompt, *options, replies=("Done.",), env=None):
        """What the model was asked meanwhile."""
        self.server.script, self.server.asked = in_order(*replies), []
        arguments = ["-p", "--permission-mode=manual", "--allowed-tools=Bash", *options, prompt]
        self.engine.run(*arguments, program="claude", cwd=self.project.root, env=env)
        return self.server.asked


@pytest.fixture
def chats(tmp_path):
    with ModelServer(None) as server:
        chats = Chats(tmp_path, server)
        try:
            yield chats
        finally:
            chats.engine.run("down")


def heard(talks):
    return json.dumps(talks[-1].request)


def test_claude_code_fires_the_hooks_from_a_start_to_a_hand_over(chats):
    engine, project, session = chats.engine, chats.project, uuid4()
    commands = ["laneherd start PLAN.md", "git -C . push", "laneherd watch --stream", "git -C . log --format=%s"]
    shell = [Use("Bash", command=command) for command in commands]
    *_, last, held = chats.say("Run the plan.", f"--session-id={session}", replies=[*shell, "Done."])
    started, push, watch, log = last.results
    assert (started.failed, push.failed, watch.failed, log.failed) == (False, True, True, False)
    assert "-C stands before the subcommand" in push.text and "Nobody would see" in watch.text
    assert HELD not in heard([last]) and HELD in heard([held])

    engine.request(project)
    [bystander] = chats.say("What time is it?")
    assert "laneherd watch" not in heard([bystander])

    with engine.spawn("watch", "--stream", cwd=project.root) as watching:
        try:
            eventually(lambda: Coordinators(engine.home).is_watched(project.root))
            [resumed] = chats.say("Go on.", f"--resume={session}")
        finally:
            watching.kill()
    assert "A watch is running" in heard([resumed]) and "1 approval in plan" in heard([resumed])

    chats.say("/compact", f"--resume={session}")
    [log] = project.root.parent.glob(f"user/home/.claude/projects/*/{session}.jsonl")
    assert "1 approval in plan" in log.read_text().partition("compact_boundary")[2]

    note = f"No merge before noon. {'Really. ' * 2000}"
    leaving = chats.say(
        "Hand over.", f"--resume={session}", replies=[Use("Bash", command=f"laneherd handover '{note}'"), "Bye."]
    )
    assert len(leaving) == 2 and "Take over as" in leaving[-1].results[-1].text
    fresh = heard(chats.say("Take over."))
    assert "No merge before noon." in fresh and "1 approval in plan" in fresh


def test_claude_code_goes_on_when_the_hooks_fail(chats, tmp_path):
    (tmp_path / "bin").mkdir()
    (old := tmp_path / "bin/laneherd").write_text(f"#!/bin/sh\necho $2 >> {tmp_path}/called; exit 2\n")
    old.chmod(0o755)
    path = {"PATH": f"{old.parent}:{chats.engine.env['PATH']}"}
    _, last = chats.say("Look.", replies=[Use("Bash", command="echo fine"), "Done."], env=path)
    assert last.results[0].text == "fine"
    assert sorted((tmp_path / "called").read_text().split()) == ["git-guard", "session-start", "stop", "watch-guard"]
