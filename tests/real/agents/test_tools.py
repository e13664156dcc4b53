"""Each agent's whole list of tools, so that one which a new release adds is judged: does it fit into a turn?"""

import json
import re

import pytest

from support.agents.claude import subscribe
from support.agents.model_server import ModelServer, Use, in_order
from support.agents.vendors import Bench

CLAUDE = {
    *("Agent", "AskUserQuestion", "Bash", "Edit", "Read", "Write", "NotebookEdit", "Skill", "WebFetch", "WebSearch"),
    *("EnterPlanMode", "ExitPlanMode", "TaskCreate", "TaskGet", "TaskList", "TaskStop", "TaskUpdate"),
    *("ReportFindings", "ToolSearch", "DeferredToolPlaceholder"),
}
CODEX = {"exec_command", "write_stdin", "message_user", "view_image", "multi_agent_v1", "web_search"}
OPENCODE = {"bash", "edit", "glob", "grep", "question", "read", "skill", "task", "todowrite", "webfetch", "write"}


def offered(request):
    deferred = re.search(r"deferred tools are now available.*?(\\n.*?)</system-reminder>", json.dumps(request))
    names = re.findall(r"\\n(\w+)", deferred[1]) if deferred else []
    return {*names, *(tool.get("name", tool.get("type")) for tool in request["tools"])}


@pytest.mark.parametrize(
    ("kind", "terminal", "tools"),
    [
        ("claude", "headless", CLAUDE),
        ("claude", "tmux", CLAUDE | {"McpTaskCheck"}),
        ("codex", "headless", CODEX),
        ("codex", "tmux", CODEX),
        ("opencode", "headless", OPENCODE),
    ],
)
def test_an_agent_has_only_tools_that_fit_a_turn(tmp_path, kind, terminal, tools):
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, kind, terminal) as bench:
        if kind == "claude":
            # A subscription has more tools than a key.
            subscribe(bench.env)
        bench.begin()
        assert bench.pause().message == "Done"
    assert offered(server.asked[0].request) == tools


@pytest.mark.parametrize(
    "call",
    [
        Use("EnterWorktree", name="mine"),
        Use("Agent", description="Dig", prompt="Dig apart", isolation="worktree"),
    ],
    ids=["itself", "subagent"],
)
def test_claude_code_s_work_stays_in_the_lane_s_worktree(tmp_path, call):
    dig = Use("Bash", command="touch soil")

    def script(talk):
        return (in_order(dig, "Dug") if talk.first_prompt == "Dig apart" else in_order(call, dig, "Done"))(talk)

    with ModelServer(script) as server, Bench(tmp_path, server, "claude") as bench:
        bench.begin()
        assert bench.pause().message == "Done"
    assert list(tmp_path.rglob("soil")) == [bench.worktree / "soil"]
