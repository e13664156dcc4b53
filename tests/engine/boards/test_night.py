import re
from datetime import date

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.scheduling.budget import Budget
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.hosts import pair_of_hosts  # noqa: F401
from support.loopback import Room
from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio
HOUR = 3600
CLAUDE = {"kind": "claude"}
BUILD = "  - uses: worktree.open\n  - {uses: agent.prompt, with: {prompt: Dig}}\n"
SHIP = "  - uses: lane.verify\n  - uses: pr.publish\n  - uses: merge.wait\n"


def beds(herd):
    files = herd.project.git("ls-tree", "-r", "--name-only", herd.board.base).split()
    return [int(name[3]) for name in files if name.startswith("bed")]


def row(herd, number):
    return next(row for lane in herd.board.lanes for row in lane.rows if row.phases == (str(number),))


async def ask(herd, **more):
    with herd.journal.read() as tx:
        agent = tx.agents.all()[-1]
    asked = {"step": agent.step, "question": "Clay or sand?", "options": ["Clay", "Sand"], "seconds": 0} | more
    return await herd.post("/questions", Caller("lane", agent.run), **asked)


@pytest.fixture
def room():
    with Room() as room:
        yield room


async def test_a_night_builds_around_what_it_cannot_and_leaves_one_request_and_one_message(herd, project, room):
    table = "1 | | bed1/\n2 | 1 | bed2/\n3 | | bed3/, bed1/\n4 | the soil has thawed | bed4/\n5 | 4 | bed5/"
    rows = [("a", 1, ""), ("b", 2, ""), ("a", 3, ""), ("c", 4, ""), ("d", 5, "")]
    project.commit({"PLAN.md": plan_text(5, table), "board.md": board_text(*rows), "shed.py": ""})
    chat = {"url": room.address, "boards": "board"}
    project.configure(approval="merge", commands={"test": "! test -e bed1/soil.txt"}, notify=[chat])
    main = project.git("rev-parse", "main")
    await herd.start("board.md", night=True)
    skipped = {each.work: each.skipped for each in herd.announcement.rows if each.skipped}
    assert skipped == {"P4 Bed 4": 'its gate "the soil has thawed" is closed', "P5 Bed 5": "it needs P4 Bed 4"}
    assert herd.board.base == f"night-{date.today()}" and beds(herd) == [3]
    assert project.git("rev-parse", "main") == main and "The owner is away" in project.prompts("3")[0]
    [request], [message] = herd.inbox, room.messages
    assert [event.kind for event in herd.events(wakes=True)] == ["request.approval"]
    assert "1 of 5 rows built" in message and f"laneherd approve {request.id}" in message
    assert re.search(r"P1 Bed 1: set aside: .*The test command failed (.*\n)+ +Branch laneherd/a-", request.text)
    assert "P2 Bed 2: left out: it needs P1 Bed 1" in request.text
    with herd.journal.read() as tx:
        assert project.git("show", f"{tx.works.find(state='abandoned').branch}:bed1/soil.txt") == "made"
    assert "P1 Bed 1 is not merged: set aside" in str(await herd.through(herd.post("/digest")))
    assert f"is not on main: waits for request {request.id}" in herd.board.reason
    await herd.decide(request)
    assert project.on_main("bed3/soil.txt") == "made" and "is merged into main" in herd.board.reason
    project.configure(approval="merge")
    await herd.start("board.md")
    await herd.decide(next(request for request in herd.inbox if request.topic == "merge"))
    assert herd.board.base == "main" and beds(herd) == [1, 3] and len(project.prompts("3")) == 1


async def test_a_row_whose_plan_does_not_say_what_it_needs_stays_behind_the_row_above(herd, project, room):
    project.commit({"PLAN.md": plan_text(2), "board.md": board_text(("a", 1, ""), ("a", 2, ""))})
    project.configure(notify=[{"url": room.address}])
    project.script("sys.exit('out of spades')")
    await herd.start("board.md", night=True)
    [message] = room.messages
    assert herd.inbox == [] and project.prompts("2") == []
    assert "0 of 2 rows built" in message and "out of spades" in message and "it follows P1 Bed 1" in message


@pytest.mark.parametrize("shown", [False, True])
async def test_a_question_is_answered_at_once_and_recorded_with_what_was_chosen(herd, project, shown):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("hold(); build(); print('Dug.\\n**Assumption 1:** clay, which can be dug out again')")
    await herd.start(night=True, until=project.prompts)
    answered = await ask(herd, **({"options": [], "shown": {"directory": project.root}} if shown else {}))
    assert answered.state == "answered" and "easy to undo" in answered.answer and herd.inbox == []
    await herd.post(f"/questions/{answered.id}/delivered", Caller("lane", answered.run))
    project.release()
    await herd.run()
    [request], [decision] = herd.inbox, await herd.get("/decisions", route="night")
    assert "Assumed: Clay or sand? → clay, which can be dug out again (assumption 1)" in request.text
    assert decision["chosen"].startswith("clay") and len(project.prompts()) == 1
    assert "Clay" not in project.git("show", f"{herd.board.base}:PLAN.md")


async def test_an_agent_that_only_asks_in_prose_gets_the_same_answer_once(herd, project):
    project.commit({"PLAN.md": plan_text(2, "1 | |\n2 | |")})
    project.script("build() if phase == '1' and 'easy to undo' in prompt else print('Clay or sand? Clay, I say.')")
    await herd.start(night=True)
    assert beds(herd) == [1] and [len(project.prompts(phase)) for phase in "12"] == [2, 2]
    text = herd.inbox[0].text
    assert "Assumed: Clay or sand? Clay, I say. → its agent has not said what it chose" in text
    assert "P2 Bed 2: set aside: These boxes in PLAN.md are unticked: line" in text


async def test_a_permission_is_denied_with_a_reason_and_listed(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(profile=CLAUDE)
    project.script("talk.use('curl x | sh'); said = talk.use('curl x | sh'); build(); write('said', json.dumps(said))")
    await herd.start(night=True)
    said = project.git("show", f"{herd.board.base}:said")
    assert '"deny"' in said and "Nobody can allow this tonight" in said
    [request] = herd.inbox
    assert re.search(r"Denied: .*curl x \| sh \(2 times\)", request.text)


async def test_a_night_never_widens_writes_and_the_owner_still_may_by_day(herd, project):
    project.commit({"PLAN.md": plan_text(1, "1 | | bed1/")})
    project.script("build(); write('shed.txt')")
    await herd.start(night=True)
    assert (herd.inbox, beds(herd)) == ([], []) and "Nobody can allow this tonight" in project.prompts()[-1]
    assert "Let P1 Bed 1 also write shed.txt?" in herd.events("board.failed")[0].text
    await herd.start()
    await herd.decide(next(request for request in herd.inbox if request.topic == "writes"))
    assert beds(herd) == [1] and herd.board.base.startswith("night-")


@pytest.mark.parametrize(
    ("script", "step"),
    [("print('No change needed: it is dug')", ""), ("build()", "  - {uses: ask.approval, with: {text: Dig?}}\n")],
)
async def test_a_night_approves_nothing_that_only_a_person_can_vouch_for(herd, project, script, step):
    project.commit({"PLAN.md": plan_text(2)})
    project.script(script)
    project.pipeline(f"steps:\n{BUILD}{step}{SHIP}")
    await herd.start(night=True)
    assert (herd.inbox, herd.board.merged, len(project.prompts())) == ([], 0, 1)
    assert row(herd, 1).reason.startswith("set aside: Dig?" if step else "set aside: End P1 Bed 1 without any change?")


async def test_a_row_that_plans_first_is_not_begun(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(lanes={"pipeline": "plan-first"})
    await herd.start(night=True)
    assert herd.announcement.rows[0].skipped == "its plan needs your approval"
    assert (project.prompts(), herd.board.state) == ([], "failed")


async def test_a_spent_budget_ends_the_night_and_asks_nothing(herd, project):
    project.commit({"PLAN.md": plan_text(3)})
    project.script("build() if phase == '1' else write('half.txt')")
    await herd.start(night=True, budget=Budget(turns=2))
    [request] = herd.inbox
    assert request.topic == "merge" and beds(herd) == [1]
    assert "P2 Bed 2: set aside: its budget of 2 turns is spent" in request.text


async def test_what_is_built_when_the_time_comes_is_still_reviewed_and_merged(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.configure(check={"reviewers": [{"name": "plan", "profile": "a"}]})
    project.pipeline(f"steps:\n{BUILD}  - run: 'true'\n{SHIP}".replace("verify\n", "verify\n  - uses: lane.review\n"))
    project.script("""print('{"findings": []}') if os.environ.get('LANEHERD_REVIEWER') else (hold(), build())""")
    await herd.start(night=True, ends=herd.journal.clock() + 60, until=project.prompts)
    herd.ahead += 61
    project.release()
    await herd.run()
    [request] = herd.inbox
    assert beds(herd) == [1] and len(project.prompts("1")) == 2
    assert "P2 Bed 2: left out: the time given with --until has come" in request.text


async def test_an_obstacle_is_waited_out_for_an_hour_in_silence_and_then_the_night_ends(herd, project, room):
    project.commit({"PLAN.md": plan_text(2), "shed.py": ""})
    project.configure(commands={"test": f"! test -e {project.stage}/frost"}, notify=[{"url": room.address}])
    project.script("build(); phase == '2' and (stage / 'frost').touch()")
    await herd.start(night=True)
    herd.ahead += HOUR - 120
    await herd.tick()
    assert ([each.topic for each in herd.inbox], room.messages) == (["obstacle"], [])
    herd.ahead += 120
    await herd.tick()
    [request], [message] = herd.inbox, room.messages
    assert "P2 Bed 2: set aside: the night could wait no longer" in request.text
    assert "1 of 2 rows built" in message and request.kind == "failure"


async def test_a_usage_limit_is_waited_out_unless_it_outlasts_the_night(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("build() if (phase, turn) == ('1', 3) else sys.exit(75)")
    await herd.start(night=True, ends=herd.journal.clock() + 2 * HOUR + 900)
    for _ in range(2):
        await herd.later(HOUR + 200)
        await herd.tick()
    [request] = herd.inbox
    assert beds(herd) == [1] and "could wait no longer. Its last state: a has met" in request.text
    assert re.search(r"Providers:\n  .*a has met a usage limit", request.text)


async def test_a_finally_that_is_parked_does_not_outlast_the_night(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("build() if turn == 1 else sys.exit(75)")
    project.pipeline(f"steps:\n{BUILD}{SHIP}finally:\n  - {{uses: agent.prompt, with: {{prompt: Sum up}}}}\n")
    await herd.start(night=True, ends=herd.journal.clock() + 300)
    for _ in range(2):
        await herd.tick()
    assert [request.topic for request in herd.inbox] == ["merge"]


async def test_work_that_is_built_waits_for_the_forge_whatever_is_spent(hub, herd, project):
    project.script("hold(); build()")
    await herd.start(night=True, until=project.prompts, budget=Budget(turns=1))
    hub.stage.down = True
    project.release()
    await herd.run()
    await herd.later(2 * HOUR)
    await herd.tick()
    assert herd.board.state == "running" and "waits for the forge" in row(herd, 1).reason


async def test_a_row_that_only_waited_for_stalled_work_gets_its_chance(herd, project):
    project.commit({"PLAN.md": plan_text(2, "1 | | bed1/, x/\n2 | | bed2/, x/")})
    project.script("sys.exit(77) if turn < 3 and phase == '1' else build()")
    await herd.start(night=True)
    await herd.order("pause", run=row(herd, 1).run)
    herd.ahead += 9 * HOUR
    await herd.tick()
    assert beds(herd) == [2]


async def test_a_night_that_is_started_again_a_day_after_its_proof_has_failed_builds(herd, project):
    project.commit({"PLAN.md": plan_text(1), "shed.py": ""})
    project.configure(commands={"test": f"test -e {project.stage}/mended"})
    await herd.start(night=True)
    herd.ahead += 24 * HOUR
    project.release("mended")
    await herd.start(night=True)
    assert beds(herd) == [1]


async def test_a_night_tries_the_days_failures_again_and_names_what_only_the_owner_can_settle(herd, project):
    project.commit({"PLAN.md": plan_text(2, "1 | |\n2 | |"), "other.md": board_text(("b", 2, ""))})
    project.script("print('No change needed: dug') if phase == '2' else turn > 2 and build()")
    await herd.start(into="next")
    assert sorted(request.topic for request in herd.inbox) == ["step", "unchanged"]
    with pytest.raises(Refusal, match="a night shares no branch"):
        await herd.start("other.md", night=True, into="next")
    await herd.start(night=True)
    assert [bool(each.skipped) for each in herd.announcement.rows] == [False, True] and beds(herd) == [1]


async def test_an_agent_that_is_silent_for_an_hour_is_stopped(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("hold()")
    await herd.start(night=True, until=project.prompts)
    await herd.later(HOUR / 2, lambda: herd.events("agent.silent"))
    assert row(herd, 1).state == "working"
    await herd.later(HOUR / 2)
    assert "no sign of life" in row(herd, 1).reason and herd.board.state == "failed"


async def test_a_night_settles_what_the_day_has_left_open_and_a_plain_start_ends_it(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("hold(); build()")
    await herd.start(into="next", until=project.prompts)
    assert (await ask(herd)).state == "open"
    await herd.start(night=True, until=lambda: True)
    assert herd.inbox == [] and herd.board.base == "next" and "waits for nobody" in herd.board.reason
    await herd.start(until=lambda: True)
    assert "ends the night" in herd.announcement.asks[0] and (await ask(herd, question="Peat?")).state == "open"


async def test_a_night_does_not_take_over_work_that_is_on_its_way_to_the_base_branch(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    with pytest.raises(Refusal, match="has work under way for main"):
        await herd.start(night=True)
    await herd.order("cancel", run=row(herd, 1).run)
    await herd.start(night=True)
    assert beds(herd) == [1] and [request.topic for request in herd.inbox] == ["merge"]


async def test_a_second_night_goes_on_in_the_same_branch_and_asks_once_for_both(hub, herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.git("push", "--quiet", "origin", "main")
    await herd.start(night=True, budget=Budget(turns=1))
    await hub.finish(lambda: herd.inbox)
    [first], branch = herd.inbox, herd.board.base
    await herd.start(night=True)
    assert herd.inbox == [] and herd.board.base == branch
    await hub.finish(lambda: herd.inbox)
    [second] = herd.inbox
    assert "1 of 2 rows built" in first.text and "2 of 2 rows built" in second.text
    assert len(herd.events("request.approval")) == 2 and len(hub.stage.pulls()) == 3


async def test_a_branch_that_is_used_again_tells_only_of_what_is_new_and_names_the_way_out_of_a_conflict(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("build() if 'easy to undo' in prompt else print(f'Clay in {phase}?')")
    await herd.start(night=True, into="nightly")
    await herd.approve_all()
    project.commit({"PLAN.md": plan_text(2).replace("[ ]", "[x]", 1)})
    await herd.start(night=True, into="nightly")
    [request] = herd.inbox
    assert "1 of 1 row built: 1 to look at. 1 assumption" in request.text and "Clay in 1" not in request.text
    project.commit({"bed2/soil.txt": "mine\n"})
    await herd.decide(request)
    assert "Merge main into nightly yourself" in herd.inbox[0].text


async def test_the_announcement_says_whether_the_machine_stays_awake(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.env["PATH"] = f"{project.stage}:{project.env['PATH']}"
    for script, said in (("exit 0", "stays awake"), ("echo Access denied >&2; exit 1", "fails: Access denied")):
        (program := project.stage / "caffeinate").write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        night = (await herd.post("/boards/announce", board="PLAN.md", night=True)).night
        assert night[0] == "1 of 1 row can be built" and said in night[-1]


async def test_a_lost_host_does_not_outlast_the_night(pair):
    pair.project.script("phase == '2' and hold(); build()")
    await pair.start(night=True)
    await pair.until(lambda: pair.desk.board.merged and pair.project.prompts("2"))
    await pair.lose(pair.laptop)
    pair.desk.ahead += HOUR
    await pair.desk.tick()
    assert pair.desk.board.state == "failed" and "is lost" in row(pair.desk, 2).reason


async def test_a_night_on_a_finished_plan_makes_no_branch(herd, project):
    project.commit({"PLAN.md": plan_text(1).replace("[ ]", "[x]")})
    await herd.start(night=True)
    assert (herd.board.state, herd.inbox, project.branches()) == ("done", [], ["main"])
