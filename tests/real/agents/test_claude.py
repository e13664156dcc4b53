import asyncio
import json
import os
import signal
import subprocess
import threading
import time
import uuid

import psutil
import pytest

from laneherd.adapters.agents import agent_for
from laneherd.adapters.agents.claude.launch import MODES
from laneherd.adapters.agents.protocol import Broke, Finished, Limited, Reply, Turn, Vanished, Working
from laneherd.adapters.process.children import Child
from laneherd.core.agents.profile import Profile
from support.agents.claude import claude_environment, subscribe
from support.agents.model_server import TOKENS_PER_REPLY, ModelServer, Outage, Use, in_order, plan_headers, usage_limit


def bash(command, **more):
    return Use("Bash", command=command, **more)


def write(path):
    return Use("Write", file_path=str(path), content="written\n")


def questions(*texts):
    options = [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]
    asked = [{"question": text, "header": "Colour", "options": options, "multiSelect": False} for text in texts]
    return Use("AskUserQuestion", questions=asked)


class Lane:
    """A checkout with a linked worktree, and turns in it."""

    def __init__(self, root, server):
        self.root, self.server = root, server
        self.env = claude_environment(root, server.url)
        self.home, self.checkout, self.worktree = root / "home", root / "checkout", root / "lane [1] (a)"
        self.children = []
        self.checkout.mkdir()
        self.git("init", "--quiet")
        self.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Start")
        self.git("worktree", "add", "--detach", self.worktree)
        for name in ("laneherd", "alpha", "beta", "gamma"):
            (root / "bin" / name).write_text(f'#!/bin/sh\necho "{name} ran $*"\n')
            (root / "bin" / name).chmod(0o755)

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.checkout, env=self.env, text=True)

    def configure(self, directory, name="settings.json", env=None, **permissions):
        (directory / ".claude").mkdir(exist_ok=True)
        (directory / ".claude" / name).write_text(json.dumps({"permissions": permissions, "env": env or {}}))

    def begin(self, *replies, prompt="Work", profile=None, **more):
        if replies:
            self.server.script = in_order(*replies)
        self.profile = Profile(kind="claude", **profile or {})
        self.children.append(Child(self.root / f"turn{len(self.children)}"))
        self.turn = Turn(prompt, self.profile, self.worktree, self.checkout, self.env, **more)
        self.agent.begin(self.turn)

    @property
    def agent(self):
        """A new one each time, as after a restart of the engine."""
        return agent_for(self.profile, Child(self.children[-1].directory))

    def until(self, wanted):
        agent, give_up = self.agent, time.monotonic() + 60
        while not wanted(state := agent.look()):
            assert time.monotonic() < give_up, state
            time.sleep(0.02)
        return state

    def pause(self):
        return self.until(lambda state: state != Working())

    def refuse_all(self):
        """Take the turn to its end, and return the first line of each dialog."""
        asked = []
        while isinstance(state := self.pause(), Working):
            asked.append(state.dialogs[0].text.splitlines()[0])
            self.agent.reply(state.dialogs[0].id, Reply(False))
        assert isinstance(state, Finished), state
        return asked

    @property
    def results(self):
        return self.server.asked[-1].results

    @property
    def process(self):
        return psutil.Process(int((self.children[-1].directory / "started").read_text().split()[0]))


@pytest.fixture
def lane(tmp_path):
    with ModelServer(in_order("Done")) as server:
        lane = Lane(tmp_path, server)
        yield lane
        for child in lane.children:
            asyncio.run(child.stop())


def test_a_forgotten_session_breaks_the_turn_and_is_not_offered_again(lane):
    session = str(uuid.uuid4())
    lane.begin(session=session)
    assert lane.pause() == Broke(f"Claude Code no longer has the session {session}, so it cannot be continued", None)


def test_an_api_error_is_no_success_and_leaves_a_session_to_continue(lane):
    lane.begin(Outage(400, "out of credit"))
    broke = lane.pause()
    assert isinstance(broke, Broke)
    assert "out of credit" in broke.reason
    lane.begin("Back", session=broke.session)
    assert lane.pause() == Finished("Back", broke.session, TOKENS_PER_REPLY)


@pytest.mark.parametrize(("subscription", "replies"), [(False, 0), (True, 1)])
def test_a_usage_limit_leaves_a_session_that_goes_on_from_the_prompt(lane, subscription, replies):
    reset = int(time.time()) + 7200 if subscription else None
    if subscription:
        subscribe(lane.env)
    lane.begin(*[bash("ls")] * replies, usage_limit(reset), prompt="First")
    limited = lane.pause()
    assert limited == Limited(reset, limited.session, replies * TOKENS_PER_REPLY, heard=True)
    lane.begin(usage_limit(reset), prompt="Too early", session=limited.session)
    assert lane.pause() == Limited(reset, limited.session, 0, heard=True)
    lane.begin("Done", prompt="Go on", session=limited.session)
    assert lane.pause() == Finished("Done", limited.session, TOKENS_PER_REPLY)
    assert " ".join(lane.server.asked[-1].prompts).split() == ["First", "Too", "early", "Go", "on"]


@pytest.mark.parametrize(("status", "extra_usage"), [("allowed_warning", "rejected"), ("rejected", "allowed")])
def test_neither_a_warning_nor_paid_extra_usage_is_a_limit(lane, status, extra_usage):
    subscribe(lane.env)
    lane.server.headers |= plan_headers(status, int(time.time()) + 7200)
    lane.server.headers["anthropic-ratelimit-unified-overage-status"] = extra_usage
    lane.begin("Done")
    assert isinstance(lane.pause(), Finished)
    assert f'"status":"{status}"' in lane.children[-1].stdout()


@pytest.mark.parametrize(("resumed", "replies"), [(False, 0), (True, 0), (True, 1)])
def test_a_stopped_turn_says_whether_its_session_has_the_prompt(lane, resumed, replies):
    earlier, asked, stopped = None, threading.Event(), threading.Event()
    if resumed:
        lane.begin("One")
        earlier = lane.pause().session

    def script(talk):
        if len(talk.results) == replies:
            asked.set()
            stopped.wait(60)
        return bash("ls")

    lane.server.script = script
    lane.begin(prompt="Interrupted", session=earlier)
    assert asked.wait(60)
    asyncio.run(lane.children[-1].stop())
    stopped.set()
    broke = lane.pause()
    assert (broke.heard, bool(broke.tokens), bool(broke.session)) == (replies, replies, resumed or replies)
    lane.begin("Done", prompt="Go on" if broke.heard else "Interrupted", session=broke.session)
    assert lane.pause().tokens == TOKENS_PER_REPLY
    assert "Interrupted" in " ".join(lane.server.asked[-1].prompts)


def test_tokens_and_cost_are_those_of_this_turn_and_its_subagents(lane):
    helper = in_order(bash("ls"), "Helped")
    main = in_order(["Delegating", Use("Agent", description="Help", prompt="Help")], "Done")
    lane.server.script = lambda talk: (helper if talk.first_prompt == "Help" else main)(talk)
    session, costs = None, []
    for _ in range(2):
        lane.server.asked.clear()
        lane.begin(session=session)
        finished = lane.pause()
        assert (len(lane.server.asked), finished.tokens) == (4, 4 * TOKENS_PER_REPLY)
        session, costs = finished.session, [*costs, finished.cost]
    assert 0 < costs[0] == pytest.approx(costs[1])


def test_a_mode_that_claude_does_not_know_breaks_the_turn_without_a_session(lane):
    lane.begin(profile={"permissions": {"mode": "reckless"}})
    broke = lane.pause()
    assert "reckless" in broke.reason
    assert (broke.session, broke.died) == (None, False)


def test_a_turn_lost_in_a_reboot_can_be_continued(lane):
    lane.begin(bash("sleep 1"), bash("alpha"), prompt="First")
    lane.pause()
    claude = lane.process
    claude.parent().kill()
    os.killpg(claude.pid, signal.SIGKILL)
    lost = lane.until(lambda state: not isinstance(state, Working))
    assert isinstance(lost, Vanished)
    lane.begin("Again", session=lost.session)
    assert lane.pause() == Finished("Again", lost.session, TOKENS_PER_REPLY)
    assert lane.server.asked[-1].first_prompt == "First"


def test_edits_ask_only_outside_the_worktree(lane):
    (lane.worktree / "door").symlink_to(lane.checkout)
    outside = [lane.checkout / "a.txt", lane.root / "lane 1 (a)" / "a.txt", lane.worktree / "door" / "b.txt"]
    lane.begin(write(lane.worktree / "src" / "a.txt"), *map(write, outside), "Done")
    assert lane.refuse_all() == [f"Write: {path}" for path in outside]
    assert (lane.worktree / "src" / "a.txt").read_text() == "written\n"
    assert not any(path.exists() for path in outside)


@pytest.mark.parametrize(
    ("command", "further"),
    [
        ("alpha test", "-k 'a or b' 2>&1 | tail -3"),
        ("alpha one && beta two", "-v"),
        ("cd web && alpha test", "-v"),
        ("CI=1 LEVEL=2 alpha test", "-v"),
        ("alpha 'f(x), y; z' && beta \"a\\.b\"", "-v"),
        ("alpha tests/*.py", "-v"),
        ("alpha | beta", ""),
        ("alpha 2>&1 && beta", ""),
        ("alpha > log.txt; beta", ""),
        ("alpha $(beta)", ""),
        ("alpha one\nbeta two\n", ""),
    ],
)
def test_the_projects_commands_run_without_asking(lane, command, further):
    (lane.worktree / "web").mkdir()
    lane.begin(bash(command), bash(f"cd '{lane.worktree}'"), bash(f"{command} {further}"), "Done", commands=(command,))
    assert lane.refuse_all() == []
    assert all(" ran" in result.text for result in lane.results[::2])


def test_other_commands_ask_however_like_the_projects_they_look(lane):
    others = ["alpha clean now", "beta testing", "beta test; gamma", "beta test $(gamma)", "gamma all/x y.py", "gamma"]
    lane.begin(*map(bash, others), "Done", commands=("alpha clean && beta test", "gamma all/*.py"))
    assert lane.refuse_all() == [f"Bash: {command}" for command in others]


def test_a_lane_runs_its_own_laneherd_commands_and_no_others(lane):
    own = ['ask "Which (of two)?" --options "A | B"', "status --json", "inbox", "validate", "plan show PLAN.md"]
    own.append('wake --in 15m "Look again"')
    lane.begin(*(bash(f"laneherd {words}") for words in [*own, "approve 1"]), "Done")
    assert lane.refuse_all() == ["Bash: laneherd approve 1"]


def test_a_permission_covers_one_call_and_its_first_reply_stands(lane):
    lane.begin(bash("alpha --all"), bash("alpha --all"), "Done")
    (first,) = lane.pause().dialogs
    lane.agent.reply(first.id, Reply(True))
    lane.agent.reply(first.id, Reply(False))
    assert lane.refuse_all() == ["Bash: alpha --all"]
    assert [result.failed for result in lane.results] == [False, True]


def test_questions_are_asked_one_by_one_and_answered_together(lane):
    lane.begin(questions("Walls?", "Doors?"), "Done")
    walls, doors = lane.pause().dialogs
    assert (walls.kind, walls.text, walls.options) == ("question", "Walls?\nRed: warm\nBlue: cold", ("Red", "Blue"))
    lane.agent.reply(doors.id, Reply(True, "Green, in fact"))
    assert lane.agent.look() == Working((walls,))
    lane.agent.reply(walls.id, Reply(True, "Blue"))
    assert isinstance(lane.pause(), Finished)
    assert '"Walls?"="Blue"' in lane.results[0].text
    assert '"Doors?"="Green, in fact"' in lane.results[0].text


def test_refusing_one_question_closes_the_others(lane):
    lane.begin(questions("Walls?", "Doors?"), "Done")
    lane.agent.reply(lane.pause().dialogs[0].id, Reply(False, "Decide for yourself"))
    assert isinstance(lane.pause(), Finished)
    assert "Decide for yourself" in lane.results[0].text


def test_a_dialog_closes_when_the_users_own_hook_settles_it(lane):
    verdict = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    hook = {"type": "command", "command": f"until [ -e ~/go ]; do sleep 0.1; done; echo '{json.dumps(verdict)}'"}
    settings = {"hooks": {"PermissionRequest": [{"matcher": "Bash", "hooks": [hook]}]}}
    (lane.home / ".claude" / "settings.json").write_text(json.dumps(settings))
    lane.begin(bash("alpha"), write(lane.root / "outside"), "Done")
    (first,) = lane.pause().dialogs
    (lane.home / "go").touch()
    later = lane.until(lambda state: any(dialog != first for dialog in state.dialogs))
    assert first not in later.dialogs


@pytest.mark.parametrize("place", ["user", "project", "local", "local in a linked checkout", "profile"])
def test_settings_allow_more_and_their_deny_rules_win(lane, place):
    rules = {"allow": ["Bash(alpha *)"], "deny": ["Bash(beta *)", "Edit(private/**)"]}
    if place == "local in a linked checkout":
        lane.git("worktree", "add", "--detach", lane.root / "linked")
        lane.checkout = lane.root / "linked"
    if place.startswith("local"):
        lane.configure(lane.checkout, "settings.local.json", **rules)
    elif place == "project":
        lane.configure(lane.worktree, **rules)
        trust = {"projects": {str(lane.checkout): {"hasTrustDialogAccepted": True}}}
        (lane.home / ".claude.json").write_text(json.dumps(trust))
    elif place == "user":
        lane.configure(lane.home, **rules)
    steps = bash("alpha"), bash("beta test"), write(lane.worktree / "private" / "a"), "Done"
    lane.begin(*steps, commands=("beta test",), profile={"permissions": rules if place == "profile" else {}})
    assert lane.refuse_all() == []
    assert [result.failed for result in lane.results] == [False, True, True]


def test_an_untrusted_repository_allows_itself_nothing(lane):
    lane.configure(lane.worktree, allow=["Bash(alpha *)"])
    lane.begin(bash("alpha"), "Done")
    assert lane.refuse_all() == ["Bash: alpha"]


@pytest.mark.parametrize("linked", [False, True])
def test_variables_in_local_settings_reach_commands_but_no_argument_or_file(lane, linked):
    if linked:
        lane.git("worktree", "add", "--detach", lane.root / "linked")
        lane.checkout = lane.root / "linked"
    lane.configure(lane.checkout, "settings.local.json", env={"LOCAL_KEY": "swordfish"})
    lane.begin(bash("printenv LOCAL_KEY | wc -c"), "Done")
    (dialog,) = lane.pause().dialogs
    assert "swordfish" not in " ".join(lane.process.cmdline())
    lane.agent.reply(dialog.id, Reply(True))
    lane.pause()
    assert lane.results[0].text == "10"
    assert not any(b"swordfish" in path.read_bytes() for path in lane.root.glob("turn0/**/*") if path.is_file())


@pytest.mark.parametrize("mode", ["bypassPermissions", "plan", "dontAsk"])
def test_the_users_default_mode_neither_frees_nor_stalls_a_lane(lane, mode):
    lane.configure(lane.home, defaultMode=mode)
    lane.begin(write(lane.worktree / "a"), bash("alpha"), "Done")
    assert lane.refuse_all() == ["Bash: alpha"]
    assert (lane.worktree / "a").exists()


def test_a_profile_chooses_the_mode(lane):
    lane.begin(bash("alpha"), "Done", profile={"permissions": {"mode": "dontAsk"}})
    assert lane.refuse_all() == []
    assert lane.results[0].failed


def test_a_secret_is_masked_in_dialogs_and_messages_but_not_in_what_runs(lane):
    lane.env["KEY"] = 'hun"ter2'
    lane.begin(bash("alpha 'hun\"ter2'"), 'It was hun"ter2', secrets=frozenset({"KEY"}))
    (dialog,) = lane.pause().dialogs
    assert dialog.text.startswith("Bash: alpha '***'")
    lane.agent.reply(dialog.id, Reply(True))
    assert lane.pause().message == "It was ***"
    assert lane.results[0].text == 'alpha ran hun"ter2'


@pytest.mark.parametrize("background", [False, True])
def test_a_turn_outlasts_its_subagents(lane, background):
    def script(talk):
        if talk.first_prompt == "Help":
            return in_order(bash("sleep 1"), bash("alpha"), "Helper finished")(talk)
        if "Helper finished" in json.dumps(talk.request["messages"]):
            return "All finished"
        more = {"run_in_background": True} if background else {}
        return in_order(Use("Agent", description="Help", prompt="Help", **more), "Waiting")(talk)

    if background:
        lane.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "0"
    lane.server.script = script
    lane.begin()
    assert lane.refuse_all() == ["Bash: alpha"]
    assert lane.pause().message == "All finished"


def test_the_model_is_offered_no_background_to_leave_work_in(lane):
    lane.begin("Done")
    lane.pause()
    tools = {tool["name"]: tool["input_schema"] for tool in lane.server.asked[0].request["tools"]}
    assert "run_in_background" not in tools["Bash"]["properties"] | tools["Agent"]["properties"]


def test_an_endless_background_command_does_not_hold_the_turn(lane):
    lane.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "0"
    lane.begin(bash("sleep 300", run_in_background=True), bash("alpha"), "Done")
    (dialog,) = lane.pause().dialogs
    (sleeper,) = [process for process in lane.process.children(recursive=True) if process.name() == "sleep"]
    lane.agent.reply(dialog.id, Reply(True))
    finished = lane.pause()
    assert finished.message == "Done"
    sleeper.wait(30)
    lane.begin("Again", session=finished.session)
    assert lane.pause() == Finished("Again", finished.session, TOKENS_PER_REPLY)


def test_a_lane_started_from_inside_claude_code_is_a_session_of_its_own(lane):
    lane.begin(bash("env -0 > marks"), "Done")
    (dialog,) = lane.pause().dialogs
    outside = lane.process.environ()
    lane.agent.reply(dialog.id, Reply(True))
    lane.pause()
    inside = dict(entry.split("=", 1) for entry in (lane.worktree / "marks").read_text().split("\0") if entry)
    marks = {name for name in inside.keys() - outside.keys() if "CLAUDE" in name}
    # Every lane's own settings have these.
    marks -= {"CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_RETRY_WATCHDOG"}
    assert "CLAUDECODE" in marks
    lane.env = inside
    lane.begin(bash("alpha"), "Done")
    lane.pause()
    assert marks.intersection(lane.process.environ()) == set()


def test_the_modes_that_a_profile_may_name_are_those_of_claude_code(tmp_path):
    def said(mode):
        argv = ["claude", f"--permission-mode={mode}", "--print"]
        return subprocess.run(argv, cwd=tmp_path, env=env, input="", capture_output=True, text=True).stderr

    with ModelServer(in_order("Done")) as server:
        env = claude_environment(tmp_path, server.url)
        listed = said("bypass").partition("Allowed choices are ")[2].strip(".\n").split(", ")
        assert ({*listed, "default"}, "is invalid" in said("default")) == (set(MODES), False)
