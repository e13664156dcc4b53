"""The real Claude Code and Codex find the installed skills, and reach their instructions through them."""

import json
import re
import subprocess

import pytest

from laneherd.adapters.project.kit.skill_texts import NAMES, built_in
from support.agents import claude, codex
from support.agents.model_server import ModelServer, Use

SUPPLEMENT = "Ask about the greenhouse first."
either_scope = pytest.mark.parametrize("flags", [[], ["--global"]], ids=["project", "global"])


def session(tmp_path, vendor, flags, script, command):
    """With the skills installed, and `start` edited, so that its new version lies beside it."""
    (root := tmp_path / "garden").mkdir()
    with ModelServer(script) as server:
        env = vendor.environment(tmp_path, server.url)

        def run(*args):
            done = subprocess.run(args, cwd=root, env=env, input="", capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stdout + done.stderr

        run("git", "init", "--quiet")
        run("laneherd", "sync", "--agent", vendor.kind, *flags)
        [start] = (tmp_path / "home" if flags else root).glob(".*/skills/laneherd-start/SKILL.md")
        start.with_name("SKILL.md.new").write_text(start.read_text())
        start.write_text(start.read_text().replace(built_in("start").description, "Edited"))
        (root / ".laneherd/skills").mkdir(parents=True)
        (root / ".laneherd/skills/grill.md").write_text(SUPPLEMENT)
        run(*command)
    return server.asked


def pointed_to(talk):
    return re.findall(r"Run `(laneherd skill [\w-]+)`", json.dumps(talk.request))


@either_scope
def test_claude_code_lists_the_skills_and_follows_one_to_its_instructions(tmp_path, flags):
    def script(talk):
        if talk.results:
            return "Done"
        return Use("Bash", command=pointed_to(talk)[0]) if pointed_to(talk) else Use("Skill", skill="laneherd-grill")

    command = ["claude", "-p", "Hello", "--permission-mode", "acceptEdits", "--allowedTools", "Bash(laneherd skill *)"]
    asked = session(tmp_path, claude.VENDOR, flags, script, command)
    listed = re.findall(r"- laneherd-([\w-]+): (.*?)\\n", json.dumps(asked[0].request))
    assert sorted(listed) == sorted(
        (name, "Edited" if name == "start" else built_in(name).description) for name in NAMES
    )
    [printed] = asked[-1].results
    assert printed.text.startswith("# Grill") and printed.text.endswith(SUPPLEMENT)


@either_scope
def test_codex_lists_the_skills_and_follows_one_from_inside_its_sandbox(tmp_path, flags):
    def script(talk):
        # A login shell would lose the test's PATH.
        patiently = {"login": False, "yield_time_ms": 30_000}
        return "Done" if talk.results else Use("exec_command", cmd=pointed_to(talk)[0], **patiently)

    command = ["codex", "exec", "--sandbox", "read-only", "--model", codex.VENDOR.model, "$laneherd-grill"]
    asked = session(tmp_path, codex.VENDOR, flags, script, command)
    assert sorted(re.findall(r"- laneherd-([\w-]+): ", json.dumps(asked[0].request))) == sorted(NAMES)
    [printed] = asked[-1].results
    assert "# Grill" in printed.text and SUPPLEMENT in printed.text
