import time

import pytest

from laneherd.adapters.project.files import RECIPES
from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.scheduling.budget import Budget
from laneherd.engine.projects.registry import register
from laneherd.engine.runs.triggers import catch_up, fire_on_schedule, read_triggers
from laneherd.journal.events import Subject, emit
from support.project import plan_text

pytestmark = pytest.mark.anyio

PROMPT = "{uses: agent.prompt, with: {prompt: Think}}"


def runs(herd):
    with herd.journal.read() as tx:
        return sorted(tx.runs.all(), key=lambda run: run.started)


async def test_a_usage_limit_parks_all_work_on_the_profile_and_spends_no_retry_or_time(herd, project):
    project.script("turn == 1 and sys.exit(75); print(os.environ.get('LANEHERD_RESUMED'))")
    await herd.launch(
        """
        steps: [{id: a, timeout: 1m, uses: agent.prompt, with: {prompt: Think}}]
        outputs: {m: "${{ steps.a.message }}"}
        """
    )
    await herd.launch(f"steps:\n- {PROMPT}")
    await herd.crash()
    await herd.later(590)
    assert ([run.state for run in runs(herd)], len(project.prompts())) == (["parked"] * 2, 1)
    assert not herd.events(wakes=True)
    await herd.later(86400)
    assert ([run.state for run in runs(herd)], len(project.prompts())) == (["completed"] * 2, 3)
    assert runs(herd)[0].outputs == {"m": "1"}


async def test_resume_runs_a_parked_lane_now(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("turn == 1 and sys.exit(75); build()")
    await herd.start()
    assert (herd.lane().state, "usage limit" in herd.lane().reason) == ("parked", True)
    await herd.order("resume", run="plan")
    assert (herd.board.state, herd.events("lane.repair")) == ("done", [])


async def test_a_spent_budget_stops_with_a_request_and_an_approval_grants_as_much_again(herd, project):
    project.script("")
    await herd.launch(
        f"""
        budget: {{turns: 2}}
        steps: [{{for_each: [1, 2, 3, 4, 5], parallel: true, steps: [{PROMPT}]}}]
        finally: [{PROMPT}]
        """
    )
    assert (len(project.prompts()), "budget of 2 turns" in herd.inbox[0].text, len(herd.inbox)) == (2, True, 1)
    await herd.decide(herd.inbox[0])
    assert len(project.prompts()) == 4
    await herd.decide(herd.inbox[0], "reject", "enough")
    assert (herd.job.state, len(project.prompts())) == ("cancelled", 5)


async def test_a_time_budget_holds_back_commands_too(herd, project):
    await herd.launch("steps:\n- {uses: wait, with: {for: 2h}}\n- run: echo late >> log", budget=Budget(time="1h"))
    await herd.later(7201)
    assert (project.log(), "60 minutes" in herd.inbox[0].text) == ([], True)
    await herd.approve_all()
    assert project.log() == ["late"]


async def test_until_stops_a_board_s_new_work_and_lets_what_is_built_merge(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("hold(); build()")
    await herd.start(until=project.prompts, ends=time.time() + 3600)
    project.release()
    await herd.later(3601)
    assert (project.merges(), len(project.prompts()), "--until" in herd.board.reason) == (["Garden: P1 Bed 1"], 1, True)
    await herd.approve_all()
    assert herd.board.state == "done"


async def test_a_board_s_budget_counts_repairs_and_a_rejection_stops_the_board(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("write('try', str(turn)); turn > 2 and build()")
    await herd.start(budget=Budget(turns=2))
    await herd.decide(herd.inbox[0], "reject", "enough")
    assert (herd.board.state, len(project.prompts())) == ("stopped", 2)
    await herd.start()
    assert herd.board.state == "done"


async def set_alarm(herd, project, turn, seconds=900):
    """As `laneherd wake` does during this turn."""
    await herd.run(until=lambda: len(project.prompts()) == turn)
    with herd.journal.read() as tx:
        step, lane = tx.steps.find(is_leaf=True, run=herd.run_id).key, Caller("lane", herd.run_id)
    await herd.post("/wake-ups", lane, step=step, delay="1d", prompt="replaced")
    alarm = await herd.post("/wake-ups", lane, step=step, delay=f"{seconds}s", prompt=f"look {turn}")
    project.release(str(turn))
    await herd.run()
    return alarm


async def test_wake_ups_stop_with_a_reason_after_five_idle_rounds(herd, project):
    project.configure(wake=True)
    project.script("hold(str(turn)); turn == 2 and write('found.txt')")
    await herd.launch(f"steps:\n- {PROMPT}", until=project.prompts)
    with pytest.raises(Refusal, match="five minutes"):
        await set_alarm(herd, project, 1, seconds=299)
    for turn in range(1, 8):
        await set_alarm(herd, project, turn)
        assert herd.job.state == ("waiting" if turn < 7 else "completed")
        herd.ahead += 901
    assert project.prompts()[1:] == [f"look {turn}" for turn in range(1, 7)]
    assert "5 wake-ups in a row changed nothing" in herd.events("wake.stopped")[0].text


async def test_a_wake_up_needs_the_profile_s_leave_and_can_be_cancelled(herd, project):
    project.script("hold(str(turn))")
    await herd.launch(f"steps:\n- {PROMPT}", until=project.prompts)
    with pytest.raises(Refusal, match="does not allow"):
        await set_alarm(herd, project, 1)
    await herd.order("cancel", now=True)
    project.configure(wake=True)
    await herd.launch(f"steps:\n- {PROMPT}", until=lambda: len(project.prompts()) == 2)
    alarm = await set_alarm(herd, project, 2)
    await herd.post(f"/wake-ups/{alarm.id}/cancel")
    await herd.run()
    assert (herd.job.state, len(project.prompts())) == ("completed", 2)


async def announce(herd, kind, text, **fields):
    herd.record = await register(herd.services, herd.project.root, herd.project.env)
    with herd.journal.write() as tx:
        emit(tx, Subject(herd.record.id), kind, text, **fields)
    await herd.run()


async def test_an_event_that_passes_the_filter_starts_one_run_also_while_its_file_is_broken(herd, project):
    text = """
        inputs: {what: {}}
        triggers: [{event: source.*, filter: "event.data.level > `1`", with: {what: "${{ event.text }}"}}]
        steps: [{run: echo $W >> log, env: {W: "${{ inputs.what }}"}}]
        """
    project.pipeline(text, "react")
    for kind, level in [("source.new", 2), ("source.new", 1), ("pr.merged", 3)]:
        await announce(herd, kind, f"{kind} {level}", data={"level": level})
    project.pipeline(text + "oops: 1", "react")
    await announce(herd, "source.changed", "meanwhile", data={"level": 5})
    project.pipeline(text, "react")
    await herd.run()
    assert (project.log(), len(herd.events("trigger.invalid"))) == (["source.new 2", "meanwhile"], 1)


async def test_a_pipeline_that_triggers_itself_is_stopped_at_depth_five(herd, project):
    project.pipeline("triggers: [event: run.report]\nsteps: [{uses: report, with: {text: again}}]", "echo")
    await announce(herd, "run.report", "first")
    assert ([run.depth for run in runs(herd)], len(herd.events("trigger.stopped"))) == ([1, 2, 3, 4, 5], 1)


async def test_missed_times_collapse_into_one_run_and_a_schedule_never_overlaps_itself(herd, project):
    project.pipeline(
        "triggers: [{cron: 0 2 * * *, timezone: Asia/Tokyo}]\nsteps: [{uses: ask.approval, with: {text: Go?}}]", "night"
    )
    record = await register(herd.services, project.root, project.env)
    catch_up(herd.services)
    assert runs(herd) == []
    herd.ahead = 10 * 86400
    catch_up(herd.services)
    for day in range(1, 10):
        fire_on_schedule(herd.services, f"{record.id}/night/cron", time.time() + day * 86400)
    assert (len(runs(herd)), herd.events("trigger.skipped")) == (1, [])
    await herd.later(86400)
    catch_up(herd.services)
    assert (len(runs(herd)), len(herd.events("trigger.skipped"))) == (1, 1)
    await herd.approve_all()
    (project.root / ".laneherd/pipelines/night.yaml").unlink()
    read_triggers(herd.services, record.id)
    herd.ahead += 86400
    catch_up(herd.services)
    assert len(runs(herd)) == 1


async def test_an_edited_schedule_has_missed_nothing_and_like_names_stay_apart(herd, project):
    for name in ("a_b", "a-b"):
        project.pipeline("triggers: [interval: 30d]\nsteps: []", name)
    record = await register(herd.services, project.root, project.env)
    herd.ahead = 86400
    project.pipeline("triggers: [interval: 1h]\nsteps: []", "a_b")
    read_triggers(herd.services, record.id)
    catch_up(herd.services)
    with herd.journal.read() as tx:
        assert (runs(herd), len({trigger.name for trigger in tx.triggers.all()})) == ([], 2)


async def test_the_review_recipe_fans_out_and_sums_up(herd, project):
    project.git("switch", "--create", "pond")
    project.commit({"pond.txt": "no liner\n"})
    project.git("switch", "main")
    project.script(
        """
        finding = {'file': 'pond.txt', 'severity': 'minor', 'text': prompt.split('only: ')[-1].split('.')[0]}
        print(json.dumps({'findings': [finding]}) if '+no liner' in prompt else open('pond.txt').read())
        """
    )
    await herd.launch("review", branch="pond")
    assert [finding["text"] for finding in herd.job.outputs["findings"]] == ["correctness", "security", "tests"]
    assert '"text": "security"' in project.prompts()[-1] and "no liner" in herd.events("run.report")[0].text
    assert (project.worktrees(), project.branches()) == ([], ["main", "pond"])
    await herd.launch("review")
    assert herd.job.outputs == {"summary": "There is nothing to review.", "findings": []}


async def test_the_triage_recipe_reacts_to_a_new_entry_and_wakes_only_for_an_urgent_one(herd, project):
    project.pipeline((RECIPES / "pipelines/triage.yaml").read_text(), "triage")
    project.script(
        "print(json.dumps({'urgency': 'now' if 'fire' in prompt else 'later', 'summary': 's', 'next': 'n'}))"
    )
    for text in ("a typo", "the shed is on fire"):
        await announce(herd, "source.new", text)
    assert [(event.text, event.wakes) for event in herd.events("run.report")] == [
        ("Triage (later): s\nNext: n", False),
        ("Triage (now): s\nNext: n", True),
    ]
