import pytest

from laneherd.core.errors import Refusal
from support.project import plan_text

pytestmark = pytest.mark.anyio

PLAN = """
    steps:
      - run: echo first >> log
      - {id: think, uses: agent.prompt, with: {prompt: Think}}
      - {id: last, run: echo last >> log}
    finally:
      - run: echo closed >> log
    """


@pytest.fixture
async def thinking(herd, project):
    project.script("hold(); open('log', 'a').write('turn ended\\n')")
    await herd.launch(PLAN, until=project.prompts)


def now():
    return True


async def test_pause_lets_the_turn_finish_and_starts_nothing_more(herd, project, thinking):
    await herd.order("pause", until=now)
    project.release()
    await herd.run()
    assert (herd.job.state, project.log()) == ("paused", ["first", "turn ended"])
    await herd.order("resume")
    assert (herd.job.state, project.log()[2:], len(project.prompts())) == ("completed", ["last", "closed"], 1)


async def test_pause_now_interrupts_the_turn_and_resume_gives_it_again(herd, project, thinking):
    await herd.order("pause", now=True)
    assert (herd.job.state, project.log()) == ("paused", ["first"])
    project.release()
    await herd.order("resume")
    assert (project.log(), len(project.prompts())) == (["first", "turn ended", "last", "closed"], 2)


@pytest.mark.parametrize(("hurried", "log"), [(False, ["first", "turn ended", "closed"]), (True, ["first", "closed"])])
async def test_cancel_runs_finally_and_no_other_step(herd, project, thinking, hurried, log):
    await herd.order("cancel", now=hurried, until=None if hurried else now)
    project.release()
    await herd.run()
    assert (herd.job.state, project.log()) == ("cancelled", log)
    with pytest.raises(Refusal, match="has ended as cancelled"):
        await herd.order("resume")


async def test_skip_takes_a_pending_step_and_a_running_one(herd, project, thinking):
    with pytest.raises(Refusal, match='did you mean "last"'):
        await herd.order("skip", step="lats")
    await herd.order("skip", step="last", until=now)
    await herd.order("skip", step="think")
    assert (herd.job.state, project.log()) == ("completed", ["first", "closed"])


@pytest.mark.parametrize("step", ["uses: ask.approval, with: {text: Go?}", "run: exit 1", "run: exit 1, on_error: ask"])
async def test_skip_takes_a_waiting_step_and_a_failed_one(herd, project, step):
    await herd.launch(f"steps:\n- run: echo first >> log\n- {{name: in the way, {step}}}\n- run: echo last >> log")
    await herd.order("skip", step="in the way")
    assert (herd.job.state, project.log(), herd.inbox) == ("completed", ["first", "last"], [])


async def test_retry_goes_on_from_the_failed_step_however_deep_it_is(herd, project):
    project.pipeline("inputs: {i: {}}\nsteps: [run: echo inner >> log, run: [test, -e, '${{ inputs.i }}']]", "inner")
    project.write({"a": ""})
    call = "uses: pipeline.call, with: {pipeline: inner, inputs: {i: '${{ item }}'}}"
    await herd.launch(f"steps:\n- steps: [run: echo first >> log, {{for_each: [a, b], {call}}}]")
    await herd.order("retry")
    assert herd.job.state == "failed"
    project.write({"b": ""})
    await herd.order("retry")
    assert (herd.job.state, project.log()) == ("completed", ["first", "inner", "inner"])


def group(*names):
    gate = "{uses: ask.approval, with: {text: Go?}}"
    return "steps:\n- steps:\n" + "".join(f"  - {gate if n == '?' else f'run: echo {n} >> log'}\n" for n in names)


async def test_reload_takes_edits_to_pending_steps_and_refuses_others(herd, project):
    await herd.launch(group("a", "?", "b", "c", "d"))
    for edited, cause in [
        (group("A", "?", "b"), "has succeeded"),
        (group("?", "b"), "has succeeded"),
        (group("a"), "has started"),
    ]:
        project.pipeline(edited, "job")
        with pytest.raises(Refusal, match=cause):
            await herd.order("resume", reload=True)
    project.pipeline(group("a", "?", "d", "new", "b"), "job")
    await herd.order("resume", reload=True)
    await herd.approve_all()
    assert (project.log(), len(herd.events("request.approval"))) == (["a", "d", "new", "b"], 1)


async def test_a_reload_during_a_turn_starts_no_step_of_the_old_file(herd, project, thinking):
    project.pipeline(PLAN.replace("echo last", "echo edited"), "job")
    await herd.order("resume", reload=True, until=now)
    project.release()
    await herd.run()
    assert (project.log(), len(project.prompts())) == (["first", "turn ended", "edited", "closed"], 1)


async def test_a_failed_step_can_be_mended_in_the_file(herd, project):
    await herd.launch("steps:\n- run: echo first >> log\n- {id: bad, run: exit 1}")
    project.pipeline("steps:\n- run: echo first >> log\n- {id: bad, run: echo mended >> log}", "job")
    await herd.order("retry", reload=True)
    assert (herd.job.state, project.log()) == ("completed", ["first", "mended"])


@pytest.mark.parametrize(
    "shape", ["{id: each, for_each: [a, b, c], %s}", "{id: each, for_each: [a, b, c], steps: [{id: inner, %s}]}"]
)
async def test_a_step_that_failed_for_one_item_can_be_mended_for_the_rest(herd, project, shape):
    def pipeline(script):
        return "steps:\n- " + shape % f"run: '{script}', env: {{I: '${{{{ item }}}}'}}"

    await herd.launch(pipeline("test $I != b && echo $I >> log"))
    project.pipeline(pipeline("echo x").replace("a, b, c", "c"), "job")
    with pytest.raises(Refusal, match="loop"):
        await herd.order("retry", reload=True)
    project.pipeline(pipeline("echo mended $I >> log"), "job")
    await herd.order("retry", reload=True)
    assert (herd.job.state, project.log()) == ("completed", ["a", "mended b", "mended c"])


async def test_finally_sees_a_failure_in_the_outputs_and_runs_again_after_the_retry(herd, project):
    text = """
        outputs: {n: "is ${{ steps.one.json }}"}
        steps: [{id: one, run: echo one | tee -a log}]
        finally: [{run: echo "$F" >> log, env: {F: "${{ failure.step || 'fine' }} ${{ steps.one.stdout }}"}}]
        """
    await herd.launch(text)
    project.pipeline(text.replace("one.json", "one.stdout"), "job")
    await herd.order("retry", reload=True)
    assert (herd.job.outputs, project.log()) == ({"n": "is one"}, ["one", "outputs one", "fine one"])


async def test_cancelling_a_failed_run_lets_its_worktrees_go_and_keeps_the_work(herd, project):
    project.script("write('made')")
    await herd.launch("steps:\n- {uses: agent.prompt, with: {prompt: Go, worktree: true}}\n- run: exit 1")
    assert len(project.worktrees()) == 1
    await herd.order("cancel")
    assert (herd.job.state, project.worktrees(), len(project.branches())) == ("cancelled", [], 2)


async def test_a_timeout_before_the_end_of_a_wait_wins_even_when_both_have_passed(herd, project):
    await herd.launch("steps:\n- {uses: wait, with: {for: 3h}, timeout: 1h}")
    await herd.later(4 * 3600)
    assert "did not end within" in str(herd.job.reason)


async def test_an_archived_run_never_wakes_and_is_restored_whole(herd, project):
    waits = "{parallel: true, steps: [{uses: wait, with: {for: 1h}}, {uses: ask.approval, with: {text: Go?}}]}"
    await herd.launch(f"steps:\n- {waits}\n- run: echo last >> log")
    await herd.order("archive")
    await herd.later(7200)
    for attempt in (herd.order("resume"), herd.decide(herd.inbox[0])):
        with pytest.raises(Refusal, match="is archived"):
            await attempt
    await herd.order("restore")
    await herd.approve_all()
    assert (herd.job.state, project.log()) == ("paused", [])
    await herd.order("resume")
    assert project.log() == ["last"]


@pytest.mark.parametrize(("verb", "state"), [("pause", "parked"), ("cancel", "failed")])
async def test_a_lane_that_is_paused_or_cancelled_in_the_queue_is_not_merged(herd, project, verb, state):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    await herd.decide(herd.inbox[0], until=lambda: herd.lane().state == "merging")
    await herd.order(verb, run="plan")
    assert (herd.lane().state, project.merges()) == (state, [])
    await (herd.order("resume", run="plan") if verb == "pause" else herd.start())
    await herd.approve_all()
    assert project.merges() == ["Garden: P1 Bed 1"]


async def test_skipping_an_approval_does_not_get_past_the_gate(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    await herd.order("skip", run="plan", step="lane.approve")
    assert (len(herd.inbox), project.merges()) == (1, [])


async def test_retry_takes_up_a_failed_lane(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("turn == 1 and sys.exit(1); build()")
    await herd.start()
    await herd.order("retry", run="plan")
    assert (herd.board.state, herd.performed.count("worktree.open")) == ("done", 1)


async def test_a_lane_names_its_run_in_any_case(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    await herd.order("cancel", run=herd.board.lanes[0].name.upper())
    assert herd.board.state == "failed"
