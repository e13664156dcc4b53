import json
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from laneherd.adapters.project.checkout import Checkout
from laneherd.adapters.system.home import Home
from laneherd.core.errors import Refusal
from laneherd.journal.db.database import Journal
from laneherd.journal.records.boards import BoardRecord, ProjectRecord
from laneherd.ui.cli.app import app
from support.project import clean_environment


class Newcomer:
    def __init__(self, directory):
        self.root, self.home, self.bin = directory / "shop", directory / "home", directory / "bin"

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def install(self, *programs):
        for program in programs:
            (self.bin / program).touch(0o755)

    def git(self, *args):
        return subprocess.run(["git", *args], check=True, capture_output=True, text=True).stdout

    def run(self, *args):
        return CliRunner().invoke(app, args, catch_exceptions=False).stdout

    def json(self, *args):
        return json.loads(self.run(*args, "--json"))

    def files(self):
        found = [*self.root.rglob("*"), *self.home.rglob("*")]
        return {file: file.is_file() and file.read_bytes() for file in found}


@pytest.fixture
def user(tmp_path, monkeypatch):
    """In a repository with one commit, on a machine with git and no agent."""
    user = Newcomer(tmp_path.resolve())
    user.bin.mkdir()
    (user.bin / "git").symlink_to(shutil.which("git"))
    env = clean_environment(user.home) | {"PATH": str(user.bin), "LANEHERD_HOME": str(tmp_path / "state")}
    for name in [*os.environ]:
        monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    user.write({"README.md": ""})
    monkeypatch.chdir(user.root)
    user.git("init", "--quiet", "--initial-branch=trunk")
    user.git("commit", "--quiet", "--allow-empty", "--message=Begin")
    return user


def test_init_writes_what_it_detects_and_a_second_changes_nothing(user):
    user.write({"package.json": '{"scripts": {"test": "jest"}}', ".gitignore": "node_modules"})
    user.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    user.install("codex")
    done = user.json("init", "--yes")
    assert (done["base_branch"], done["forge"]["repo"], done["default_agent"]) == ("trunk", "acme/shop", "codex")
    assert done["guessed"] == ["install", "test"] and user.run("config", "test") == "npm run test\n"
    assert {".laneherd/config.yaml", ".agents/skills/laneherd-plan/SKILL.md"} < set(done["commit"])
    assert not any(name.startswith(".claude") for name in done["commit"])
    assert "\nlanes:\n  stack: 3\n" in (user.root / ".laneherd/config.yaml").read_text()
    schema = (user.root / ".laneherd/config.yaml").read_text().splitlines()[0].partition("$schema=")[2]
    assert json.loads((user.root / ".laneherd" / schema).read_text())["title"] == "Config"
    before = user.files()
    again = user.run("init", "--yes")
    assert "No file was changed" in again and again.splitlines()[-1].startswith("Next: laneherd plan new")
    assert user.files() == before


@pytest.mark.parametrize(
    ("flags", "added"), [([], False), (["--hooks"], True), (["--yes"], True), (["--yes", "--no-hooks"], False)]
)
def test_hooks_are_added_only_with_consent(user, flags, added):
    assert ("laneherd init --hooks" in user.run("init", *flags)) == (not flags)
    assert (user.root / ".claude/settings.local.json").exists() == added


@pytest.mark.parametrize(("answers", "agreed"), [("\n\n", False), ("linaer\nlinear\n\nENG\ny\n", True)])
def test_in_a_terminal_it_offers_a_tracker_and_the_hooks(user, monkeypatch, answers, agreed):
    user.install("claude")
    monkeypatch.setattr("typer.testing._NamedTextIOWrapper.isatty", lambda self: self.name == "<stdin>")
    CliRunner().invoke(app, ["init"], input=answers, catch_exceptions=False)
    assert (user.root / ".claude/settings.local.json").exists() == agreed
    assert (".laneherd/sources/linear.yaml: ok" in user.run("validate")) == agreed


def test_files_that_are_there_are_left_alone(user):
    mine = {".laneherd/config.yml": "approval: never", ".claude/settings.local.json": "{broken", "armada.toml": ""}
    user.write(mine)
    told = user.run("init", "--yes")
    assert "run laneherd init --hooks again" in told and "armada.toml is not converted" in told
    assert "kept" in user.run("uninstall")
    assert {name: (user.root / name).read_text() for name in mine} == mine
    assert [file.name for file in (user.root / ".laneherd").iterdir()] == ["config.yml"]


def test_gemini_is_the_default_where_it_is_the_only_agent(user):
    user.write({"test_a.py": ""})
    user.install("gemini")
    assert user.json("init")["default_agent"] == "gemini"


def test_the_users_own_config_is_not_overruled(user):
    user.write(
        {"test_a.py": "", "../home/.config/laneherd/config.yaml": "commands: {test: mine}\nagents: {default: codex}"}
    )
    user.install("opencode")
    done = user.json("init")
    assert (done["commands"], done["default_agent"]) == ({"test": "mine"}, "codex")


def test_a_converted_source_gives_the_entries_of_its_command(user):
    reply = {"all": [{"n": 7, "at": "today", "notes": [{"by-line": "ann"}, {"by-line": "bo"}]}]}
    fields = {"id": ".n", "updatedAt": ".at", "author": ".notes[-1].by-line"}
    source = {"name": "bugs", "command": [sys.executable, "-Sc", f"print({json.dumps(reply)!r})"], "items": ".all"}
    keys = {"skillPrefix": "jh-", "watch": {"sources": [source | {"map": fields}]}}
    user.write(
        {".jackherd/config.json": "\ufeff" + json.dumps(keys), "armada.toml": 'tracker.program_root = "A-1"\r\n'}
    )
    assert "skillPrefix: the skills always" in user.run("init")
    assert user.run("validate").count(": ok") == 3 and user.run("config", "approval") == "publish\n"
    assert user.json("source", "try", "bugs")["entries"] == [{"id": "7", "updated_at": "today", "author": "bo"}]
    assert "not converted" not in user.run("init")


def test_init_names_the_supplements_of_jackherd_which_nothing_reads_any_more(user):
    user.write({".jackherd/config.json": "{}"})
    assert ".claude/project" not in user.run("init")
    user.run("uninstall")
    user.write({".claude/project/plan.md": "Keep phases small.", ".claude/project/implement.md": "Use tabs."})
    assert ".claude/project is not read (implement.md, plan.md)" in user.run("init")


def test_a_profile_that_could_not_start_is_not_converted_so(user):
    user.write({"armada.toml": 'herdr.profiles.a = {harness = "opencode", model = "bare"}'})
    [left] = user.json("init")["converted"][0]["left"]
    assert left["key"] == "herdr.profiles.a.model" and "PROVIDER/MODEL" in left["reason"]


def test_nothing_is_written_when_a_file_cannot_be_converted(user):
    user.write({".jackherd/config.json": "{,}"})
    before = user.files()
    with pytest.raises(Refusal, match="not valid JSON"):
        user.run("init", "--yes")
    assert user.files() == before


def test_global_leaves_the_repository_untouched_and_is_undone(user):
    user.write({"../home/.jackherd/config.json": "{}", "../home/.config/other": ""})
    before = user.files()
    user.run("init", "--global", "--yes")
    assert not [file for file in user.files().keys() - before.keys() if file.is_relative_to(user.root)]
    assert user.json("config", "approval")["origin"].startswith(str(user.home / ".config/laneherd/config.yaml"))
    user.run("uninstall", "--global")
    assert user.files() == before


def test_uninstall_removes_what_init_added_and_names_what_it_keeps(user):
    before = user.files()
    user.run("init", "--yes")
    text = (config := user.root / ".laneherd/config.yaml").read_text()
    user.write({".laneherd/config.yaml": text + "approval: never\n", ".laneherd/conventions.md": ""})
    kept = [change["path"] for change in user.json("uninstall")["changes"] if change["action"] == "kept"]
    assert kept == [".laneherd/config.schema.json", ".laneherd/config.yaml", ".laneherd/conventions.md"]
    config.write_bytes(text.replace("\n", "\r\n").encode())
    (user.root / ".laneherd/conventions.md").unlink()
    user.run("uninstall")
    assert user.files() == before


def test_uninstall_takes_no_config_from_a_running_board(user, monkeypatch):
    user.run("init")
    boards = {"boards": [{"name": "search", "state": "running"}], "runs": []}
    monkeypatch.setattr("laneherd.ui.cli.client.Client.get", lambda *_, **__: boards)
    with pytest.raises(Refusal, match="the board search runs"):
        user.run("uninstall")
    assert Checkout(user.root, os.environ).config().base_branch == "trunk"


@pytest.mark.parametrize("command", ["init", "uninstall"])
def test_neither_runs_in_a_lane_or_outside_a_repository(user, monkeypatch, command):
    monkeypatch.chdir(user.bin)
    with pytest.raises(Refusal, match="not in a git repository"):
        user.run(command)
    monkeypatch.setenv("LANEHERD_TOKEN", "lane")
    with pytest.raises(Refusal, match="a lane may not"):
        user.run(command, "--global")


def test_config_prints_bare_values_and_no_secret(user, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    config = "commands: {dev: serve hunter2}\nlanes: {copy: [a, b], env: {A: '${{ secrets.KEY }}', B: hunter3}}"
    user.write({".laneherd/config.yaml": config})
    assert [user.run("config", name) for name in ("base_branch", "lanes.copy", "lint")] == ["trunk\n", "a\nb\n", "\n"]
    everything = user.run("config") + user.run("config", "--json") + user.run("config", "lanes.env")
    assert "hunter" not in everything and ".laneherd/config.yaml:2" in everything
    with pytest.raises(Refusal, match="may hold a secret"):
        user.run("config", "lanes.env.B")


@pytest.mark.parametrize("flags", [[], ["--global"]])
def test_with_the_engine_down_nothing_is_taken_from_a_board_that_would_resume(user, flags):
    user.write({"armada.toml": 'tracker.program_root = "A-1"', ".git/laneherd-id": "shop"})
    user.run("init", *flags)
    user.write({".laneherd/config.yaml": "# Edited, so that only the board's file would go"})
    journal = Journal(Home.current().journal)
    with journal.write() as tx:
        tx.projects.add(ProjectRecord(id="shop", name="shop", root=str(user.root)))
        board = tx.boards.add(BoardRecord(project="shop", name="search", path="PLAN.md", base="trunk"))
    before = user.files()
    with pytest.raises(Refusal, match="the board search runs"):
        user.run("uninstall", *flags)
    assert user.files() == before
    with journal.write() as tx:
        tx.boards.update(board.id, state="done")
    journal.close()
    assert "removed" in user.run("uninstall", *flags)


def test_only_the_owner_uninstalls_and_a_schema_that_init_did_not_write_stays(user, monkeypatch):
    user.write({".laneherd/config.yaml": "", ".laneherd/config.schema.json": "{}"})
    user.run("init")
    user.write({".claude/skills/laneherd-grill/SKILL.md": "Mine"})
    user.run("sync")
    assert user.run("uninstall").count(" skills)") == 1 and (user.root / ".laneherd/config.schema.json").exists()
    monkeypatch.setenv("LANEHERD_COORDINATOR", "jo")
    with pytest.raises(Refusal, match="a coordinator may not"):
        user.run("uninstall")


@pytest.mark.parametrize(
    ("own", "rule", "applying", "told"),
    [
        ("never", True, "never", "Only flagged work and what falls under ask_when"),
        ("merge", True, "merge", "until you set approval: never"),
        ("publish", True, "publish", ""),
        ("never", False, "never", "unasked"),
    ],
)
def test_what_init_says_of_armadas_merges_holds_with_the_users_own_config(user, own, rule, applying, told):
    user.write({"armada.toml": 'policy.merge_approval = "ask"' * rule})
    user.write({"../home/.config/laneherd/config.yaml": f"approval: {own}"})
    assert told in user.run("init") and user.run("config", "approval") == f"{applying}\n"


def test_a_base_that_is_only_the_current_branch_is_not_written(user):
    user.git("branch", "--move", "feature/x")
    assert "whichever branch is checked out, now feature/x" in user.run("init")
    assert "feature/x" not in (user.root / ".laneherd/config.yaml").read_text()


def test_init_names_what_is_still_missing(user):
    user.git("update-ref", "-d", "HEAD")
    user.install("claude")
    user.write({"web/package.json": '{"scripts": {"test": "jest"}}', "api/pyproject.toml": "", "api/test_a.py": ""})
    user.write({".jackherd/config.json": '{"terminal": {"adapter": "herdr"}}'})
    told = user.run("init")
    for part in ("checks: web.", "Lanes run them", "Nothing checks api", "terminal: headless", "Next: git commit"):
        assert part in told
    assert "pytest" not in told and "No test command" not in told


def test_what_armadas_commands_run_already_is_not_run_again(user):
    scripts = {"lint": "biome check .", "typecheck": "tsc", "test": "bun test"}
    package = {"workspaces": ["apps/*"], "scripts": scripts | {"verify": "bun run lint && bun test"}}
    armada = 'gates.local_commands = ["bun install", "bun run verify"]'
    user.write({"package.json": json.dumps(package), "bun.lock": "", "armada.toml": armada})
    commands = user.json("init")["commands"]
    assert [*commands] == ["install", "typecheck", "test"] and commands["test"] == "bun run verify"
    assert user.run("config", "lint") == "\n"
    assert "another of them runs it already: lint\n" in (user.root / ".laneherd/config.yaml").read_text()


def test_a_linter_that_the_given_install_may_lack_is_not_written(user):
    user.write({"uv.lock": "", "pyproject.toml": "[dependency-groups]\nlint = ['ruff']\n[tool.ruff]"})
    assert "ruff check" in user.json("init")["commands"]["lint"]
    user.run("uninstall")
    user.write({"armada.toml": 'gates.local_commands = ["uv sync", "uv run pytest"]'})
    assert user.json("init")["commands"] == {"install": "uv sync", "test": "uv run pytest"}
