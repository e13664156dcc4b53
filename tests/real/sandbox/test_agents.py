"""What stays as it was for each real agent inside the real sandbox: its login, its sessions, and the user's rules."""

import json
import sys
from pathlib import Path

import pytest

from laneherd.adapters.agents.protocol import Finished, Reply
from support.agents import opencode
from support.agents.codex import config_file
from support.agents.login_server import RENEWED, LoginServer
from support.agents.mcp import MCP_SERVER
from support.agents.model_server import ModelServer, Use, in_order
from support.agents.vendors import KINDS, Bench


@pytest.fixture
def server():
    with ModelServer(lambda talk: "Done") as server:
        yield server


def add_mcp_server_and_deny_rule(bench):
    """Returns the call of its tool."""
    home, command = Path(bench.env["HOME"]), [sys.executable, "-c", MCP_SERVER]
    if bench.vendor.kind == "claude":
        bench.vendor.remember(bench.env, mcpServers={"shed": {"command": command[0], "args": command[1:]}})
        (home / ".claude/settings.json").write_text('{"permissions": {"deny": ["Bash(touch denied)"]}}')
        return Use("mcp__shed__paint")
    if bench.vendor.kind == "opencode":
        servers = {"shed": {"type": "local", "command": command}}
        opencode.configure(bench.env, mcp=servers, permission={"bash": {"touch denied": "deny"}})
        return Use("shed_paint")
    with config_file(bench.env).open("a") as config:
        config.write(
            f"\n[mcp_servers.shed]\nrequired = true\ncommand = '{command[0]}'\nargs = {json.dumps(command[1:])}"
        )
    (home / ".codex/rules").mkdir()
    (home / ".codex/rules/own.rules").write_text('prefix_rule(pattern=["touch", "denied"], decision="forbidden")\n')
    return Use("mcp__shed.paint")


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_host_listed_it_reaches_its_model_obeys_the_users_rules_and_asks_for_an_mcp_tool(
    tmp_path, server, kind
):
    with Bench(tmp_path, server, kind, sandbox={"network": []}) as bench:
        shell, paint = bench.vendor.shell, add_mcp_server_and_deny_rule(bench)
        server.script = in_order(shell("touch denied"), shell("touch allowed ~/outside"), paint, "Done")
        bench.begin("Paint")
        [dialog] = bench.pause().dialogs
        assert "paint" in dialog.text
        bench.agent.reply(dialog.id, Reply(True))
        first = bench.until(lambda state: isinstance(state, Finished))
        assert "painted" in server.asked[-1].results[-1].text
        assert [(bench.worktree / name).exists() for name in ("denied", "allowed")] == [False, True]
        [obstacle] = bench.turn.confinement.obstacles_in("\n".join(bench.agent.vitals().failures))
        assert f"writing {bench.env['HOME']}/outside" in obstacle

        # A copy of its session goes on in another worktree, and the owner finds the original outside the sandbox.
        server.script, lane = (lambda talk: " ".join(talk.prompts)), bench.worktree
        bench.git("worktree", "add", "--detach", other := tmp_path / "other")
        bench.worktree = other
        bench.begin("Forked", session=first.session, fork=True)
        assert bench.pause().message.endswith("Paint Forked")
        bench.worktree, bench.sandbox = lane, None
        bench.begin("Outside", session=first.session)
        assert bench.pause().message.endswith("Paint Outside")


@pytest.mark.parametrize("terminal", ["headless", "tmux"])
def test_claude_code_still_asks_what_the_user_has_a_rule_to_ask_about(tmp_path, server, terminal):
    with Bench(tmp_path, server, "claude", terminal, sandbox={}) as bench:
        Path(bench.env["HOME"], ".claude/settings.json").write_text('{"permissions": {"ask": ["Bash(touch asked)"]}}')
        shell = bench.vendor.shell
        server.script = in_order(
            shell("touch ~/outside"),
            Use("Write", file_path=f"{bench.worktree}/.claude/x", content=""),
            shell("touch asked"),
        )
        bench.begin()
        assert [dialog.subject for dialog in bench.pause().dialogs] == ["touch asked"]
        bench.until(lambda _: "Read-only file system" in "".join(bench.agent.vitals().failures))


def test_codex_still_asks_what_the_user_has_a_rule_to_ask_about(tmp_path, server):
    with Bench(tmp_path, server, "codex", sandbox={}) as bench:
        (rules := Path(bench.env["HOME"], ".codex/rules")).mkdir()
        (rules / "own.rules").write_text('prefix_rule(pattern=["touch", "asked"], decision="prompt")\n')
        server.script = in_order(bench.vendor.shell("rm -rf scrap"), bench.vendor.shell("touch asked"))
        bench.begin()
        assert [dialog.subject for dialog in bench.pause().dialogs] == ["touch asked"]


def test_a_login_that_claude_code_renews_is_the_owners(tmp_path, server):
    with Bench(tmp_path, server, "claude", sandbox={}) as bench, LoginServer(tmp_path) as logins:
        del bench.env["ANTHROPIC_API_KEY"]
        bench.env |= logins.variables
        expired = {"accessToken": "sk-ant-oat01-old", "refreshToken": "sk-ant-ort01-old", "expiresAt": 1000}
        login = Path(bench.env["HOME"], ".claude/.credentials.json")
        login.write_text(json.dumps({"claudeAiOauth": expired | {"scopes": ["user:inference", "user:profile"]}}))
        bench.begin()
        assert bench.pause().message == "Done"
    assert json.loads(login.read_text())["claudeAiOauth"]["refreshToken"] == RENEWED["refresh_token"]


def test_codex_in_its_read_only_mode_cannot_write_its_worktree(tmp_path, server):
    with Bench(tmp_path, server, "codex", sandbox={}) as bench:
        server.script = in_order(bench.vendor.shell("touch made"), "Done")
        bench.begin(profile={"permissions": {"mode": "read-only"}})
        assert bench.pause().message == "Done" and "Read-only" in server.asked[-1].results[0].text
