"""What only Claude Code in a pane has to get right."""

import json
import re
import threading
import time
from contextlib import suppress

import psutil
import pytest

from laneherd.adapters.agents import turn_start
from laneherd.adapters.agents.protocol import Broke, Finished, Halted, Limited, Reply, Working
from support.agents.model_server import TOKENS_PER_REPLY, ModelServer, Outage, Use, in_order, usage_limit
from support.agents.vendors import Bench


def bash(command):
    return Use("Bash", command=command)


def question(*texts):
    options = [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]
    asked = [{"question": text, "header": "Colour", "options": options, "multiSelect": False} for text in texts]
    return Use("AskUserQuestion", questions=asked)


@pytest.fixture
def pane(tmp_path):
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, "claude", "tmux") as bench:
        yield bench


def press_on(pane, text, *keys):
    pane.until(lambda _: text in pane.screen())
    time.sleep(1)  # A dialog ignores keys that come as it opens.
    for key in keys:
        pane.terminal.press(pane.seat.pane, [key])
        time.sleep(0.3)


def configure(pane, **settings):
    (pane.root / "home" / ".claude" / "settings.json").write_text(json.dumps(settings))


def family(pane):
    return psutil.Process(int((pane.children[-1].directory / "started").read_text().split()[0])).children(True)


def running(pane, ending):
    found = []
    for process in family(pane):
        with suppress(psutil.Error):
            found += [process] * any(word.endswith(ending) for word in process.cmdline())
    return found


def gone(processes):
    return all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(processes, 3)[1])


def test_a_trust_dialog_blocks_and_then_the_prompt_arrives_once(tmp_path, monkeypatch):
    monkeypatch.setattr(turn_start, "_SLOW_START", 2)
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, "claude", "tmux", trusted=False) as pane:
        pane.begin()
        [dialog] = pane.until(lambda state: state.dialogs).dialogs
        pane.agent.reply(dialog.id, Reply(True))
        pane.restart()
        assert (dialog.kind, pane.agent.look(), pane.agent.vitals().heard) == ("screen", Working((dialog,)), False)
        press_on(pane, "No, exit", "down", "enter")
        assert pane.pause().message == "Done"
        assert [talk.prompts for talk in server.asked] == [["Work"]]


@pytest.mark.parametrize("background", [False, True])
def test_a_subagents_end_does_not_finish_the_turn_and_its_tokens_count(pane, background):
    go = threading.Event()

    def script(talk):
        if talk.first_prompt == "Help":
            return in_order(bash(f"touch {pane.root}/helped"), "Helper finished")(talk)
        if "Helper finished" in json.dumps(talk.request["messages"]):
            return go.wait(90) and "All finished"
        more = {"run_in_background": True} if background else {}
        return in_order(Use("Agent", description="Help", prompt="Help", **more), "Waiting")(talk)

    pane.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "0" if background else "1"
    pane.server.script = script
    pane.begin()
    [dialog] = pane.pause().dialogs
    pane.agent.reply(dialog.id, Reply(True))
    heard_back = lambda: "Helper finished" in json.dumps(pane.server.asked[-1].request["messages"])  # noqa: E731
    assert pane.until(lambda state: heard_back() or not isinstance(state, Working)) == Working()
    time.sleep(0.5)
    assert pane.agent.look() == Working()
    go.set()
    finished = pane.pause()
    assert (finished.message, finished.tokens) == ("All finished", len(pane.server.asked) * TOKENS_PER_REPLY)
    assert (pane.root / "helped").exists() and "Helper finished" not in pane.agent.story()


def test_whoever_answers_first_settles_a_dialog(pane):
    slow = bash(f"touch {pane.root}/began; until [ -e {pane.root}/go ]; do sleep 0.1; done")
    pane.server.script = in_order(question("Walls?", "Doors?"), question("Roof?"), slow, bash("touch /x/y"), "Done")
    pane.begin()
    walls, doors = pane.pause().dialogs
    pane.agent.reply(doors.id, Reply(True, "Green"))
    pane.restart()
    assert pane.agent.look() == Working((walls,))
    pane.agent.reply(walls.id, Reply(True, "Blue"))

    [roof] = pane.pause().dialogs
    press_on(pane, "Roof?", "enter")
    [permission] = pane.until(lambda state: state.dialogs and roof not in state.dialogs).dialogs
    pane.agent.reply(roof.id, Reply(True, "Too late"))
    answers = " ".join(result.text for result in pane.server.asked[-1].results)
    assert dict(re.findall(r'"(\w+)\?"="(\w+)"', answers)) == {"Walls": "Blue", "Doors": "Green", "Roof": "Red"}

    press_on(pane, "Do you want to proceed?", "enter")
    pane.until(lambda state: state == Working() and (pane.root / "began").exists() and not running(pane, "hook.py"))
    pane.agent.reply(permission.id, Reply(False))
    (pane.root / "go").touch()

    pane.pause()
    assert not pane.server.asked[-1].results[-1].failed
    press_on(pane, "touch /x/y", "esc")
    halted = pane.until(lambda state: not isinstance(state, Working))
    assert halted == Halted(pane.agent.vitals().session, 4 * TOKENS_PER_REPLY)


def test_a_reply_settles_what_the_user_always_wants_to_be_asked_and_a_plan(pane):
    configure(pane, permissions={"ask": ["Bash(echo *)"]})
    pane.server.script = in_order(bash("echo asked"), Use("ExitPlanMode"), "Done")
    pane.begin(profile={"permissions": {"mode": "plan"}})
    for tool in ("Bash", "ExitPlanMode"):
        [dialog] = pane.pause().dialogs
        assert dialog.tool == tool
        pane.agent.reply(dialog.id, Reply(True))
    assert pane.pause().message == "Done"
    assert [result.failed for result in pane.server.asked[-1].results] == [False, False]


def test_escape_before_any_answer_halts_the_turn(pane):
    go = threading.Event()
    pane.server.script = lambda talk: go.wait(90) and "Late"
    pane.begin()
    pane.until(lambda _: pane.server.asked)
    pane.vendor.interrupt(pane.terminal, pane.seat.pane)
    assert type(pane.pause()) is Halted
    go.set()


def test_a_turn_stopped_before_any_answer_says_whether_its_session_has_the_prompt(pane):
    go = threading.Event()
    pane.server.script = lambda talk: go.wait(90) and "Done"
    pane.begin("First")
    pane.until(lambda _: pane.server.asked and pane.agent.vitals().session)
    pane.stop()
    go.set()
    cut = pane.pause()
    pane.begin("Go on" if cut.heard else "First", session=cut.session)
    assert pane.pause() == Finished("Done", cut.session, TOKENS_PER_REPLY)
    assert " ".join(pane.server.asked[-1].prompts).count("First") == 1


def test_a_stop_hook_of_the_users_sends_it_back_to_work(pane):
    again = "[ -e ~/once ] || { touch ~/once; sleep 1; echo 'Check again' >&2; exit 2; }"
    configure(pane, hooks={"Stop": [{"hooks": [{"type": "command", "command": again}]}]})
    pane.server.script = lambda talk: "Checked" if "Check again" in str(talk.request["messages"]) else "Too early"
    pane.begin()
    assert pane.pause().message == "Checked"


def test_an_ended_turn_keeps_its_own_story_without_secrets_while_the_session_goes_on(pane):
    pane.env["KEY"] = 'hun"ter2'
    pane.server.script = in_order(bash(f"echo 'hun\"ter2' > {pane.root}/out"), 'It was hun"ter2')
    pane.begin(secrets=frozenset({"KEY"}))
    [dialog] = pane.pause().dialogs
    pane.agent.reply(dialog.id, Reply(True))
    first, earlier = pane.pause(), type(pane.agent)(pane.children[0])
    assert (pane.root / "out").read_text() == 'hun"ter2\n'

    pane.server.script = in_order(Outage(400, "out of credit"))
    pane.begin(session=first.session)
    broke = pane.pause()
    assert broke == Broke(broke.reason, first.session, heard=True) and "out of credit" in broke.reason
    pane.server.script = in_order(usage_limit())
    pane.begin(session=first.session)
    assert pane.pause() == Limited(None, first.session, heard=True)

    assert earlier.look() == first
    assert earlier.story() == [f"→ Bash: echo '***' > {pane.root}/out", "It was ***"]
    assert not any(b"ter2" in path.read_bytes() for path in pane.root.glob("turn0/**/*") if path.is_file())


def test_a_prompt_too_long_for_an_argument_is_read_from_a_file_without_asking(pane):
    pane.server.script = lambda talk: (
        "Done" if talk.results else Use("Read", file_path=talk.prompt.rpartition(": ")[2], offset=20_000, limit=5)
    )
    pane.begin("\n".join(f"line {number}" for number in range(20_000)))
    assert pane.pause().message == "Done"
    assert "line 19999" in pane.server.asked[-1].results[0].text


def test_neither_a_stop_nor_a_kill_leaves_a_command_or_a_hook_behind(pane):
    pane.server.script = in_order(bash(command := "touch began; sleep 300"))
    pane.begin(commands=(command,))
    pane.until(lambda _: (pane.worktree / "began").exists())
    processes = family(pane)
    pane.stop()
    assert gone(processes) and type(pane.pause()) is Broke

    pane.server.script = in_order(bash("touch /x/y"))
    pane.begin()
    pane.pause()
    [hook] = running(pane, "hook.py")
    hook.parent().kill()
    assert pane.until(lambda state: not isinstance(state, Working)).died
    assert gone([hook])


@pytest.mark.parametrize(
    ("turn", "reason"),
    [
        ({"session": "6608e2d4-ad1f-43af-9ce9-e7686ba0572c"}, "no longer has the session"),
        ({"profile": {"permissions": {"mode": "reckless"}}}, "reckless"),
        ({"profile": {"command": ["no-such-claude"]}}, "cannot run no-such-claude"),
    ],
)
def test_a_refusal_to_start_gives_its_reason_and_is_no_death(pane, turn, reason):
    pane.begin(**turn)
    broke = pane.pause()
    assert broke == Broke(broke.reason) and reason in broke.reason
