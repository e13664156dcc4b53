"""What the three programs say about their providers, in the shapes that they print or that their schemas give."""

import json
import os
import time

import pytest
from pydantic.alias_generators import to_camel

from laneherd.adapters.agents import agent_for
from laneherd.adapters.agents.claude.pane_state import Spooled
from laneherd.adapters.agents.claude.relay import _gist
from laneherd.adapters.agents.claude.settings import settings
from laneherd.adapters.agents.codex.turn_state import CodexTurn
from laneherd.adapters.agents.opencode.turn_state import OpenCodeTurn
from laneherd.adapters.agents.protocol import Broke, Finished, Limited, Turn, Working
from laneherd.adapters.agents.reports import TurnProgress
from laneherd.adapters.agents.troubles import RETRY_PATIENCE
from laneherd.adapters.process.children import Child, Launch
from laneherd.adapters.process.polling import poll_until
from laneherd.core.agents.profile import Profile
from laneherd.core.agents.provider import UsageWindow

NO_CREDIT = "Your credit balance is too low to access the Anthropic API."
CAPPED = "You have reached your specified workspace API usage limits. You will regain access on 2027-01-01."


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    for name in ("time", "monotonic"):
        monkeypatch.setattr(time, name, lambda: now[0])
    return now


def claude_error(error, status=None, code=None, kind=None, **params):
    facts = {"error": error, "api_error_status": status, "api_error": code, "api_error_type": kind}
    return {name: value for name, value in (facts | {"api_error_params": params}).items() if value}


def answer(text="It failed", **more):
    return {"type": "assistant", "session_id": "s1", "message": {"content": [{"type": "text", "text": text}]}, **more}


def headless(tmp_path, *events):
    child = Child(tmp_path / "turn")
    child.send("events", "".join(json.dumps(event) + "\n" for event in events).encode())
    child.close_input()
    child.start(Launch(["cat"], tmp_path, {"PATH": os.environ["PATH"]}))
    agent = agent_for(Profile(kind="claude"), child)
    assert poll_until(lambda: not isinstance(agent.look(), Working), 60, 0.005)
    return agent


def result(is_error=True, **more):
    return {"type": "result", "subtype": "success", "is_error": is_error, "result": "It failed", **more}


def pane(*events):
    spooled = Spooled()
    for event in ({"hook": "UserPromptSubmit", "time": 10}, *events):
        spooled.take(event)
    return spooled


def cause(state):
    return "limit" if isinstance(state, Limited) else state.trouble


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (claude_error("server_error", 529, kind="overloaded_error"), "outage"),
        (claude_error("server_error", 500, kind="api_error"), "outage"),
        (claude_error("server_error", code="connection_failed", connection_code="ECONNREFUSED"), "outage"),
        (claude_error("unknown", code="unexpected_response", body_kind="event-stream"), "outage"),
        (claude_error("authentication_failed", 401, kind="authentication_error"), "login"),
        (claude_error("authentication_failed", 403, "token_revoked", "permission_error"), "login"),
        (claude_error("authentication_failed", code="no_credential"), "login"),
        (claude_error("billing_error", 400, kind="invalid_request_error"), "credit"),
        (claude_error("unknown", 402, kind="billing_error"), "credit"),
        (claude_error("unknown", 400, kind="invalid_request_error", server_message=CAPPED), "credit"),
        (claude_error("rate_limit", 429, "long_context_credits_required"), "credit"),
        (claude_error("invalid_request", 400, context_full="single_exchange"), "too_long"),
        (claude_error("invalid_request", 400, "prompt_too_long"), "too_long"),
        (claude_error("invalid_request", 413, "request_too_large"), "too_long"),
        (claude_error("rate_limit", 429, kind="rate_limit_error"), "limit"),
        (claude_error("model_not_found", 404, kind="not_found_error"), None),
        (claude_error("invalid_request"), None),
        (claude_error("unknown", 400, server_message=f"messages.0: bad text: {NO_CREDIT} API Error: 529"), None),
    ],
)
def test_claude_code_names_the_same_trouble_headless_and_in_a_pane(error, expected, tmp_path):
    ended = headless(tmp_path, answer(**error), result(api_error_status=error.get("api_error_status"))).look()
    assert (cause(ended), ended.session, ended.heard) == (expected, "s1", True)
    logged = _gist(answer(isApiErrorMessage=True, **{to_camel(name): value for name, value in error.items()}))
    assert cause(pane(logged | {"time": 20}).ending(running=False)) == expected


def test_neither_the_models_words_nor_a_subagents_error_nor_one_that_is_over_is_a_trouble(tmp_path):
    overloaded = claude_error("server_error", 529)
    events = [answer(**overloaded), answer("Prompt is too long"), answer(**overloaded, parent_tool_use_id="t")]
    assert headless(tmp_path, *events, result()).look() == Broke("Claude Code failed: It failed", "s1", heard=True)


def test_a_prompt_that_claude_code_has_not_stored_is_not_heard(tmp_path):
    error = claude_error("invalid_request", code="message_over_context_limit")
    ended = headless(tmp_path, answer(**error), result()).look()
    assert (ended.trouble, ended.heard) == ("too_long", False)


def test_claude_codes_windows_are_the_latest_of_each_kind(tmp_path):
    windows = {"five_hour": {"utilization": 0.3, "resetsAt": 5}, "seven_day": {"utilization": 0.5, "resetsAt": 7}}
    infos = [
        {"status": "allowed", "rateLimitType": "five_hour", "resetsAt": 5, "unifiedWindows": windows},
        {"status": "allowed_warning", "rateLimitType": "five_hour", "resetsAt": 5, "utilization": 0.9},
        {"status": "allowed_warning", "rateLimitType": "overage", "utilization": 0.95},
    ]
    agent = headless(tmp_path, *({"type": "rate_limit_event", "rate_limit_info": i} for i in infos), result(False))
    assert agent.vitals().windows == (UsageWindow(0.9, 5), UsageWindow(0.5, 7))


@pytest.mark.parametrize(("own", "used"), [("", "6"), ("2", "2"), ("500", "6"), ("many", "6")])
def test_claude_code_gets_few_retries_unless_a_person_is_at_it(own, used, tmp_path):
    env = {"HOME": str(tmp_path), "CLAUDE_CODE_MAX_RETRIES": own}
    turn = Turn("Work", Profile(kind="claude"), tmp_path, tmp_path, env)
    assert json.loads(settings(turn))["env"]["CLAUDE_CODE_MAX_RETRIES"] == used
    assert json.loads(settings(turn, attended=True))["env"] == {}


def drawn(time, cost, windows=None):
    return {"metered": time, "cost": {"total_cost_usd": cost}, "windows": windows}


def test_a_pane_waits_a_moment_for_the_status_line_that_has_its_last_answer():
    stop = {"hook": "Stop", "time": 20, "last_assistant_message": "Done", "background": []}
    idle = {"status": "idle", "time": 22, "settled": False}
    events = [drawn(9, 5), stop, {"type": "system", "subtype": "stop_hook_summary", "time": 21}, idle]
    assert pane(*events).ending(running=True) is None
    assert pane(*events, idle | {"settled": True}).ending(running=True) == Finished("Done")
    spooled = pane(*events, drawn(23, 7, {"five_hour": {"used_percentage": 30, "resets_at": 9}}), drawn(24, 7))
    assert (spooled.ending(running=True), spooled.status_line.windows) == (Finished("Done"), (UsageWindow(0.3, 9),))
    assert [spooled.status_line.cost(resumed=resumed) for resumed in (True, False)] == [2, 7]
    assert pane(stop, drawn(23, 7), drawn(24, 8)).status_line.cost(resumed=True) == 0


def codex(*notes):
    turn = CodexTurn("t", "model", TurnProgress(heard=True))
    for method, facts in notes:
        turn.take(method, {"threadId": "t", **facts})
    return turn


def http(status, code="httpConnectionFailed"):
    return {code: {"httpStatusCode": status}}


def limits(limit="codex", **windows):
    used = {name: {"usedPercent": percent, "resetsAt": reset} for name, (percent, reset) in windows.items()}
    return "account/rateLimits/updated", {"rateLimits": {"limitId": limit, "primary": None, **used}}


def failed(code, message):
    return "turn/completed", {"turn": {"status": "failed", "error": {"message": message, "codexErrorInfo": code}}}


def told(ending):
    return "limit" if ending.how == "limited" else ending.trouble


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        ("serverOverloaded", "Selected model is at capacity. Please try a different model.", "outage"),
        ("internalServerError", "We're currently experiencing high demand", "outage"),
        (http(502), "unexpected status 502 Bad Gateway", "outage"),
        (http(None), "Connection failed", "outage"),
        ("other", "stream disconnected before completion: Transport error", "outage"),
        (http(401), "unexpected status 401 Unauthorized", "login"),
        ("unauthorized", "Your access token could not be refreshed", "login"),
        ("other", "Missing environment variable: `OPENAI_API_KEY`.", "login"),
        ("usageLimitExceeded", "Quota exceeded. Check your plan and billing details.", "credit"),
        ("usageLimitExceeded", "To use Codex with your ChatGPT plan, upgrade to Plus", "credit"),
        ("usageLimitExceeded", "Your workspace is out of credits. Add credits to continue.", "credit"),
        ("projectSpendLimitExceeded", "", "credit"),
        (http(402), "unexpected status 402 Payment Required", "credit"),
        ("contextWindowExceeded", "Codex ran out of room in the model's context window.", "too_long"),
        ("usageLimitExceeded", "You've hit your usage limit. Try again later.", "limit"),
        ("rateLimitExceeded", "", "limit"),
        (http(429, "responseTooManyFailedAttempts"), "exceeded retry limit", "limit"),
        ("other", "stream disconnected before completion: Incomplete response returned, reason: content_filter", None),
        ("modelNotFound", "no such model", None),
        ("cyberPolicy", "Quota exceeded.", None),
        (http(404), "unexpected status 404 Not Found: at capacity", None),
        ({"somethingNew": None}, "", None),
        (None, "stream disconnected before completion", None),
    ],
)
def test_codex_names_its_troubles(code, message, expected):
    assert told(codex(failed(code, message)).progress.ending) == expected


def test_codex_keeps_the_windows_that_an_update_leaves_out_and_waits_for_one_that_is_used_up():
    notes = [limits(primary=(30, 5), secondary=(50, 7)), limits(), limits("other", primary=(99, 6))]
    assert codex(*notes).progress.windows == (UsageWindow(0.3, 5), UsageWindow(0.5, 7))
    turn = codex(*notes, limits(primary=(100, 5)), failed("usageLimitExceeded", "Your workspace is out of credits."))
    assert (turn.progress.ending.how, turn.progress.ending.reset) == ("limited", 5)


def test_codex_is_given_up_on_when_it_retries_for_long_without_an_answer_between(clock):
    error = {"message": "Reconnecting...", "codexErrorInfo": http(None, "responseStreamDisconnected")}
    turn, retry = codex(), {"threadId": "t", "willRetry": True, "error": error}
    turn.take("error", retry)
    turn.take("item/completed", {"threadId": "t", "item": {"id": "i", "type": "reasoning"}})
    for _ in range(2):
        assert turn.given_up is None
        clock[0] += RETRY_PATIENCE
        turn.take("error", retry)
    turn.take("turn/completed", {"threadId": "t", "turn": {"status": "interrupted"}})
    assert (turn.progress.ending.trouble, turn.given_up) == ("outage", None)


class OpenCode:
    def __init__(self):
        self.progress = TurnProgress()
        self.turn = OpenCodeTurn("s", {}, self.progress)
        self.status(type="busy")

    def status(self, **status):
        self.turn.take("session.status", {"sessionID": "s", "status": status})

    def retry(self, attempt, message, pause=2):
        self.status(type="retry", attempt=attempt, message=message, next=(time.time() + pause) * 1000)

    def fail(self, name, **data):
        self.turn.take("session.error", {"sessionID": "s", "error": {"name": name, "data": data}})

    def end(self):
        self.status(type="idle")
        return told(self.progress.ending)


def api_error(status, message="It failed", retryable=False, **error):
    body = json.dumps({"type": "error", "error": {"message": message, **error}})
    return {
        "name": "APIError",
        "message": message,
        "statusCode": status,
        "isRetryable": retryable,
        "responseBody": body,
    }


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (api_error(529, retryable=True, type="overloaded_error"), "outage"),
        (api_error(502) | {"responseBody": "<html>"}, "outage"),
        ({"name": "APIError", "message": "Connection reset by server", "isRetryable": True}, "outage"),
        ({"name": "UnknownError", "message": '{"type":"overloaded_error","message":"Overloaded"}'}, "outage"),
        (api_error(401, type="authentication_error"), "login"),
        ({"name": "ProviderAuthError", "message": "Anthropic API key is missing."}, "login"),
        ({"name": "UnknownError", "message": "Error: Token refresh failed: 401"}, "login"),
        (api_error(400, NO_CREDIT, type="invalid_request_error"), "credit"),
        (api_error(429, retryable=True, code="insufficient_quota"), "credit"),
        (api_error(429, details={"error_code": "enforced_spend_limit_reached"}), "credit"),
        (api_error(402), "credit"),
        ({"name": "ContextOverflowError", "message": "prompt is too long"}, "too_long"),
        (api_error(429, retryable=True, type="rate_limit_error"), "limit"),
        (api_error(404, type="not_found_error", details=3), None),
        (api_error(400, f"bad text: {NO_CREDIT} Overloaded", code={"odd": 1}), None),
        ({"name": "UnknownError", "message": "[1]"}, None),
    ],
)
def test_opencode_names_its_troubles(error, expected):
    (program := OpenCode()).fail(**error)
    assert program.end() == expected


@pytest.mark.parametrize(("said", "expected"), [("Provider is overloaded", "outage"), ("Too Many Requests", "limit")])
def test_opencode_is_given_up_on_when_one_request_is_retried_for_long(said, expected, clock):
    program = OpenCode()
    for attempt in (1, 1, 2):
        assert program.turn.given_up is None
        clock[0] += RETRY_PATIENCE
        program.retry(attempt, said)
    program.fail("MessageAbortedError")
    assert program.end() == expected


def test_opencode_is_given_up_on_when_compacting_does_not_help():
    program = OpenCode()
    for _ in range(3):
        assert program.turn.given_up is None
        program.fail("ContextOverflowError", message="prompt is too long")
    assert program.turn.given_up.trouble == "too_long"
