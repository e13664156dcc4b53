"""A profile's MCP servers, in each real agent."""

import json
from contextlib import suppress

import psutil
import pytest

from laneherd.adapters.agents.protocol import Broke, Reply
from laneherd.core.agents.profile_file import read_profile
from support.agents import vault
from support.agents.model_server import ModelServer, Use, in_order
from support.agents.vendors import KINDS, Bench
from support.contents import files_holding

SECRET = 'made-up "key" $for tests'
LOCAL = vault.STDIO | {"env": {"KEY": "${VAULT_TOKEN}"}}


def use(kind, server, tool="show"):
    return Use({"codex": "mcp__{}.{}", "opencode": "{}_{}"}.get(kind, "mcp__{}__{}").format(server, tool))


def places_with_the_secret(bench):
    found = [str(path) for path in files_holding("$for tests", bench.root)]
    top = psutil.Process(int((bench.children[-1].directory / "started").read_text().split()[0]))
    for process in [top, *top.children(True)]:
        with suppress(psutil.Error):
            found += [word for word in process.cmdline() if "$for tests" in word]
    return found


@pytest.mark.parametrize(("terminal", "sandbox"), [("headless", {"network": []}), ("tmux", None)], ids=["box", "pane"])
@pytest.mark.parametrize("kind", [*KINDS, "pi"])
def test_each_transport_gets_its_secret_and_its_tools_go_by_the_rules(tmp_path, kind, terminal, sandbox):
    with (
        ModelServer(None) as server,
        vault.served() as address,
        Bench(tmp_path, server, kind, terminal, sandbox=sandbox) as bench,
    ):
        bench.env["VAULT_TOKEN"] = SECRET
        headers = {"Authorization": "Bearer ${VAULT_TOKEN}"}
        servers = {"near": LOCAL, "far": {"type": "http", "url": f"{address}/mcp", "headers": headers}}
        if kind in ("claude", "opencode"):
            servers["old"] = {"type": "sse", "url": f"{address}/sse", "headers": headers}
        server.script = in_order(*(use(kind, name) for name in reversed(servers)), "Done")
        bench.begin(profile={"mcp_servers": servers, "permissions": {"allow": ["mcp__far", "mcp__old__show"]}})
        [dialog] = bench.pause().dialogs
        assert dialog.tool == "mcp__near__show"
        assert places_with_the_secret(bench) == []
        bench.agent.reply(dialog.id, Reply(True))
        assert bench.pause().message == "Done"
        *remote, local = [result.text.replace("\\", "") for result in server.asked[-1].results]
        assert SECRET[::-1] in local and len(remote) == len(servers) - 1
        assert all(f"Bearer {SECRET}"[::-1] in text for text in remote)


def test_a_subagents_file_has_its_own_servers_and_named_ones_and_no_other_tool(tmp_path):
    text = f"""---
name: keeper
tools: Read, mcp__near__show
permissionMode: acceptEdits
mcpServers:
  - near: {json.dumps(vault.STDIO)}
  - named
---
You keep the vault."""
    calls = [use("claude", "near", "burn"), use("claude", "near"), use("claude", "named")]
    with ModelServer(in_order(*calls, "Done")) as server, Bench(tmp_path, server, "claude") as bench:
        bench.vendor.remember(bench.env, mcpServers={"named": vault.STDIO | {"env": {"KEY": "own"}}, "other": LOCAL})
        profile = read_profile(text, "keeper.md").model_dump(exclude_defaults=True)
        bench.begin(profile=profile | {"permissions": {"allow": ["mcp__near", "mcp__named"]}})
        assert bench.pause().message == "Done"
    refused, shown, named = server.asked[-1].results
    assert refused.failed and "does not have that tool" in refused.text
    assert (shown.text, named.text) == ("opened with", "opened with nwo")
    tools = {tool["name"].rpartition("__")[0] or tool["name"] for tool in server.asked[-1].request["tools"]}
    assert tools == {"Read", "mcp__near", "mcp__named"}


@pytest.mark.parametrize("kind", [*KINDS, "pi"])
def test_a_server_that_does_not_start_is_named(tmp_path, kind):
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, kind) as bench:
        bench.begin(profile={"mcp_servers": {"broken": {"command": "false"}}})
        state = bench.pause()
    assert type(state) is Broke and "broken" in state.reason


def test_so_is_one_that_wants_a_sign_in(tmp_path):
    with ModelServer(in_order("Done")) as server, vault.served() as address, Bench(tmp_path, server, "claude") as bench:
        locked = {"url": f"{address}/locked", "oauth": {"clientId": "garden"}, "timeout": 90000}
        bench.begin(profile={"mcp_servers": {"locked": locked}})
        assert '"locked" needs a sign-in' in bench.pause().reason
