"""What Codex may do unasked outside its sandbox, and which profiles it refuses."""

import pytest

from laneherd.adapters.agents.codex import KIND
from laneherd.adapters.agents.codex.auto_approval import CodexAutoApproval
from laneherd.adapters.agents.codex.dialogs import script_of
from laneherd.adapters.agents.codex.settings import instructions
from laneherd.core.agents.profile import Profile


@pytest.fixture
def allowance(tmp_path):
    commands = ["make test", "rm -rf build && make", "pytest | tee log"]
    return CodexAutoApproval(tmp_path, commands, ["Bash(npm run *)", "Bash(git diff:*)", "Bash(date)"])


@pytest.mark.parametrize(
    "command",
    [
        'laneherd ask "Is it \\"red\\"; or (blue)?" --option=red',
        "laneherd ask 'Two\nlines, $5 & `more`'",
        "make test TEST=one 2>&1",
        "make test && laneherd status",
        "rm -rf build && make",
        "pytest | tee log",
        "npm run build",
        "git diff",
        "date",
    ],
)
def test_a_listed_command_is_covered_in_the_worktree_only(allowance, tmp_path, command):
    assert allowance.covers_command(command, tmp_path / "docs")
    assert not allowance.covers_command(command, tmp_path / "..")


@pytest.mark.parametrize(
    "command",
    [
        "",
        "laneherd approve 1",
        "laneherd asking",
        'laneherd ask "$(id)"',
        'laneherd ask "`id`"',
        "laneherd status; id",
        "laneherd status\nid",
        "laneherd status & id",
        "laneherd status && id",
        "laneherd status | sh",
        "laneherd status > file",
        "laneherd ask 'unclosed",
        "PATH=. make test",
        "rm -rf build other",
        "npm runner",
        "date --set=now",
    ],
)
def test_anything_more_is_asked_about(allowance, tmp_path, command):
    assert not allowance.covers_command(command, tmp_path)


def test_a_shell_of_the_models_own_is_part_of_the_command():
    assert script_of("/bin/bash -c 'make test'") == "make test"
    assert script_of("./bash -c 'make test'") == "./bash -c 'make test'"


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"tools": []}, "tools"),
        ({"deny_tools": ["Bash", "Edit"]}, "deny_tools"),
        ({"permissions": {"mode": "acceptEdits"}}, "permissions.mode"),
        ({"permissions": {"allow": ["WebFetch(domain:example.com)"]}}, "permissions.allow"),
        ({"permissions": {"deny": ["Bash(rm *)"]}}, "permissions.deny"),
        ({"deny_tools": ["Bash"], "permissions": {"mode": "read-only", "allow": ["Edit(//srv/**)", "Bash"]}}, ""),
    ],
)
def test_a_setting_that_codex_cannot_keep_is_named(settings, name):
    assert (KIND.unenforceable(Profile(kind="codex", **settings)) or "").partition(":")[0] == name


def test_codex_is_not_told_to_run_the_projects_code_outside_its_sandbox():
    told = instructions(Profile(kind="codex"), (), False)
    assert "laneherd ask" in told and "laneherd check" not in told
