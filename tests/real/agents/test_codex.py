"""What is particular to Codex. `test_agent_suite.py` has what every kind does."""

import json
import sys
import threading
import time
from dataclasses import replace

import psutil
import pytest

from laneherd.adapters.agents.codex import KIND
from laneherd.adapters.agents.protocol import Broke, Finished, Halted, Limited, Reply
from laneherd.adapters.process.children import Child, Exited
from laneherd.core.agents.context_fill import Fill
from support.agents import responses_api
from support.agents.codex import VENDOR, config_file
from support.agents.mcp import MCP_SERVER
from support.agents.model_server import TOKENS_PER_REPLY, ModelServer, Outage, Use, in_order
from support.agents.vendors import Bench
from support.contents import files_holding

CATALOG_MODEL = "gpt-6.2-sol"
"""Codex knows this one, and gives it other tools than a model that it does not know."""


def bench_in(root, terminal, trusted=True):
    with ModelServer(in_order("Done")) as server, Bench(root, server, "codex", terminal, trusted) as bench:
        yield bench


@pytest.fixture
def bench(tmp_path):
    yield from bench_in(tmp_path, "headless")


@pytest.fixture
def pane(tmp_path):
    yield from bench_in(tmp_path, "tmux")


@pytest.fixture(params=["headless", "tmux"])
def either(request, tmp_path):
    yield from bench_in(tmp_path, request.param)


@pytest.fixture(params=["headless", "tmux"])
def untrusted(request, tmp_path):
    yield from bench_in(tmp_path, request.param, trusted=False)


def patch(path):
    return VENDOR.shell(f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch\nEND")


def configure(bench, lines):
    config_file(bench.env).write_text(f"{lines}\n{config_file(bench.env).read_text()}")


def said(bench):
    return json.dumps(bench.server.asked[-1].request)


def test_the_lanes_commands_leave_the_sandbox_unasked_and_others_have_no_network(bench):
    port = bench.server.url.rpartition(":")[2]
    knock = f"""{sys.executable} -c 'import socket; socket.create_connection(("127.0.0.1", {port})); print("in")'"""
    (program := bench.root / "bin/laneherd").write_text(f'#!/bin/sh\n{knock}\necho "$LANEHERD_TOKEN" > ../token\n')
    program.chmod(0o755)
    bench.env["LANEHERD_TOKEN"] = "the-token-of-a-lane"
    configure(bench, 'shell_environment_policy.inherit = "core"')
    bench.server.script = in_order(
        Use("exec_command", cmd=knock),
        VENDOR.guarded("laneherd ask 'Red; or $blue?'"),
        VENDOR.guarded("touch ../built -m"),
        VENDOR.guarded("mkdir ../made"),
        VENDOR.shell("touch inside ../outside"),
        patch("patched"),
        VENDOR.guarded("laneherd status; touch ../more"),
    )
    bench.begin(
        profile={"permissions": {"allow": ["Bash(mkdir *)"]}},
        commands=("touch ../built",),
        secrets=frozenset({"LANEHERD_TOKEN"}),
    )
    assert [dialog.subject for dialog in bench.pause().dialogs] == ["laneherd status; touch ../more"]
    sandboxed, asked, *_ = bench.server.asked[-1].results
    assert (sandboxed.failed, asked.failed, asked.text.split()[-1]) == (True, False, "in")
    assert [(bench.root / name).exists() for name in ("built", "made", "outside")] == [True, True, False]
    assert sorted(path.name for path in bench.worktree.iterdir()) == [".git", "inside", "patched"]
    bench.stop()
    assert [path.name for path in files_holding("the-token-of-a-lane", bench.root)] == ["token"]


def test_an_edit_outside_the_worktree_is_asked_about_unless_a_rule_covers_it(either):
    (either.root / "notes").mkdir()
    files = [either.root / name for name in ("notes/covered", "allowed", "denied")]
    edits = in_order(*map(patch, files))
    either.server.script = lambda talk: edits(talk) if len(talk.prompts) == 1 else "Done"
    either.begin(profile={"permissions": {"allow": [f"Edit(/{either.root}/notes/**)"]}})
    for file, reply in zip(files[1:], [Reply(True), Reply(False, "Not there")], strict=True):
        [dialog] = either.pause().dialogs
        assert (dialog.tool, dialog.subject) == ("Edit", str(file)) and "new" in dialog.text
        either.agent.reply(dialog.id, reply)
        either.agent.reply(dialog.id, Reply(not reply.granted))
    assert either.pause().message == "Done"
    assert [file.exists() for file in files] == [True, True, False]
    assert "Not there" in either.server.asked[-1].prompt
    assert f"→ Edit: {files[0]}" in either.agent.story()


def test_requests_reach_the_inbox_although_the_users_settings_have_a_model_judge_them(either):
    configure(either, 'approvals_reviewer = "auto_review"')
    either.server.script = in_order(VENDOR.guarded("touch ../first"), VENDOR.guarded("touch ../second"))
    either.begin()
    for name in ("first", "second"):
        [dialog] = either.pause().dialogs
        assert (dialog.subject, (either.root / name).exists()) == (f"touch ../{name}", False)
        either.agent.reply(dialog.id, Reply(True))


def test_an_mcp_tool_and_a_wish_for_a_wider_sandbox_are_asked_about(bench):
    configure(bench, f"mcp_servers.shed = {{command = '{sys.executable}', args = ['-c', {json.dumps(MCP_SERVER)}]}}")
    (shed := bench.root / "shed").mkdir()
    bench.server.script = in_order(
        Use("mcp__shed.paint"),
        Use("mcp__shed.paint"),
        Use("request_permissions", permissions={"file_system": {"write": [str(shed)]}}),
        VENDOR.shell(f"touch {shed}/door"),
        "Done",
    )
    bench.begin(profile={"args": ["--enable=request_permissions_tool", "--config=mcp_servers.shed.required=true"]})
    for about, granted in [("paint", False), ("paint", True), (str(shed), True)]:
        [dialog] = bench.pause().dialogs
        assert dialog.kind == "permission" and about in dialog.text
        bench.agent.reply(dialog.id, Reply(granted))
    assert bench.pause().message == "Done"
    assert ["painted" in result.text for result in bench.server.asked[-1].results[:2]] == [False, True]
    assert (shed / "door").exists()


def test_a_reply_takes_the_dialog_off_the_screen_and_what_a_person_then_says_runs_by_the_same_rules(tmp_path):
    script = in_order(VENDOR.guarded("touch ../allowed"), "Done")
    with ModelServer(script) as server, Bench(tmp_path, server, "codex", "tmux", trusted=False) as pane:
        pane.begin()
        [dialog] = pane.pause().dialogs
        pane.until(lambda _: "Yes, proceed" in pane.screen())
        pane.agent.reply(dialog.id, Reply(True))
        pane.until(lambda state: isinstance(state, Finished) and "Done" in pane.screen())
        assert "Yes, proceed" not in pane.screen()
        server.script = in_order(VENDOR.shell("touch inside ../outside"), VENDOR.guarded("touch ../asked"))
        pane.terminal.run(pane.seat.pane, "More")
        assert pane.until(lambda state: getattr(state, "dialogs", ())).dialogs[0].subject == "touch ../asked"
        assert (pane.worktree / "inside").exists() and not (tmp_path / "outside").exists()
        pane.until(lambda _: "Yes, proceed" in pane.screen())
        time.sleep(1)  # A dialog ignores keys that come as it opens.
        pane.terminal.press(pane.seat.pane, ["esc"])
        pane.until(lambda state: isinstance(state, Halted))
        assert not (tmp_path / "asked").exists()


def test_questions_are_answered_one_by_one(either):
    options = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]
    questions = [{"id": name, "header": name, "question": f"Which {name}?", "options": options} for name in "ab"]
    either.server.script = in_order(Use("message_user.request_user_input", questions=questions), "Done")
    either.begin()
    first, second = either.pause().dialogs
    assert (first.kind, first.text, first.options) == ("question", "Which a?\nRed: Warm\nBlue: Cold", ("Red", "Blue"))
    either.agent.reply(second.id, Reply(True, "Green"))
    assert either.pause().dialogs == (first,)
    either.agent.reply(first.id, Reply(True, "Blue"))
    assert either.pause().message == "Done"
    answers = {"a": {"answers": ["Blue"]}, "b": {"answers": ["Green"]}}
    assert json.loads(either.server.asked[-1].results[0].text) == {"answers": answers}


def test_a_question_that_a_newer_model_asks_in_passing_gets_its_answer(bench):
    ask = Use("request_user_input_async", questions=[{"title": "Which colour?", "options": ["Red", "Blue"]}])
    waiting = in_order(ask, Use("clock.sleep", duration_ms=500))
    bench.server.script = lambda talk: "Done" if "Green" in talk.prompt else waiting(talk)
    bench.begin(profile={"model": CATALOG_MODEL})
    [dialog] = bench.pause().dialogs
    assert (dialog.text, dialog.options) == ("Which colour?", ("Red", "Blue"))
    bench.agent.reply(dialog.id, Reply(True, "Green"))
    assert bench.pause().message == "Done"


def test_a_profile_reaches_the_model_on_top_of_the_users_settings_also_when_it_changes(bench):
    configure(bench, 'developer_instructions = "Be brief."')
    bench.server.script = in_order(VENDOR.shell("touch inside"), "Done")
    profile = {
        "effort": "high",
        "system_prompt": "Speak Latin.",
        "permissions": {"mode": "read-only", "deny_after": "5m"},
    }
    bench.begin("/status " + "long " * 40_000, profile | {"args": ["-c", 'model_reasoning_summary="detailed"']})
    first = bench.pause()
    talk = bench.server.asked[-1]
    assert len(talk.prompt) > 200_000 and not (bench.worktree / "inside").exists()
    assert talk.request["reasoning"].items() >= {"effort": "high", "summary": "detailed"}.items()
    assert all(text in said(bench) for text in ("Be brief.", "Speak Latin.", "laneherd ask"))

    bench.begin(
        "Again", {"model": "gpt-other", "effort": "low", "system_prompt": "Speak Greek."}, session=first.session
    )
    assert bench.pause().message == "Done"
    request = bench.server.asked[-1].request
    assert (request["model"], request["reasoning"]["effort"]) == ("gpt-other", "low")
    assert (bench.worktree / "inside").exists()
    assert said(bench).count("Speak Greek.") == 1

    bench.begin("Once more", {"system_prompt": "Speak Greek."}, session=first.session)
    assert bench.pause().message == "Done"
    assert said(bench).count("Speak Greek.") == 1


@pytest.mark.parametrize("model", [VENDOR.model, CATALOG_MODEL])
def test_denied_tools_are_not_there(bench, model):
    bench.server.script = in_order(VENDOR.shell("touch inside"), "Done")
    bench.begin(profile={"model": model, "deny_tools": ["Bash", "WebSearch"]})
    assert bench.pause().message == "Done"
    assert not (bench.worktree / "inside").exists()
    offered = json.dumps(responses_api.tools(bench.server.asked[-1].request))
    assert '"web_search"' not in offered and "web__run" not in offered


def test_a_fork_goes_on_elsewhere_and_nothing_gets_trusted(untrusted):
    bench = untrusted
    bench.begin("First")
    first = bench.pause()
    bench.server.script = in_order(VENDOR.shell("touch here"), "Forked")
    lane, bench.worktree = bench.worktree, bench.root / "other"
    bench.git("worktree", "add", "--detach", bench.worktree)
    bench.begin("Second", session=first.session, fork=True)
    fork = bench.pause()
    assert (fork.message, fork.tokens) == ("Forked", 2 * TOKENS_PER_REPLY) and fork.session != first.session
    assert bench.server.asked[-1].prompts == ["First", "Second"] and (bench.worktree / "here").exists()
    bench.worktree = lane
    bench.begin("Third", session=first.session)
    assert bench.pause().session == first.session
    assert bench.server.asked[-1].prompts == ["First", "Third"]
    assert said(bench).count("Instructions from laneherd") == 1
    bench.until(lambda _: not bench.terminal or "› Third" in bench.screen())
    assert "trust_level" not in config_file(bench.env).read_text()


def test_a_subagents_tokens_count_and_its_end_is_not_the_turns(bench):
    def script(talk):
        if talk.prompt == "Help":
            return "Helped"
        if not talk.results:
            return Use("multi_agent_v1.spawn_agent", message="Help")
        if len(talk.results) == 1:
            return Use("multi_agent_v1.wait_agent", targets=[json.loads(talk.results[0].text)["agent_id"]])
        return "Done"

    bench.server.script = script
    bench.begin()
    end = bench.pause()
    assert (end.message, end.tokens) == ("Done", 4 * TOKENS_PER_REPLY)
    assert "Helped" in said(bench) and "Helped" not in bench.agent.story()


def test_a_reroute_shows_and_failures_keep_the_session_and_cost_nothing(bench):
    bench.server.model = "gpt-lesser"
    bench.begin()
    session = bench.pause().session
    assert bench.agent.vitals().model == "gpt-lesser"

    reset = int(time.time()) + 3600
    bench.server.script = in_order(VENDOR.limit(bench.env, reset))
    bench.begin(session=session)
    assert bench.pause() == Limited(reset, session, 0, heard=True)

    bench.server.script = in_order(Outage(429, "slow down"))
    impatient = [f"--config=model_providers.scripted.{name}_max_retries=0" for name in ("request", "stream")]
    bench.begin(profile={"args": impatient}, session=session)
    assert bench.pause() == Limited(None, session, 0, heard=True)

    bench.server.script = in_order(Outage(400, "no such thing"))
    bench.begin(session=session)
    failure = bench.pause()
    assert failure == Broke(failure.reason, session, 0, heard=True) and "no such thing" in failure.reason


def test_a_turn_that_cannot_start_says_why(either):
    for reason, how in {
        "no longer has the session": {"session": "01a2aea7-0e03-7e23-a3ed-d6ea434d25b6"},
        "--nonsense": {"profile": {"args": ["--nonsense"]}},
        "cannot run no-codex": {"profile": {"command": ["no-codex"]}},
    }.items():
        either.begin(**how)
        failure = either.pause()
        assert failure == Broke(failure.reason) and reason in failure.reason


def test_a_turn_runs_to_its_end_with_nobody_looking(bench):
    bench.server.script = in_order(VENDOR.guarded("pwd"), "Done")
    bench.begin(commands=("pwd",))
    give_up = time.monotonic() + 90
    while not isinstance(bench.children[-1].state(), Exited):
        assert time.monotonic() < give_up
        time.sleep(0.05)
    bench.restart()
    assert bench.agent.look().message == "Done"
    assert bench.agent.story() == ["→ Bash: pwd", "Done"]


@pytest.mark.parametrize("start", [VENDOR.shell, VENDOR.guarded], ids=["sandboxed", "escalated"])
def test_stopping_ends_the_commands_that_still_run(either, start):
    command = "sleep 300 & touch running; sleep 300"
    either.server.script = in_order(start(command))
    either.begin(commands=(command,))
    either.until(lambda _: (either.worktree / "running").exists())
    family = psutil.Process(int((either.children[-1].directory / "started").read_text().split()[0])).children(True)
    assert "sleep" in [each.name() for each in family]
    either.stop()
    assert [each for each in psutil.wait_procs(family, 10)[1] if each.status() != psutil.STATUS_ZOMBIE] == []


def test_closing_the_pane_in_the_middle_of_a_turn_is_a_death(pane):
    go = threading.Event()
    pane.server.script = lambda talk: go.wait(90) and "Late"
    pane.begin()
    pane.until(lambda _: "esc to interrupt" in pane.screen())
    pane.seat.leave(pane.terminal)
    dead = pane.pause()
    go.set()
    assert (type(dead), dead.died, dead.heard) == (Broke, True, True) and dead.session


def test_a_command_finds_the_session_that_runs_it(bench):
    bench.server.script = in_order(VENDOR.shell("env -0 > environment"), "Done")
    bench.begin()
    session = bench.pause().session
    env = dict(each.split("=", 1) for each in (bench.worktree / "environment").read_text().split("\0") if each)
    found, vitals = KIND.own_session(env)
    assert (found, vitals.model) == (session, VENDOR.model)
    assert vitals.fill == bench.agent.vitals().fill == Fill(4130, vitals.fill.window)
    assert KIND.own_session(bench.env) is None


def test_a_person_takes_over_a_headless_session_and_hands_it_back(pane):
    terminal, pane.terminal = pane.terminal, None
    pane.begin("First", {"terminal": "headless"})
    session = pane.pause().session
    launch = KIND.interactive(replace(pane.turn, session=session), Child(pane.root / "visit"))
    pane.server.script = in_order("As you say")
    visit = terminal.open("visit", launch.cwd, ["env", *map("=".join, launch.env.items()), *launch.argv])
    try:
        pane.until(lambda _: "› First" in terminal.read(visit))
        terminal.run(visit, "Second")
        pane.until(lambda _: "As you say" in terminal.read(visit))
        terminal.run(visit, "/quit")
        pane.until(lambda _: not terminal.exists(visit))
    finally:
        terminal.close(visit)
    pane.begin("Third", {"terminal": "headless"}, session=session)
    assert pane.pause() == Finished("As you say", session, TOKENS_PER_REPLY)
    assert pane.server.asked[-1].prompts == ["First", "Second", "Third"]
