import json
import os
import sys
import time
from unittest.mock import patch

import pytest

from laneherd.adapters.agents import agent_for, missing_program
from laneherd.adapters.agents.claude.settings import command_rules
from laneherd.adapters.agents.protocol import Broke, Finished, Limited, Reply, Turn, Vanished, Working
from laneherd.adapters.process.children import Child
from laneherd.core.agents.profile import Profile
from laneherd.core.errors import Refusal

PRELUDE = {
    "command": """
import os, sys
prompt = sys.stdin.read()
finish = print
""",
    # tests/real holds the real program to the same dialogue.
    "claude": """
import json, os, sys
def say(**event): print(json.dumps(event), flush=True)
def hear(): return json.loads(sys.stdin.readline())
def state(name): say(type="system", subtype="session_state_changed", state=name)
def ask(id, tool, **input):
    say(type="control_request", request_id=id, request=dict(subtype="can_use_tool", tool_name=tool, input=input))
def result(text, is_error=False): say(type="result", subtype="success", is_error=is_error, result=text)
def finish(text):
    result(text)
    state("idle")
    assert sys.stdin.read() == ""
print("Now using node v22")
def limit(status, **more): say(type="rate_limit_event", rate_limit_info=dict(status=status, resetsAt=1900, **more))
while (first := hear())["type"] != "user": pass
prompt = first["message"]["content"]
state("running")
say(type="system", subtype="init", session_id="s1")
""",
}

every_kind = pytest.mark.parametrize("kind", PRELUDE)


@pytest.fixture
def begin(tmp_path):
    """Starts a turn, and returns a maker of agents that know only its directory."""

    def begin(kind, code, prompt="Work", env=None, profile=None, **more):
        (tmp_path / "agent.py").write_text(PRELUDE[kind] + code)
        profile = Profile(kind=kind, command=(sys.executable, "agent.py"), **profile or {})
        turn = Turn(prompt, profile, tmp_path, tmp_path, {"PATH": os.environ["PATH"], **(env or {})}, **more)
        agent_for(profile, Child(tmp_path / "turn")).begin(turn)
        return lambda: agent_for(profile, Child(tmp_path / "turn"))

    return begin


def until(agent, wanted):
    give_up = time.monotonic() + 60
    while not wanted(state := agent.look()):
        assert time.monotonic() < give_up, state
        time.sleep(0.01)
    return state


def pause(agent):
    return until(agent, lambda state: state != Working())


def end(agent):
    return until(agent, lambda state: not isinstance(state, Working))


@every_kind
def test_a_turn_begun_twice_gets_its_prompt_once(begin, kind, tmp_path):
    code = "open('prompts', 'a').write(prompt); finish('Two\\nlines')"
    begin(kind, code, "First")
    agent = begin(kind, code, "Second")
    assert end(agent()) == end(agent()) == Finished("Two\nlines")
    assert (tmp_path / "prompts").read_text() == "First"


@every_kind
def test_a_megabyte_of_prompt_arrives_whole(begin, kind):
    assert end(begin(kind, "finish(str(len(prompt)))", "x" * 2**20)()).message == str(2**20)


@every_kind
def test_a_crash_gives_the_code_and_the_end_of_stderr(begin, kind):
    broke = end(begin(kind, "sys.stderr.write('noise ' * 9999 + 'the cause'); sys.exit(4)")())
    assert broke == Broke(broke.reason, died=kind == "claude")
    assert "code 4" in broke.reason
    assert broke.reason.endswith("the cause")
    assert len(broke.reason) < 3000


@every_kind
def test_a_turn_without_exit_status_has_vanished(begin, kind):
    assert end(begin(kind, "os.kill(os.getppid(), 9)")()) == Vanished()


@every_kind
def test_secrets_are_masked_in_the_message(begin, kind):
    agent = begin(kind, "finish(os.environ['KEY'])", env={"KEY": 'hun"ter2'}, secrets=frozenset({"KEY"}))
    assert end(agent()).message == "***"


def test_a_command_sees_model_and_effort_only_when_set(begin):
    agent = begin(
        "command", "print(os.getenv('LANEHERD_MODEL'), os.getenv('LANEHERD_EFFORT'))", profile={"model": "large"}
    )
    assert end(agent()).message == "large None"


def test_claudes_error_result_is_no_success_even_with_exit_0(begin):
    agent = begin("claude", "say(type='assistant', session_id='s1'); result('No credit', True)")
    assert end(agent()) == Broke("Claude Code failed: No credit", "s1", heard=True)


def test_a_command_signals_a_limit_with_exit_75(begin):
    assert end(begin("command", "sys.exit(75)")()) == Limited(None, None, 0, heard=False)


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        ("limit('rejected'); finish('Out of usage')", Limited(1900)),
        ("say(type='assistant', session_id='s1'); limit('rejected'); sys.exit(1)", Limited(1900, "s1", heard=True)),
        ("limit('allowed'); say(type='result', subtype='', is_error=True, api_error_status=429)", Limited(None)),
        ("limit('allowed_warning'); finish('Done')", Finished("Done")),
        ("limit('rejected', isUsingOverage=True); finish('Done')", Finished("Done")),
        ("limit('rejected'); limit('allowed'); finish('Done')", Finished("Done")),
    ],
)
def test_claude_is_limited_only_by_a_refusal_that_stands(begin, code, outcome):
    assert end(begin("claude", code)()) == outcome


def test_a_claude_that_does_not_tell_its_earlier_usage_is_not_charged_for_it(begin):
    code = """
for block in range(2):
    say(type="assistant", message=dict(id="m1", usage=dict(input_tokens=7, cache_read_input_tokens=500)))
say(type="result", subtype="success", is_error=False, modelUsage={"large": {"inputTokens": 9007}})
"""
    assert end(begin("claude", code, session="earlier")()).tokens == 7


def test_claude_leaving_without_a_result_is_no_success(begin):
    assert isinstance(end(begin("claude", "")()), Broke)


def test_a_crash_does_not_lose_the_session_that_was_being_continued(begin):
    broke = end(begin("claude", "sys.exit(1)", session="earlier")())
    assert (broke.session, broke.heard) == ("earlier", False)


def test_a_crash_before_a_fork_is_made_does_not_offer_the_original(begin):
    assert end(begin("claude", "sys.exit(1)", session="earlier", fork=True)()).session is None


def test_claudes_keep_alives_are_no_sign_of_life(begin):
    code = """
ask("r1", "Bash", command="ls"); hear()
say(type="keep_alive"); say(type="tool_progress"); say(type="control_response"); print("[1]")
ask("r2", "Bash", command="ls"); hear()
finish("Done")
"""
    agent, pulses = begin("claude", code)(), []
    for request in ("r1", "r2"):
        pause(agent)
        pulses.append(agent.vitals().pulse)
        agent.reply(request, Reply(True))
    end(agent)
    assert pulses[1] == pulses[0] + 1


def test_a_result_that_came_while_no_engine_looked_outlives_a_reboot(begin, tmp_path):
    code = """
result("Done"); state("idle")
while "idle" not in open("turn/stdout.0").read(): pass
os.kill(os.getppid(), 9)
"""
    assert end(begin("claude", code)()) == Finished("Done")


def test_replies_survive_a_restart_and_the_first_one_stands(begin):
    code = """
result("Too early")
ask("r1", "AskUserQuestion", questions=[{"question": "A?", "options": [{"label": "x"}]}, {"question": "B?"}])
finish(json.dumps(hear()["response"]["response"]["updatedInput"]["answers"]))
"""
    agent = begin("claude", code)
    first, second = pause(agent()).dialogs
    agent().reply(first.id, Reply(True, "x"))
    agent().reply(first.id, Reply(False))
    assert agent().look() == Working((second,))
    agent().reply(second.id, Reply(True, "y"))
    assert json.loads(end(agent()).message) == {"A?": "x", "B?": "y"}


def test_a_permission_shows_the_whole_command_and_a_cancelled_one_is_closed(begin):
    code = """
ask("r1", "Write", file_path="/etc/motd", content="")
say(type="control_cancel_request", request_id="r1")
ask("r2", "Bash", command="echo " + "x" * 9999 + "; rm a", dangerouslyDisableSandbox=True)
finish(hear()["response"]["response"]["behavior"])
"""
    agent = begin("claude", code)()
    (dialog,) = until(agent, lambda state: any(dialog.id == "r2" for dialog in state.dialogs)).dialogs
    assert dialog.text == f"Bash: echo {'x' * 9999}; rm a\ndangerouslyDisableSandbox: true"
    agent.reply("r1", Reply(True))
    agent.reply("r2", Reply(False))
    assert end(agent).message == "deny"


def test_a_request_of_an_unknown_kind_is_declined_rather_than_left_hanging(begin):
    code = """
say(type="control_request", request_id="r", request={"subtype": "elicitation"})
finish(hear()["response"]["subtype"])
"""
    assert end(begin("claude", code)()).message == "error"


def test_reading_a_turn_for_a_view_answers_nothing(begin, tmp_path):
    code = """
say(type="control_request", request_id="r", request={"subtype": "elicitation"})
say(type="assistant", message={"content": [{"type": "text", "text": "I have asked"}]})
finish(hear()["response"]["subtype"])
"""
    agent, give_up = begin("claude", code), time.monotonic() + 60
    with patch.object(Child, "send", side_effect=AssertionError):
        while (viewed := agent()).read() or viewed.story() != ["I have asked"]:
            assert time.monotonic() < give_up
            time.sleep(0.01)
    assert end(agent()).message == "error"


def test_a_short_secret_does_not_wreck_claudes_protocol(begin):
    agent = begin("claude", "finish('Done')", env={"FLAG": "false"}, secrets=frozenset({"FLAG"}))
    assert end(agent()).message == "Done"


def test_broken_local_settings_are_refused_without_quoting_them(begin, tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude" / "settings.local.json").write_text('{"env": {"KEY": "swordfish",}}')
    with pytest.raises(Refusal, match=r"settings\.local\.json") as refusal:
        begin("claude", "")
    assert "swordfish" not in str(refusal.value)


@pytest.mark.parametrize(
    ("command", "open_ended"),
    [
        ("make test", ["Bash(make test *)"]),
        ("rm -rf build && make", ["Bash(make *)"]),
        ("echo 'a && sh'", ["Bash(echo 'a && sh' *)"]),
        ("cat script | sh", []),
        ("make # lint; sh", []),
        ("echo $(a; sh )", []),
        ("make;", []),
        ("", []),
    ],
)
def test_only_the_end_of_a_project_command_takes_further_arguments(command, open_ended):
    assert [rule for rule in command_rules(command) if rule.endswith(" *)")] == open_ended


@pytest.mark.parametrize(
    ("profile", "missing"),
    [
        ({"kind": "claude"}, "claude"),
        ({"kind": "claude", "command": ["tool"]}, None),
        ({"kind": "command", "command": ["./bin/tool"]}, None),
        ({"kind": "command", "command": ["./tool"]}, "./tool"),
        ({"kind": "command", "command": ["sh"]}, "sh"),
        ({"kind": "command", "command": [sys.executable, "agent.py"]}, None),
    ],
)
def test_a_program_is_looked_for_as_the_lane_would(tmp_path, profile, missing):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "tool").touch(0o755)
    assert missing_program(Profile(**profile), {"PATH": str(tmp_path / "bin")}, tmp_path) == missing
