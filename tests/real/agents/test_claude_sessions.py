"""Claude Code's profile settings, and the ways into and out of its sessions."""

import json
import shlex
import sys
from dataclasses import replace

import pytest

from laneherd.adapters.agents.claude import KIND
from laneherd.adapters.agents.protocol import Finished
from laneherd.adapters.process.children import Child
from laneherd.adapters.terminals.seating import seated
from support.agents.model_server import TOKENS_PER_REPLY, ModelServer, Use, in_order
from support.agents.vendors import Bench

MCP_SERVER = """
import json, sys
for asked in map(json.loads, sys.stdin):
    result = {"tools": [{"name": "bark", "inputSchema": {"type": "object"}}]}
    if asked["method"] == "initialize":
        result = {**asked["params"], "capabilities": {"tools": {}}, "serverInfo": {"name": "dog", "version": "1"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""

everywhere = pytest.mark.parametrize("bench", ["headless", "tmux"], indirect=True)


@pytest.fixture
def bench(request, tmp_path):
    terminal = getattr(request, "param", "headless")
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, "claude", terminal) as bench:
        yield bench


@everywhere
def test_a_profile_sets_tools_arguments_effort_and_a_system_prompt_even_on_an_older_session(bench):
    servers = {"mcpServers": {"dog": {"command": sys.executable, "args": ["-c", MCP_SERVER]}}}
    args = ["--mcp-config", json.dumps(servers)]
    bench.env["ENABLE_TOOL_SEARCH"] = "false"
    bench.server.script = in_order(Use("Bash", command="sleep 1"), "Done")

    def request(session=None, **profile):
        bench.begin(profile={"args": args, **profile}, session=session)
        assert bench.pause().message == "Done"
        sent = bench.server.asked[-1].request
        return {tool["name"] for tool in sent["tools"]}, str(sent["system"]), sent["output_config"]["effort"]

    tools, system, effort = request(deny_tools=["Write"], system_prompt="Speak like a shepherd", effort="low")
    assert {"Edit", "mcp__dog__bark"} <= tools and "Write" not in tools
    assert "Speak like a shepherd" in system and "Claude" in system and effort == "low"
    tools, system, _ = request(bench.pause().session, tools=["Bash", "Read"], system_prompt="Speak like a sailor")
    assert tools == {"Bash", "Read"}
    assert "sailor" in system and "shepherd" not in system


@everywhere
def test_a_fork_goes_on_elsewhere_and_a_prompt_is_never_one_of_claudes_commands(bench):
    bench.begin("doctor")
    original, home = bench.pause().session, bench.worktree
    bench.worktree = bench.root / "other"
    bench.git("worktree", "add", "--detach", bench.worktree)
    bench.begin("/cost of it", session=original, fork=True)
    fork = bench.pause()
    assert fork == Finished("Done", fork.session, TOKENS_PER_REPLY) and fork.session not in (original, None)
    talk = bench.server.asked[-1]
    assert (talk.first_prompt, bench.agent.story()) == ("doctor", ["Done"]) and talk.prompt.endswith("/cost of it")
    bench.worktree = home
    bench.begin("!echo hello", session=original)
    assert bench.pause() == Finished("Done", original, TOKENS_PER_REPLY)
    assert bench.server.asked[-1].prompts == ["doctor", "!echo hello"]


def test_in_the_middle_of_a_turn_the_vitals_are_the_main_conversations(bench):
    def script(talk):
        if talk.first_prompt != "Help":
            return ["Delegating", Use("Agent", description="Ask for help", prompt="Help")]
        bench.server.model, bench.server.usage["input_tokens"] = "claude-haiku-4-5", 90_000
        return Use("Write", file_path=str(bench.root / "outside"), content="")

    bench.server.script = script
    bench.begin()
    [dialog] = bench.pause().dialogs
    assert (dialog.tool, dialog.subject) == ("Edit", str(bench.root / "outside"))
    bench.until(lambda _: len(bench.agent.story()) == 3)
    vitals = bench.agent.vitals()
    assert (vitals.model, vitals.fill.tokens, vitals.fill.window) == (bench.vendor.model, 4120, 200_000)
    assert bench.agent.story()[:2] == ["Delegating", "→ Agent: Ask for help"]


@pytest.mark.parametrize("bench", ["tmux"], indirect=True)
def test_a_person_takes_over_a_headless_session_and_hands_it_back(bench):
    bench.begin("First", profile={"terminal": "headless"})
    session = bench.pause().session
    bench.children.append(child := Child(bench.root / "person"))
    launch = KIND.interactive(replace(bench.turn, session=session), Child(bench.root / "files"))
    child.start(seated(launch, bench.seat.directory, child))
    bench.until(lambda _: "Done" in bench.screen() and "accept edits" in bench.screen())
    assert len(bench.server.asked) == 1
    bench.server.script = in_order("As you say")
    bench.terminal.run(bench.seat.pane, "Mine")
    bench.until(lambda _: "As you say" in bench.screen())
    bench.begin("Last", profile={"terminal": "headless"}, session=session)
    assert bench.pause() == Finished("As you say", session, TOKENS_PER_REPLY)
    assert bench.server.asked[-1].prompts == ["First", "Mine", "Last"]


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "claude-sonnet-4-6[1m]", "opus"])
def test_a_command_that_claude_runs_finds_its_session_and_fill(bench, model):
    code = "import os; from laneherd.adapters.agents.claude import KIND; print(KIND.own_session(os.environ))"
    command = shlex.join(["python", "-c", code])
    bench.env["CLAUDE_CONFIG_DIR"] = str(bench.root / "elsewhere")
    bench.server.script = in_order(Use("Bash", command="pwd"), Use("Bash", command=command), "Done")
    bench.begin(profile={"model": model, "permissions": {"allow": ["Bash(python *)"]}})
    session, fill = bench.pause().session, bench.agent.vitals().fill
    printed = bench.server.asked[-1].results[-1].text
    assert printed.startswith(f"('{session}', ") and repr(fill) in printed and fill.window
