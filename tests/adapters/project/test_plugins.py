"""The plugins' files and their upkeep. tests/real/test_coordinator_hooks.py has the real Claude Code load its own."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from laneherd.adapters.project.checkout import Checkout
from laneherd.adapters.project.kit.hooks import add_hooks
from laneherd.adapters.project.kit.plugins import ClaudePlugin, HerdrPlugin
from laneherd.adapters.project.kit.scope import KitScope
from laneherd.adapters.project.kit.skill_texts import NAMES, built_in
from laneherd.adapters.project.kit.skills import sync_skills
from laneherd.core.coordinator.hook_settings import PLUGIN_ID
from laneherd.core.errors import Refusal
from laneherd.engine.doctor import kit
from laneherd.ui.cli.app import app
from laneherd.ui.terminal import herdr_pane
from support.agents.herdr import FakeHerdr
from support.project import clean_environment

EVENT = json.dumps({"tool_name": "Bash", "tool_input": {"command": "laneherd watch &"}})


@pytest.fixture(autouse=True)
def env(project, tmp_path, monkeypatch):
    for name in [*os.environ]:
        monkeypatch.delenv(name)
    own = {"PATH": "/usr/bin:/bin", "LANEHERD_HOME": str(tmp_path / "state")}
    for name, value in (clean_environment(tmp_path / "user") | own).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.root)


@pytest.fixture
def herdr(tmp_path, monkeypatch):
    """Not as a context, which needs herdr's schema. tests/real/terminals/ checks the plugin against that."""
    herdr = FakeHerdr(tmp_path / "herdr", os.environ)
    monkeypatch.setenv("PATH", herdr.env["PATH"])
    return herdr


def run(*args, **how):
    return CliRunner().invoke(app, args, catch_exceptions=False, **how).stdout


def findings(examine):
    return [(each.level, each.fix or each.text) for each in examine(Checkout(Path.cwd(), os.environ))]


def test_the_plugin_for_claude_code_has_the_skills_and_hooks_that_init_installs(project):
    add_hooks(scope := KitScope(project.root, os.environ))
    sync_skills(scope, ["claude"])
    files = ClaudePlugin(os.environ).files()
    hooks = json.loads(files["laneherd/hooks/hooks.json"].replace("LANEHERD_PLUGIN=1 ", ""))["hooks"]
    assert hooks == json.loads((scope.claude / "settings.local.json").read_text())["hooks"]
    for name in NAMES:
        installed = (scope.claude / f"skills/laneherd-{name}/SKILL.md").read_text()
        assert installed.replace("name: laneherd-", "name: ").startswith(files[f"laneherd/skills/{name}/SKILL.md"])
        assert built_in(f"/laneherd:{name}").name == name


def test_a_hook_of_the_plugin_gives_way_only_to_the_same_one_in_settings_that_can_be_read(project):
    def answers():
        plugin = {"LANEHERD_PLUGIN": "1", "CLAUDE_PROJECT_DIR": str(project.root)}
        return [bool(run("hook", "watch-guard", input=EVENT, env=each)) for each in (plugin, {})]

    assert answers() == [True, True]
    [added] = add_hooks(KitScope(project.root, os.environ))
    assert answers() == [False, True]
    text = added.path.read_text()
    for edited in (text + ",", text.replace("laneherd hook watch-guard", "echo watch-guard")):
        added.path.write_text(edited)
        assert answers() == [True, True]


def test_doctor_and_init_know_that_claude_code_has_the_plugin(project, monkeypatch):
    (settings := KitScope(None, os.environ).claude / "settings.json").parent.mkdir(parents=True)
    settings.write_text(json.dumps({"enabledPlugins": {PLUGIN_ID: True}}))
    assert findings(kit.plugins) == [("warning", "laneherd plugin install claude, or laneherd plugin remove claude")]
    assert findings(kit.skills) == [("ok", "Claude Code has the plugin's")]
    assert findings(kit.hooks) == [("warning", "put it there, as pipx does")]
    assert "No hooks were added" not in run("init")
    project.write({".claude/settings.local.json": json.dumps({"enabledPlugins": {PLUGIN_ID: False}})})
    assert "none are installed" in findings(kit.hooks)[0][1] and "No hooks were added" in run("init")


@pytest.mark.parametrize("program", ["claude", "herdr"])
def test_nothing_is_left_when_the_program_is_missing_and_a_lane_installs_nothing(program, tmp_path):
    with pytest.raises(Refusal, match=f"{program} is not"):
        run("plugin", "install", program, env={"PATH": str(tmp_path)})
    assert "is not installed" in run("plugin", "remove", program)
    with pytest.raises(Refusal, match="a lane may not"):
        run("plugin", "install", program, env={"LANEHERD_TOKEN": "lane"})


def install_earlier_release(monkeypatch, **more):
    with monkeypatch.context() as earlier:
        earlier.setattr(sys, "executable", "/gone/python")
        files = HerdrPlugin(os.environ).files() | more
        earlier.setattr(HerdrPlugin, "files", lambda _: files)
        run("plugin", "install", "herdr")


def test_the_plugin_for_herdr_is_linked_kept_current_and_taken_out(herdr, monkeypatch):
    herdr.go_down()
    install_earlier_release(monkeypatch, **{"old/retired.sh": "exit"})
    manifest = (folder := HerdrPlugin(os.environ).folder) / "herdr-plugin.toml"
    assert folder.parent.stat().st_mode & 0o777 == 0o700, "it is laneherd's home"
    assert findings(kit.plugins) == [("warning", "laneherd sync --global")]
    assert "updated" in run("sync", "--global")
    assert sys.executable in manifest.read_text() and not (folder / "old").exists()
    assert findings(kit.plugins) == [("ok", "the plugin for herdr is current, and enabled")]

    run("uninstall")
    assert "kept" in run("uninstall", "--global", env={"PATH": "/usr/bin:/bin"}) and manifest.exists()
    assert "removed" in run("uninstall", "--global") and not folder.exists()
    assert HerdrPlugin(os.environ).status() == "absent" and findings(kit.plugins) == []


def test_what_the_user_has_edited_or_added_outlasts_an_update_and_a_removal(herdr, monkeypatch):
    install_earlier_release(monkeypatch)
    manifest = (folder := HerdrPlugin(os.environ).folder) / "herdr-plugin.toml"
    own = {manifest: manifest.read_text().replace("right", "down"), folder / "mine.sh": "exit"}
    for file, text in own.items():
        file.write_text(text)
    for command in (["sync", "--global"], ["plugin", "install", "herdr"]):
        assert f"{manifest}: it is edited" in run(*command)
    assert findings(kit.plugins) == [("warning", "laneherd sync --global")]
    assert run("plugin", "remove", "herdr").count("Kept") == 2 and findings(kit.plugins) == []
    assert {file: file.read_text() for file in folder.iterdir()} == own

    manifest.unlink()
    run("plugin", "install", "herdr")
    assert sys.executable in manifest.read_text() and findings(kit.plugins)[0][0] == "ok"


@pytest.mark.parametrize("command", [["plugin", "remove", "herdr"], ["uninstall", "--global"]])
def test_a_plugin_whose_folder_was_deleted_is_still_taken_out_of_its_program(herdr, command):
    (plugin := HerdrPlugin(os.environ)).install()
    shutil.rmtree(plugin.folder)
    assert "removed" in run(*command).lower() and plugin.status() == "absent"


@pytest.mark.parametrize(("source", "is_ours"), [("/u/.claude/laneherd-plugin", True), ("/u/my-fork", False)])
def test_an_install_that_fails_half_way_takes_out_only_its_own_marketplace(tmp_path, source, is_ours):
    listed = json.dumps([{"name": "laneherd", "source": "directory", "path": source}])
    script = f"""#!/bin/sh\necho "$@" >> {tmp_path}/calls\necho '{listed}'\n[ "$2" != install ]\n"""
    (claude := tmp_path / "claude").write_text(script)
    claude.chmod(0o755)
    with pytest.raises(Refusal, match="claude: "):
        run("plugin", "install", "claude", env={"PATH": str(tmp_path)})
    assert ("marketplace remove laneherd" in (tmp_path / "calls").read_text()) == is_ours
    assert not ClaudePlugin(os.environ).folder.exists()


def test_a_plugin_that_was_taken_out_of_herdr_by_hand_stays_out(herdr):
    run("plugin", "install", "herdr")
    subprocess.run(["herdr", "plugin", "uninstall", "laneherd"], check=True, capture_output=True)
    run("sync", "--global")
    assert findings(kit.plugins) == [("warning", "laneherd plugin install herdr, or laneherd plugin remove herdr")]
    assert "Removed" in run("plugin", "remove", "herdr")


def test_the_action_opens_the_pane_which_keeps_an_error_on_the_screen(tmp_path):
    manifest = tomllib.loads(HerdrPlugin(os.environ).files()["herdr-plugin.toml"])
    [action], [pane] = manifest["actions"], manifest["panes"]
    asked = subprocess.check_output(action["command"], env={"HERDR_BIN_PATH": "/bin/echo"}, text=True)
    assert f"plugin pane open --plugin {manifest['id']} --entrypoint {pane['id']} " in asked
    (tmp_path / "state").mkdir()
    (tmp_path / "state/endpoints.json").write_text("torn")
    done = subprocess.run(pane["command"], cwd=tmp_path, input="\n", capture_output=True, text=True)
    assert done.returncode == 1 and "Next: " in done.stderr and "Press Enter" in done.stdout


def test_the_pane_shows_the_plans_of_the_directory_beside_it(project, tmp_path, monkeypatch):
    def shown(**context):
        monkeypatch.setenv("HERDR_PLUGIN_CONTEXT_JSON", json.dumps(context))
        assert herdr_pane.main() == 0
        return (tmp_path / "shown").read_text().split()

    (python := tmp_path / "python").write_text(f'#!/bin/sh\necho "$PWD" "$4" > {tmp_path}/shown\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    assert shown(focused_pane_cwd=str(project.root), workspace_cwd="/usr") == [str(project.root), "plans"]
    assert shown(focused_pane_cwd="/gone", workspace_cwd="/usr")[0] == "/usr" and shown()[0] == "/"
