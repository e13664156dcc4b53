"""A provider's trouble parks a turn or gives it to another profile, and costs the work nothing."""

import os
import sys
import textwrap
import time

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.scheduling.budget import Budget
from support.keys import made_up_token
from support.project import AGENT, plan_text

pytestmark = pytest.mark.anyio

OUTAGE, LIMIT, LOGIN = os.EX_UNAVAILABLE, os.EX_TEMPFAIL, os.EX_NOPERM
PROMPT = "steps:\n- {uses: agent.prompt, with: {prompt: Think}}"
IN_HERDR = {"kind": "gemini", "terminal": "herdr", "command": [], "model": None}
AT_THE_DOOR = """
me = talk.model if talk else os.environ['LANEHERD_MODEL']
with (stage / 'turns').open('a') as turns:
    turns.write(me)
if (stage / me).exists():
    print('the provider says no', file=sys.stderr)
    sys.exit(int((stage / me).read_text()))
"""


class Providers:
    """Each profile's model is its name, and its provider refuses it while a test says so."""

    def __init__(self, project):
        self.project = project
        self.script("phase and build()")

    def configure(self, config=None, **profiles):
        agent = {"kind": "command", "command": [sys.executable, "-S", str(AGENT), str(self.project.stage)]}
        all = {name: agent | {"model": name} | profiles.get(name, {}) for name in "abc"}
        self.project.configure(settings={"profiles": all}, **(config or {}))

    def script(self, code):
        self.project.script(AT_THE_DOOR + textwrap.dedent(code))

    def refuse(self, **codes):
        for name, code in codes.items():
            (self.project.stage / name).write_text(str(code))

    def mend(self, name):
        (self.project.stage / name).unlink()

    @property
    def turns(self):
        return (self.project.stage / "turns").read_text()


@pytest.fixture
def providers(project):
    return Providers(project)


def states(herd):
    with herd.journal.read() as tx:
        return [run.state for run in sorted(tx.runs.all(), key=lambda run: run.started)]


async def test_an_outage_is_waited_out_together_at_no_cost_and_asks_only_after_half_an_hour(herd, providers):
    providers.configure()
    providers.refuse(a=OUTAGE)
    await herd.launch(PROMPT.replace("{uses", "{timeout: 1m, uses"), budget=Budget(turns=1))
    await herd.launch(PROMPT)
    assert (providers.turns, "a has an outage, and is tried again at" in str(herd.job.reason)) == ("a", True)
    await herd.restart()
    await herd.later(11)
    assert (states(herd), herd.inbox, herd.events(wakes=True)) == (["parked"] * 2, [], [])
    for _ in range(2):
        await herd.later(900)
    [request] = herd.inbox
    assert "a has an outage" in request.text and "the provider says no" in request.text
    providers.mend("a")
    await herd.later(301)
    assert (states(herd), herd.inbox, len(herd.events("profile.back"))) == (["completed"] * 2, [], 1)


async def test_the_time_in_which_an_agent_meets_an_outage_is_not_part_of_its_timeout(herd, project, providers):
    providers.configure()
    providers.script(f"hold(str(turn)); turn == 1 and sys.exit({OUTAGE})")
    await herd.launch(PROMPT.replace("{uses", "{timeout: 10m, uses"), until=project.prompts)
    herd.ahead += 500
    project.release("1")
    await herd.run()
    await herd.later(11, until=lambda: len(project.prompts()) == 2)
    herd.ahead += 500
    project.release("2")
    await herd.run()
    assert herd.job.state == "completed"


async def test_a_login_asks_once_for_all_work_and_logging_in_is_enough(herd, providers):
    providers.configure()
    providers.refuse(a=LOGIN)
    for _ in range(3):
        await herd.launch(PROMPT)
    await herd.later(31)
    [request] = herd.inbox
    assert "a is not logged in. Log in to" in request.text and f"(request {request.id})" in str(herd.job.reason)
    assert [event.kind for event in herd.events(wakes=True)] == ["request.failure"]
    await herd.order("cancel", run=request.run)
    assert len(herd.inbox) == 1
    providers.mend("a")
    await herd.later(301)
    assert (sorted(states(herd)), herd.inbox) == (["cancelled", "completed", "completed"], [])


async def test_a_fallback_takes_over_with_an_account_keeps_the_repairs_and_gives_new_work_back(
    herd, project, providers
):
    project.commit({"PLAN.md": plan_text(2)})
    providers.configure({"approval": "merge"}, a={"fallback": ["b"], "effort": "vast"})
    providers.script(f"""
        if turn == 1 and phase == '1':
            write('rake.txt'); sh('git add -A; git commit -m "Bring the rake"'); write('half.txt')
            print('Raking now', flush=True); hold(); sys.exit({LIMIT})
        assert ('LANEHERD_EFFORT' in os.environ) == (me == 'a')
        build(); write(f'turn{{turn}}-{{phase}}')
    """)
    await herd.start(until=project.prompts)
    await herd.tell("message", "plan", "Use loam", until=lambda: True)
    project.release()
    await herd.run()
    brief, taken = project.prompts("1")
    assert all(each in taken for each in (brief, "> Raking now", "Bring the rake", "- ?? half.txt", "Use loam"))
    assert "b has the work, since a has met a usage limit" in herd.lane().reason
    await herd.later(700)
    await herd.decide(herd.inbox[0], "reject", "Deeper")
    await herd.approve_all()
    assert (herd.board.state, providers.turns, project.on_main("half.txt")) == ("done", "abba", "made")
    assert "Hand-over" not in project.prompts("1")[2] + project.prompts("2")[0]
    assert [len(herd.events(kind)) for kind in ("agent.fallback", "profile.limited", "lane.repair")] == [1, 1, 1]


async def test_a_lasting_outage_falls_back_along_the_chain_and_a_login_on_the_way_only_wakes(herd, providers):
    providers.configure(a={"fallback": ["b"]}, b={"fallback": ["a", "c"]})
    providers.refuse(a=OUTAGE, b=LOGIN)
    await herd.launch(PROMPT)
    await herd.later(11)
    assert (providers.turns, herd.job.state) == ("aa", "parked")
    await herd.later(21)
    await herd.launch(PROMPT)
    assert (providers.turns, states(herd)) == ("aaabcc", ["completed"] * 2)
    assert ([event.kind for event in herd.events(wakes=True)], herd.inbox) == (["profile.logged_out"], [])


async def test_with_no_profile_left_it_waits_for_the_earliest_and_its_request_goes_when_one_is_back(herd, providers):
    providers.configure(a={"fallback": ["b"]})
    providers.refuse(a=LOGIN, b=LIMIT)
    await herd.launch(PROMPT)
    assert all(each in str(herd.job.reason) for each in ("a is not logged in", "b has met a usage limit"))
    await herd.decide(herd.inbox[0], "answer", "retry")
    assert (providers.turns, len(herd.inbox)) == ("aba", 1)
    providers.mend("b")
    await herd.later(601)
    assert (herd.job.state, herd.inbox, providers.turns[-1]) == ("completed", [], "b")


async def test_a_spawned_agent_and_a_reviewer_fall_back_too(herd, project, providers):
    project.commit({"PLAN.md": plan_text(1)})
    providers.configure({"check": {"reviewers": [{"name": "plan", "profile": "b"}]}}, b={"fallback": ["c"]})
    providers.script("""print('{"findings": []}') if me == 'c' else build()""")
    providers.refuse(b=LIMIT)
    await herd.start()
    name = await herd.spawn("Think", profile="b")
    assert (herd.board.state, providers.turns, herd.agent(name).profile) == ("done", "abcc", "c")
    assert project.prompts()[1] in project.prompts()[2] and project.prompts()[3] == "Think"


async def test_resume_gives_parked_work_to_another_profile(herd, project, providers):
    project.commit({"PLAN.md": plan_text(1)})
    providers.configure({"approval": "merge"})
    providers.refuse(a=LOGIN)
    await herd.start()
    with pytest.raises(Refusal, match='there is no profile "bb"; did you mean "b"'):
        await herd.order("resume", run="plan", profile="bb")
    await herd.order("resume", run="plan", profile="b")
    assert (providers.turns, [request.topic for request in herd.inbox]) == ("ab", ["merge"])
    assert "b has the work, since the owner has said so" in herd.lane().reason


async def test_a_fallback_that_is_unknown_or_would_be_allowed_more_refuses_the_start(herd, project, providers):
    project.commit({"PLAN.md": plan_text(1)})
    for profiles, cause in [
        ({"a": {"fallback": ["codx"]}}, 'no profile "codx"; did you mean "codex"'),
        ({"a": {"escalate": "b"}, "b": IN_HERDR}, "outside the sandbox"),
        ({"a": {"kind": "claude", "tools": ["Read"], "fallback": ["b"]}}, 'command cannot enforce its "tools"'),
    ]:
        providers.configure({"sandbox": {"enabled": True}}, **profiles)
        with pytest.raises(Refusal, match=cause):
            await herd.start()


async def test_a_fallback_that_is_not_installed_or_not_logged_in_stops_no_start(herd, project, providers):
    project.commit({"PLAN.md": plan_text(1)})
    logged_out = {"kind": "claude", "command": ["sh", "-c", """echo '{"loggedIn": false, "authMethod": "none"}'"""]}
    providers.configure(a={"fallback": ["b", "c"]}, b={"command": ["no-such-agent"]}, c=logged_out)
    assert [line for line in (await herd.post("/boards/announce")).runs if "take over" in line] == [
        "warning: b cannot take over, since no-such-agent is not found",
        "warning: c cannot take over, since it is not logged in. Run: claude auth login",
    ]
    await herd.start()
    assert herd.board.state == "done"


async def test_a_refusal_that_only_one_turn_meets_fails_that_turn(herd, providers):
    providers.configure()
    providers.script(f"'Flagged' in prompt and (print('not this', file=sys.stderr), sys.exit({LOGIN}))")
    await herd.launch(PROMPT.replace("Think", "Flagged"))
    flagged = herd.job.id
    for _ in range(3):
        await herd.order("pause", run=flagged)
        herd.ahead += 301
        await herd.launch(PROMPT)
        await herd.order("resume", run=flagged)
    assert (states(herd), herd.inbox) == (["failed", *["completed"] * 3], [])
    assert "not this" in herd.events("run.failed")[0].text


CLAUDE = {"kind": "claude"}
GIVES_UP = "talk._say(type='result', subtype='success', is_error=True, result='No', {}); sys.exit(1)"


async def test_work_that_comes_back_to_a_profile_goes_on_in_its_session(herd, project, providers):
    providers.configure(a=CLAUDE | {"fallback": ["b"]})
    providers.script(f"if turn == 1: {GIVES_UP.format('api_error_status=402')}")
    providers.refuse(b=LIMIT)
    await herd.launch(PROMPT)
    assert "a has run out of credit" in herd.inbox[0].text
    await herd.later(61)
    assert (herd.job.state, herd.inbox, [len(session) for session in project.sessions()]) == ("completed", [], [2])


async def test_parked_work_goes_on_as_soon_as_the_provider_answers_anyone(herd, project, providers):
    providers.configure(a=CLAUDE)
    providers.script(f"if turn == 1: {GIVES_UP.format('api_error_status=401')}\ntalk.answer(2000); hold()")
    await herd.launch(PROMPT)
    assert "claude auth login" in herd.inbox[0].text
    herd.ahead += 31
    await herd.run(lambda: len(project.prompts()) == 2)
    await herd.launch(PROMPT, until=lambda: not herd.inbox)
    project.release()
    await herd.run()
    assert states(herd) == ["completed"] * 2


@pytest.mark.parametrize(("overflows", "state", "sessions"), [(1, "completed", 2), (99, "failed", 4)])
async def test_a_prompt_that_is_too_long_goes_to_a_fresh_session_and_never_loops(
    herd, project, providers, overflows, state, sessions
):
    providers.configure(a=CLAUDE)
    providers.script(f"if 1 < turn <= {1 + overflows}: " + GIVES_UP.format("terminal_reason='prompt_too_long'"))
    await herd.launch(PROMPT + "\n- {uses: agent.prompt, with: {prompt: Dig}}")
    assert (herd.job.state, len(project.sessions())) == (state, sessions)
    assert all(each in project.sessions()[-1][0] for each in ("Think", "has overflowed", "> Done", "# Now\n\nDig"))


async def test_a_fallback_is_not_asked_for_the_note_of_a_full_session(herd, project, providers):
    providers.configure(a=CLAUDE | {"fallback": ["b"]})
    providers.script(f"if turn == 1: talk.answer(190_000)\nif turn == 2: {GIVES_UP.format('api_error_status=429')}")
    await herd.launch(PROMPT + "\n- {uses: agent.prompt, with: {prompt: Dig}}")
    assert (herd.job.state, providers.turns) == ("completed", "aab")
    assert project.prompts()[2].endswith("# Now\n\nDig") and project.prompts()[2].count("# Hand-over") == 1


async def test_new_work_on_a_fallback_is_not_asked_for_the_note_of_the_lanes_full_session(herd, project, providers):
    project.commit({"PLAN.md": plan_text(2)})
    providers.configure({"approval": "merge"}, a=CLAUDE | {"fallback": ["b"]})
    providers.script(f"""
        if prompt == 'Think' and talk: {GIVES_UP.format("api_error_status=429")}
        phase and build(); talk and talk.answer(190_000)
    """)
    await herd.start()
    await herd.launch(PROMPT)
    await herd.approve_all()
    assert (herd.board.state, providers.turns) == ("done", "aabb")


async def test_a_turn_that_was_under_way_at_the_upgrade_is_handed_over_with_its_task(herd, project, providers):
    providers.configure(a=CLAUDE | {"fallback": ["b"]})
    providers.script(f"if turn == 1: talk.answer(2000); hold(); {GIVES_UP.format('api_error_status=429')}")
    await herd.launch(PROMPT, until=project.prompts)
    with herd.journal.write() as tx:
        for memo in tx.memos.all(run=herd.job.id):
            if memo.key.startswith(("holder/", "begun/")) or memo.key.endswith("/start"):
                tx.memos.delete(run=memo.run, key=memo.key)
    await herd.crash()
    project.release()
    await herd.restart()
    await herd.run()
    assert providers.turns == "ab" and all(each in project.prompts()[1] for each in ("# Hand-over", "Think"))


async def test_a_secret_in_a_message_does_not_reach_the_next_vendor(herd, project, providers):
    token = made_up_token()
    providers.configure(a={"fallback": ["b"]})
    providers.script(f"turn == 1 and hold(); turn == 3 and sys.exit({LIMIT})")
    await herd.launch(PROMPT + "\n- {uses: agent.prompt, with: {prompt: Dig}}", until=project.prompts)
    with herd.journal.read() as tx:
        [agent] = tx.agents.all()
    await herd.tell("message", agent.name, f"Use loam, and {token}", until=lambda: True)
    project.release()
    await herd.run()
    assert providers.turns == "aaab" and "Use loam" in project.prompts()[3] and token not in project.prompts()[3]


async def test_a_reserve_lets_begun_work_finish_and_holds_new_work_until_the_reset(herd, project, providers):
    providers.configure(a=CLAUDE | {"reserve": "20%"})
    window = {"status": "allowed", "utilization": 0.85, "resetsAt": time.time() + 7200, "rateLimitType": "five_hour"}
    providers.script(f"talk._say(type='rate_limit_event', rate_limit_info={window})")
    await herd.launch(PROMPT + "\n- {uses: agent.prompt, with: {prompt: Dig}}")
    await herd.launch(PROMPT)
    assert "a is down to its reserve, and takes new work again at" in str(herd.job.reason)
    await herd.launch(PROMPT)
    await herd.order("resume")
    assert (providers.turns, states(herd)) == ("aaa", ["completed", "parked", "completed"])
    await herd.later(7201)
    assert (providers.turns, states(herd)) == ("aaaa", ["completed"] * 3)


async def test_a_night_waits_for_a_reset_that_is_hours_away(herd, project, providers):
    project.commit({"PLAN.md": plan_text(1)})
    providers.configure()
    providers.refuse(a=LIMIT)
    await herd.start(night=True)
    await herd.later(7200)
    await herd.tick()
    providers.mend("a")
    await herd.later(601)
    assert (herd.board.merged, herd.events("lane.failed")) == (1, [])


REPAIRS = {
    "two that fail": ("write('try', str(turn))", "aaab", "2 repairs have failed"),
    "one that changes nothing": ("pass", "aab", "a repair has changed nothing"),
}


@pytest.mark.parametrize("repairs", REPAIRS)
async def test_failed_repairs_go_to_a_stronger_agent_and_new_work_does_not(herd, project, providers, repairs):
    attempt, turns, why = REPAIRS[repairs]
    project.commit({"PLAN.md": plan_text(2)})
    providers.configure(a={"escalate": "b"})
    providers.script(f"build() if me == 'b' or phase == '2' else write('half'); {attempt}")
    await herd.start()
    [event] = herd.events("agent.escalated")
    assert (herd.board.state, providers.turns, why in event.text) == ("done", f"{turns}a", True)
    assert all(each in project.prompts("1")[-1] for each in (project.prompts("1")[0], "Put this right", "- half"))


async def test_work_is_escalated_once_and_not_for_what_its_owner_asks(herd, project, providers):
    project.commit({"PLAN.md": plan_text(1)})
    config = {"approval": "merge", "commands": {"test": "test ! -e weed"}}
    providers.configure(config, a={"escalate": "b"}, b={"escalate": "c"})
    providers.script("build(); write('weed' if turn > 3 else f'turn{turn}')")
    await herd.start()
    for _ in range(3):
        await herd.decide(herd.inbox[0], "reject", "Deeper")
    assert (providers.turns, [request.topic for request in herd.inbox]) == ("aaaaab", ["step"])


async def test_work_whose_stronger_agent_cannot_work_goes_on_with_the_fallback(herd, project, providers):
    project.commit({"PLAN.md": plan_text(1)})
    providers.configure(a={"fallback": ["b"], "escalate": "c"})
    providers.script("build() if turn > 3 else write('half')")
    providers.refuse(a=LOGIN, c=LOGIN)
    await herd.start()
    assert (herd.board.state, providers.turns) == ("done", "abbcb")
