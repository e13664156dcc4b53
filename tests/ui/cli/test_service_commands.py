import json
import plistlib
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from laneherd.core.errors import Refusal
from laneherd.core.setup.login_units import Login, launchd_agent
from laneherd.ui.cli.app import app

# It shows what `enable` and `disable` left, and fails like the real one while the file `no-bus` exists.
FAKE = """#!/bin/sh
[ -e "$HOME/no-bus" ] && { echo "Failed to connect to bus: No medium found" >&2; exit 1; }
echo "$*" >> "$HOME/calls"
case "$*" in
  "--user enable "*) echo enabled > "$HOME/state" ;;
  "--user disable "* | "enable "*) : > "$HOME/state" ;;
  *) [ ! -e "$HOME/state" ] || /bin/cat "$HOME/state" ;;
esac
"""
UNIT, AGENT = ".config/systemd/user/laneherd.service", "Library/LaunchAgents/laneherd.plist"


@pytest.fixture
def user(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name in ("systemctl", "launchctl"):
        (tmp_path / "bin" / name).write_text(FAKE)
        (tmp_path / "bin" / name).chmod(0o755)
    variables = {"HOME": tmp_path, "PATH": tmp_path / "bin", "LANEHERD_HOME": tmp_path / "home", "API_KEY": "hunter2"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("LANEHERD_TOKEN", raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    return tmp_path


def ask(command):
    return json.loads(CliRunner().invoke(app, ["service", command, "--json"], catch_exceptions=False).stdout)


@pytest.mark.parametrize(
    ("platform", "name", "verbs"), [("linux", UNIT, {"enable", "disable"}), ("darwin", AGENT, {"enable"})]
)
def test_it_is_installed_once_and_removed_without_starting_or_stopping(user, monkeypatch, platform, name, verbs):
    monkeypatch.setattr(sys, "platform", platform)
    assert not ask("status")["installed"]
    assert [ask("install")["action"] for _ in range(2)] == ["created", "unchanged"]
    monkeypatch.setenv("XDG_CONFIG_HOME", "/elsewhere")
    assert ask("install")["action"] == "updated"
    text = (user / name).read_text()
    assert f"LANEHERD_HOME={user}/home XDG_CONFIG_HOME=/elsewhere" in text and "hunter2" not in text
    assert ask("status").items() >= {"installed": True, "enabled": True, "edited": False, "running": False}.items()
    (user / "state").write_text('"laneherd" => disabled')
    assert not ask("status")["enabled"]
    assert [ask("uninstall")["action"] for _ in range(2)] == ["removed", "absent"]
    assert not (user / name).exists()
    calls = {call.removeprefix("--user ").split()[0] for call in (user / "calls").read_text().splitlines()}
    assert calls - {"show", "print-disabled"} == verbs


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_an_edited_file_is_left_alone(user, command):
    ask("install")
    (user / UNIT).write_text(edited := (user / UNIT).read_text().replace("[Install]", "Nice=5\n[Install]"))
    with pytest.raises(Refusal, match="is left alone"):
        ask(command)
    assert (user / UNIT).read_text() == edited
    assert ask("status").items() >= {"edited": True, "enabled": True}.items()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda user, _: (user / "no-bus").touch(), "Failed to connect to bus"),
        (lambda user, _: (user / "bin/systemctl").unlink(), "there is no systemctl"),
        (lambda _, patch: patch.setenv("LANEHERD_TOKEN", "x"), "a lane may not"),
        (lambda _, patch: patch.setenv("XDG_CONFIG_HOME", "/a\nExecStartPre=b"), "line break"),
    ],
)
def test_a_refusal_writes_nothing(user, monkeypatch, spoil, cause):
    spoil(user, monkeypatch)
    with pytest.raises(Refusal, match=cause):
        ask("install")
    assert not (user / ".config").exists()


def test_the_engine_gets_the_profiles_secrets_and_the_paths_as_they_were(tmp_path):
    odd = tmp_path / '50% of $HOME\'s "b\\in" & <more>'
    odd.mkdir()
    (odd / "python").write_text('#!/bin/sh\nprintf "%s\\n" "$*" "$PWD" "$API_KEY" "$LANEHERD_HOME" "$PATH"\n')
    (odd / "python").chmod(0o755)
    (tmp_path / ".profile").write_text("export API_KEY=hunter2 LANEHERD_HOME=/other PATH=/first\n")
    login = Login(str(odd / "python"), {"LANEHERD_HOME": str(odd)}, f".:{odd}::{odd}", "/bin/tcsh")
    job = plistlib.loads(launchd_agent(login, "/log").encode())
    said = subprocess.check_output(job["ProgramArguments"], env={"HOME": str(tmp_path)}, text=True)
    assert said.splitlines()[-5:] == ["-P -m laneherd up", "/", "hunter2", str(odd), f"/first:{odd}"]
    assert job["AbandonProcessGroup"] and job["RunAtLoad"] and "KeepAlive" not in job
