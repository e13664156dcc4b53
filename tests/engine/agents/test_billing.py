"""What pays for an agent's turns. tests/real/agents/test_billing.py has the real programs."""

import json
from pathlib import Path

import pytest

from laneherd.adapters.agents.claude.launch import interactive
from laneherd.adapters.agents.protocol import Turn
from laneherd.adapters.process.children import Child
from laneherd.core.agents.profile import Profile
from support.project import plan_text

pytestmark = pytest.mark.anyio

KEY = "sk-ant-made-up-for-tests-of-paying"
CLAUDE = """\
if [ -n "$ANTHROPIC_API_KEY" ]; then echo '{"authMethod": "api_key", "apiKeySource": "ANTHROPIC_API_KEY"}'
else echo '{"authMethod": "claude.ai", "subscriptionType": "max"}'; fi"""


def with_a_key(directory, answer):
    (directory / ".claude.json").write_text(json.dumps({"customApiKeyResponses": {answer: [KEY[-20:]]}}))
    return {"ANTHROPIC_API_KEY": KEY, "CLAUDE_CONFIG_DIR": str(directory)}


def launched(directory, env):
    return interactive(Turn("", Profile(kind="claude"), directory, directory, env), Child(directory / "turn"))


@pytest.mark.parametrize(("answer", "given"), [("rejected", None), ("approved", KEY), ("neither", KEY)])
def test_claude_code_does_not_get_a_key_that_the_user_has_declined(tmp_path, answer, given):
    assert launched(tmp_path, with_a_key(tmp_path, answer)).env.get("ANTHROPIC_API_KEY") == given
    assert not any(KEY in file.read_text() for file in tmp_path.glob("turn/note-*"))


def test_claude_code_lacks_the_tools_that_fit_no_turn(tmp_path):
    [option] = [each for each in launched(tmp_path, {}).argv if each.startswith("--settings=")]
    denied = json.loads(Path(option.partition("=")[2]).read_text())["permissions"]["deny"]
    assert {"EnterWorktree", "ScheduleWakeup", "CronCreate"} <= set(denied)


@pytest.mark.parametrize(
    ("script", "answer", "payer"),
    [
        (CLAUDE, "rejected", "your Claude subscription (max); you have declined ANTHROPIC_API_KEY in Claude Code"),
        (CLAUDE, "neither", "the API key in ANTHROPIC_API_KEY, and not your Claude subscription"),
        ("echo usage; exit 2", "neither", "unknown, since it does not answer `auth status`"),
    ],
    ids=["declined", "unasked", "silent"],
)
async def test_start_says_what_pays(herd, project, script, answer, payer):
    project.configure(profile={"kind": "claude", "command": ["sh", "-c", script]})
    project.commit({"PLAN.md": plan_text(1)})
    announcement = await herd.post("/boards/announce", env=project.env | with_a_key(project.stage, answer))
    assert f"what pays for a: {payer}" in announcement.runs


async def test_start_says_what_pays_for_those_that_may_take_over(herd, project):
    agent = {"kind": "claude", "command": ["sh", "-c", CLAUDE]}
    profiles = {"a": agent | {"fallback": ["b"], "escalate": "c"}, "b": agent, "c": agent, "unused": agent}
    project.configure(settings={"profiles": profiles})
    project.commit({"PLAN.md": plan_text(1)})
    assert [line for line in (await herd.post("/boards/announce")).runs if line.startswith("what pays")] == [
        "what pays for a: your Claude subscription (max)",
        "what pays for b: your Claude subscription (max); as for a, so a limit or an outage may stop both",
        "what pays for c: your Claude subscription (max)",
    ]
