"""What is particular to OpenCode. A start takes seconds, so each turn checks several things."""

import asyncio
import json
import shutil
import sys
import time
from dataclasses import replace

import httpx
import psutil
import pytest

from laneherd.adapters.agents import agent_for
from laneherd.adapters.agents.opencode import KIND
from laneherd.adapters.agents.protocol import Broke, Reply, Turn, Working
from laneherd.adapters.process.children import Child, Exited
from laneherd.adapters.system.home import Home
from laneherd.adapters.terminals import terminal_named
from laneherd.adapters.terminals.seating import seated
from laneherd.core.agents.profile import Profile
from support.agents.model_server import TOKENS_PER_REPLY, ModelServer, Outage, Use, in_order
from support.agents.opencode import VENDOR, WINDOW, configure
from support.agents.vendors import Bench
from support.contents import contents_under

shell = VENDOR.shell
DENIED = "rule which prevents you"
MCP_SERVER = """
import json, sys
for line in sys.stdin:
    if "id" in (asked := json.loads(line)):
        hello = {"protocolVersion": "2025-03-26", "serverInfo": {"name": "shop", "version": "1"}}
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("look", "buy")]
        result = hello | {"capabilities": {"tools": {}}} if asked["method"] == "initialize" else {"tools": tools}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


@pytest.fixture
def bench(tmp_path):
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, "opencode") as bench:
        yield bench


def write(path):
    return Use("write", filePath=str(path), content="text")


def subagent(prompt):
    return Use("task", description="Help", prompt=prompt, subagent_type="general")


def tools_of(talk):
    return {tool["name"] for tool in talk.request["tools"]}


def names_in(directory):
    return {path.name for path in directory.iterdir()} - {".git"}


def test_a_lane_runs_what_is_its_own_asks_for_the_rest_and_never_what_is_denied(bench):
    lane, outside = bench.worktree, bench.root / "outside"
    outside.mkdir()
    own = {"touch own theirs*": "deny", "touch own guarded": "ask"}
    configure(bench.env, permission={"edit": "ask", "bash": own}, agent={"build": {"permission": {"edit": "allow"}}})
    (bench.checkout / "opencode.json").write_text(json.dumps({"permission": {"bash": {"touch own local": "deny"}}}))
    free = [shell("touch own more"), shell("mkdir made"), shell("ls | wc -l"), shell("laneherd status --help")]
    free += [write(lane / "edited"), write(outside / "named")]
    denied = [shell("touch own theirs"), shell("touch own local"), shell("ls && mkdir forbidden")]
    denied += [write(lane / "made" / "key.pem")]
    asked = [shell("ls && ls > redirected"), shell("touch own guarded"), write(outside / "other")]
    bench.server.script = in_order(*free, *denied, *asked, "Done")
    allow = ["Bash(mkdir *)", f"Edit(/{outside}/named)"]
    bench.begin(
        profile={"permissions": {"allow": allow, "deny": ["Bash(mkdir forbidden:*)", "Edit(*.pem)"]}},
        commands=("touch own",),
    )
    seen = []
    while isinstance(state := bench.pause(), Working):
        [dialog] = state.dialogs
        seen.append((dialog.tool, dialog.subject))
        bench.agent.reply(dialog.id, Reply(False))
        bench.agent.reply(dialog.id, Reply(True))
    assert seen == [("Bash", "ls && ls > redirected"), ("Bash", "touch own guarded"), ("Edit", f"{outside}/other")]
    results = bench.server.asked[-1].results
    assert [result.failed for result in results] == [False] * len(free) + [True] * len(denied + asked)
    assert all(DENIED in result.text for result in results[len(free) : -len(asked)])
    assert (names_in(lane), names_in(outside)) == ({"own", "more", "made", "edited"}, {"named"})
    assert state.message == "Done" and "→ bash: mkdir made" in bench.agent.story()


def test_dialogs_side_by_side_a_subagents_dialog_and_questions_are_each_settled(bench):
    options = [{"label": name, "description": f"The {name} one"} for name in ("red", "blue")]
    questions = [{"question": text, "header": "Choice", "options": options} for text in ("Which?", "And then?")]
    both = [shell("touch refused"), shell("touch granted")]
    main = in_order(both, None, subagent("Assist"), Use("question", questions=questions), "Done\u2028now")
    helper = in_order(shell("touch helped"), shell("touch banned"), "Helped")
    bench.server.script = lambda talk: (helper if talk.first_prompt == "Assist" else main)(talk)
    bench.begin(profile={"permissions": {"deny": ["Bash(touch banned)"]}})

    pair = bench.until(lambda state: len(state.dialogs) == 2).dialogs
    refused, granted = sorted(pair, key=lambda dialog: dialog.subject, reverse=True)
    bench.agent.reply(refused.id, Reply(False, "Not that one"))
    time.sleep(0.5)  # Time for the refusal to take the other along, if it could.
    assert bench.pause().dialogs == (granted,)
    bench.agent.reply(granted.id, Reply(True))
    [dialog] = bench.pause().dialogs
    assert dialog.subject == "touch helped"
    bench.agent.reply(dialog.id, Reply(True))
    first, second = bench.pause().dialogs
    assert (first.kind, first.options) == ("question", ("red", "blue")) and "The red one" in first.text
    bench.agent.reply(first.id, Reply(True, "blue"))
    bench.agent.reply(second.id, Reply(False, "Decide that yourself"))

    end = bench.pause()
    assert (end.message, end.tokens) == ("Done\u2028now", TOKENS_PER_REPLY * len(bench.server.asked))
    assert names_in(bench.worktree) == {"granted", "helped"}
    told = [result.text for result in bench.server.asked[-1].results]
    assert "Not that one" in told[0] and '"blue"' in told[-1] and "Decide that yourself" in told[-1]


def test_a_profile_sets_the_model_and_the_tools_for_its_own_turn_only(bench):
    servers = {name: {"type": "local", "command": [sys.executable, "-c", MCP_SERVER]} for name in ("shop", "bank")}
    configure(bench.env, mcp=servers)
    bench.server.script = lambda talk: "Done" if talk.results or talk.prompt != "Work" else subagent("Assist")
    narrow = {"tools": "Read, Bash, Task, mcp__shop", "deny_tools": "Bash, mcp__shop__buy"}
    bench.begin(profile=narrow | {"model": "scripted/second", "effort": "high", "system_prompt": "Be {env:HOME} terse"})
    first = bench.pause()
    main, helper, _ = bench.server.asked
    assert (tools_of(main), tools_of(helper)) == ({"read", "task", "shop_look"}, {"read", "shop_look"})
    assert (main.request["model"], main.request["thinking"]["budget_tokens"]) == ("second", 2048)
    assert "Be {env:HOME} terse" in str(main.request["system"]) and "You are" in str(main.request["system"])
    assert (bench.agent.vitals().model, bench.agent.vitals().fill.window) == ("scripted/second", WINDOW)
    assert 0 < first.cost == pytest.approx(first.tokens)

    # A user's `tools` moves their rules for the shell ahead of ours.
    configure(bench.env, tools={"bash": True}, permission={"bash": {"touch theirs": "deny"}})
    bench.server.script = in_order(shell("touch free"), shell("touch theirs"), "Done")
    bench.begin("Again", {"permissions": {"mode": "auto"}}, session=first.session)
    assert bench.pause().message == "Done"
    later = bench.server.asked[-1]
    assert {"bash", "write", "shop_buy", "bank_look"} <= tools_of(later) and names_in(bench.worktree) == {"free"}
    assert (later.prompts, later.request["model"]) == (["Work", "Again"], "first")


def test_a_fork_works_in_its_own_directory_and_leaves_the_original_as_it_was(bench):
    bench.begin("Remember")
    original = bench.pause().session
    gone, bench.worktree = bench.worktree, bench.root / "elsewhere"
    bench.git("clone", "--quiet", ".", bench.worktree)
    shutil.rmtree(gone)
    bench.server.script = in_order(shell("pwd"), write(bench.worktree / "edited"), "Forked")
    bench.begin("Branch off", {"permissions": {"mode": "plan"}}, session=original, fork=True)
    fork = bench.pause()
    assert (fork.message, fork.tokens) == ("Forked", 3 * TOKENS_PER_REPLY) and fork.session != original
    talk = bench.server.asked[-1]
    assert (talk.prompts, talk.results[0].text.strip()) == (["Remember", "Branch off"], str(bench.worktree))
    assert DENIED in talk.results[1].text and "Done" not in bench.agent.story()

    bench.git("worktree", "add", "--force", "--detach", gone)
    bench.worktree = gone
    bench.server.script = in_order(Outage(400, "no such luck"))
    bench.begin("Go on", session=original)
    assert bench.pause() == Broke("OpenCode failed: no such luck", original, heard=True)
    assert bench.server.asked[-1].prompts == ["Remember", "Go on"]


def test_first_starts_in_several_worktrees_at_once_end_with_no_engine_and_fetch_nothing(bench):
    bench.server.script = lambda talk: talk.results[0].text.strip() if talk.results else shell("pwd")
    profile = Profile(kind="opencode")
    with ModelServer(None) as proxy:
        fetched = []
        proxy._server.verify_request = lambda connection, _: fetched.append(connection.recv(200))
        turn = Turn("Work", profile, bench.worktree, bench.checkout, bench.env | {"HTTPS_PROXY": proxy.url})
        turns = {name: replace(turn, worktree=bench.root / name) for name in ("one", "two", "three")}
        turns["three"] = replace(turns["three"], session="ses_unknown")
        for each in turns.values():
            bench.git("worktree", "add", "--detach", each.worktree)
        children = [Child(bench.root / f"turn-{name}") for name in turns]
        for child, each in zip(children, turns.values(), strict=True):
            agent_for(profile, child).begin(each)
        for child in children:
            asyncio.run(child.wait_for(120))
            asyncio.run(child.stop())
    *ends, lost = [agent_for(profile, child).look() for child in children]
    assert [end.message for end in ends] == [str(bench.root / "one"), str(bench.root / "two")]
    assert lost == Broke("OpenCode no longer has the session ses_unknown, so it cannot be continued")
    assert fetched == []


def test_the_server_needs_a_password_that_no_file_holds_and_a_stop_ends_its_commands(bench):
    bench.env["SHOP_TOKEN"] = "very-secret-token"
    command = "sleep 600 & echo $! $OPENCODE_PID > pids; echo very-secret-token; wait"
    bench.server.script = in_order(shell(command))
    bench.begin(profile={"permissions": {"allow": ["Bash"]}}, secrets=frozenset({"SHOP_TOKEN"}))
    pids = bench.worktree / "pids"
    bench.until(lambda _: pids.exists() and pids.read_text() and bench.agent.story())
    sleeper, server = (psutil.Process(int(pid)) for pid in pids.read_text().split())
    [address] = [each.laddr for each in server.net_connections() if each.status == psutil.CONN_LISTEN]
    assert address.ip == "127.0.0.1"
    assert httpx.get(f"http://127.0.0.1:{address.port}/session", trust_env=False).status_code == 401
    password = server.environ()["OPENCODE_SERVER_PASSWORD"]
    assert password not in str(server.cmdline())
    bench.stop()
    assert [each for each in (sleeper, server) if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
    kept = b"".join(contents_under(bench.children[-1].directory).values()).decode()
    assert "sleep 600" in kept and password not in kept and "very-secret-token" not in kept


@pytest.mark.parametrize(
    ("profile", "reason"),
    [
        ({"effort": "utmost"}, "scripted/first has no effort utmost; it has: high"),
        ({"command": ["no-such-opencode"]}, "cannot run no-such-opencode"),
        ({"args": ["--log-level=LOUD"]}, "at its start, OpenCode exited with code 1"),
    ],
)
def test_a_turn_that_cannot_start_says_why_and_has_not_died(bench, profile, reason):
    bench.begin(profile=profile)
    broke = bench.pause()
    assert reason in broke.reason and (broke.heard, broke.died, bench.server.asked) == (False, False, [])


def test_a_person_opens_a_session_under_the_lanes_rules_and_leaves_it_to_be_continued(tmp_path):
    with ModelServer(in_order("Said before")) as server, Bench(tmp_path, server, "opencode") as bench:
        bench.begin()
        session = bench.pause().session
    with ModelServer(in_order(shell("touch own"), shell("touch other"))) as server:
        VENDOR.environment(tmp_path, server.url)
        visit = replace(bench.turn, session=session, commands=("touch own",))
        launch = KIND.interactive(visit, Child(tmp_path / "files"))
        terminal, child = terminal_named("tmux", Home(tmp_path), bench.env), Child(tmp_path / "visit")
        bench.terminal = terminal
        bench.children.append(child)
        with bench:
            bench.seat.prepare(terminal, "visit", bench.worktree, "opencode")
            child.start(seated(launch, bench.seat.directory, child))
            bench.until(lambda _: "Said before" in bench.screen())
            terminal.run(bench.seat.pane, "My turn")
            bench.until(lambda _: "Allow once" in (screen := bench.screen()) and "touch other" in screen)
            assert names_in(bench.worktree) == {"own"} and server.asked[-1].prompts == ["Work", "My turn"]
            terminal.press(bench.seat.pane, ["esc"])
            bench.until(lambda _: "Allow once" not in bench.screen())
            terminal.run(bench.seat.pane, "exit")
            end = asyncio.run(child.wait_for(60))
            assert (type(end), end.code) == (Exited, 0)
