"""The real Claude Code as a coordinator, with the hooks as `init` enters them, and as the plugin has them."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path
from uuid import uuid4

import pytest

from laneherd.adapters.project.kit.hooks import add_hooks, remove_hooks
from laneherd.adapters.project.kit.plugin_folder import PluginFolder
from laneherd.adapters.project.kit.plugins import ClaudePlugin
from laneherd.adapters.project.kit.scope import KitScope
from laneherd.adapters.project.kit.skill_texts import NAMES, built_in
from laneherd.adapters.system.coordinators import Coordinators
from laneherd.core.coordinator.hook_settings import PLUGIN_ID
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

    def say(self, prompt, *options, replies=("Done.",), env=None, cwd=None):
        """What the model was asked meanwhile."""
        self.server.script, self.server.asked = in_order(*replies), []
        arguments = ["-p", "--permission-mode=manual", "--allowed-tools=Bash", *options, prompt]
        self.engine.run(*arguments, program="claude", cwd=cwd or self.project.root, env=env)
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


def plugins_in(chats):
    listed = json.loads(chats.engine.run("plugin", "list", "--json", program="claude").stdout)
    return {each["id"]: each for each in listed if not each["id"].endswith("@builtin")}


def test_the_plugin_brings_the_skills_and_hooks_follows_sync_and_goes_with_uninstall(chats):
    engine, root = chats.engine, chats.project.root
    remove_hooks(KitScope(root, engine.env))
    folder = Path(engine.json("plugin", "install", "claude")["path"])
    for each in (folder, folder / "laneherd"):
        engine.run("plugin", "validate", "--strict", str(each), program="claude")

    asked = chats.say("/laneherd:grill", replies=[Use("Bash", command="git -C . push"), "Done."])
    listed = re.findall(r"- laneherd:([\w-]+): (.*?)\\n", heard(asked[:1]))
    assert sorted(listed) == sorted((name, built_in(name).description) for name in NAMES)
    assert "Run `laneherd skill grill`" in heard(asked) and "-C stands before the subcommand" in heard(asked)

    # As an earlier release has left it.
    current, files = plugins_in(chats)[PLUGIN_ID]["version"], ClaudePlugin(engine.env).files()
    PluginFolder(folder).write({name: text.replace(current, "0.0.1") for name, text in files.items()})
    engine.run("plugin", "update", PLUGIN_ID, program="claude")
    engine.run("plugin", "disable", PLUGIN_ID, program="claude")
    engine.run("sync", "--global")
    assert (plugin := plugins_in(chats)[PLUGIN_ID])["version"] == current and not plugin["enabled"]

    engine.run("uninstall", "--global")
    assert plugins_in(chats) == {} and not folder.exists()
    assert "laneherd" not in (folder.parent / "settings.json").read_text()


def test_a_hook_answers_once_wherever_both_the_plugin_and_the_settings_have_it(chats, tmp_path):
    engine, project = chats.engine, chats.project
    engine.run("plugin", "install", "claude")
    (tmp_path / "bin").mkdir()
    answers, real = tmp_path / "answers", shutil.which("laneherd", path=engine.env["PATH"])
    (recorder := tmp_path / "bin/laneherd").write_text(f'#!/bin/sh\n{real} "$@" | tee -a {answers}\n')
    recorder.chmod(0o755)
    (inside := project.root / "docs").mkdir()
    project.git("worktree", "add", "--quiet", str(linked := tmp_path / "linked"))
    (linked / ".laneherd").mkdir()

    def refusals(cwd):
        answers.write_text("")
        path = {"PATH": f"{recorder.parent}:{engine.env['PATH']}"}
        chats.say("Push.", replies=[Use("Bash", command="git -C . push"), "Done."], env=path, cwd=cwd)
        return answers.read_text().count("-C stands before")

    assert [refusals(cwd) for cwd in (project.root, inside, linked)] == [1, 1, 1]
    (project.root / ".claude/settings.local.json").rename(project.root / ".claude/settings.json")
    assert [refusals(cwd) for cwd in (project.root, inside)] == [1, 1]
    remove_hooks(KitScope(project.root, engine.env))
    (project.root / ".claude/settings.json").unlink()
    add_hooks(KitScope(None, engine.env))
    assert refusals(project.root) == 1


def test_the_plugin_does_no_harm_without_laneherd_on_the_path(chats):
    chats.engine.run("plugin", "install", "claude")
    program = shutil.which("claude", path=chats.engine.env["PATH"])
    chats.server.script = in_order(Use("Bash", command="command -v laneherd || echo none"), "Done.")
    arguments = [
        "-p",
        "--allowed-tools=Bash",
        "--output-format=stream-json",
        "--verbose",
        "--include-hook-events",
        "Hi",
    ]
    done = chats.engine.run(*arguments, program=program, cwd=chats.project.root, env={"PATH": "/usr/bin:/bin"})
    ends = [each for each in map(json.loads, done.stdout.splitlines()) if each.get("subtype") == "hook_response"]
    assert Counter((each["exit_code"], each["output"]) for each in ends) == {(0, ""): 8}
    assert chats.server.asked[-1].results[0].text == "none"


def test_a_lane_that_loads_the_plugin_is_no_coordinator(chats):
    engine, project = chats.engine, chats.project
    engine.run("plugin", "install", "claude")
    remove_hooks(KitScope(project.root, engine.env))
    engine.run("up", cwd=project.root)
    engine.run("handover", "No merge before noon.", cwd=project.root)
    commands = ["git -C . stash clear", "laneherd status --as jo", "laneherd plugin remove claude"]
    chats.server.script = in_order(*(Use("Bash", command=command) for command in commands), "Done.")
    project.configure(agents={"allow": ["Bash"]})
    project.pipeline("steps: [{uses: agent.prompt, with: {prompt: Dig}}]", "dig")
    engine.run("run", "dig", "--wait", cwd=project.root, env={"LANEHERD_COORDINATOR": "sam"})
    *_, last = chats.server.asked
    git, _, removal = last.results
    assert "- laneherd:implement:" in heard([last]) and len(chats.server.asked) == 4
    assert not git.failed and "a lane may not" in removal.text and "before noon" not in heard([last])
    assert not any(Coordinators(engine.home).of(log.stem) for log in project.root.parent.glob("user/**/*.jsonl"))
    assert "No merge before noon." in heard(chats.say("Take over."))
