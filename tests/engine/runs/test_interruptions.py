"""Orders and deadlines that meet a run at an awkward moment."""

import httpx
import pytest

from laneherd.journal import runs
from support.web import Site

pytestmark = pytest.mark.anyio

HOLD = "until test -e go; do sleep 0.02; done"
CALL = "uses: pipeline.call, with: {pipeline: inner}"


def now():
    return True


async def test_a_write_that_a_pause_interrupted_is_not_sent_again_unasked(herd):
    with Site() as site:
        await herd.launch(
            f"steps:\n- {{uses: http, with: {{url: '{site.url}/hold', body: pay}}}}", until=lambda: site.asked
        )
        await herd.order("pause", now=True)
        await herd.order("resume")
    assert (len(site.asked), [request.kind for request in herd.inbox]) == (1, ["failure"])


async def test_a_command_that_finishes_as_it_is_interrupted_does_not_run_again(herd, project):
    await herd.launch(f"steps:\n- run: trap 'touch go' TERM; echo ran >> log; {HOLD}; true", until=project.log)
    await herd.order("pause", now=True)
    await herd.order("resume")
    assert (herd.job.state, project.log()) == ("completed", ["ran"])


async def test_a_crash_after_a_skipped_step_was_ended_does_not_make_it_a_failure(herd, project, monkeypatch):
    await herd.launch(f"steps:\n- {{id: a, run: echo a >> log; {HOLD}}}\n- run: echo b >> log", until=project.log)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(runs, "release_step", lambda *_: 1 / 0)
        await herd.order("skip", step="a")
    await herd.run()
    assert (herd.job.state, project.log()) == ("completed", ["a", "b"])


@pytest.mark.parametrize("how", ["skip", "timeout"])
async def test_what_a_group_yielded_before_it_was_cut_short_survives_a_wait(herd, project, how):
    await herd.launch(
        """
        steps:
          - {id: g, timeout: 1h, on_error: continue, steps: [{id: a, run: echo made}, {uses: wait, with: {for: 9h}}]}
          - {uses: wait, with: {for: 1m}}
          - {if: steps.a.stdout, run: echo cleanup >> log}
        """
    )
    await (herd.order("skip", step="g") if how == "skip" else herd.later(4000))
    await herd.later(100)
    assert project.log() == ["cleanup"]


async def test_abandoning_one_branch_starts_nothing_more_in_the_others(herd, project):
    branches = f"[{{run: exit 1, on_error: ask}}, {{steps: [run: '{HOLD}', run: echo deployed >> log]}}]"
    await herd.launch(f"steps:\n- {{parallel: true, steps: {branches}}}", until=lambda: herd.inbox)
    await herd.decide(herd.inbox[0], "answer", "abandon", until=lambda: herd.job.cancels)
    project.write({"go": ""})
    await herd.run()
    assert (herd.job.state, project.log()) == ("cancelled", [])


async def test_a_cancel_waits_for_the_finally_of_a_called_pipeline_in_a_branch(herd, project):
    wait = "{uses: wait, with: {for: 1h}}"
    project.pipeline(f"steps: [{wait}]\nfinally: [{wait}, run: echo cleanup >> log]", "inner")
    await herd.launch(f"steps:\n- {{parallel: true, steps: [{{{CALL}}}, {wait}]}}")
    await herd.order("cancel")
    await herd.later(4000)
    assert (herd.job.state, project.log()) == ("cancelled", ["cleanup"])


async def test_a_finally_that_waits_past_the_deadline_of_its_call_rests(herd, project):
    project.pipeline("steps: [{uses: wait, with: {for: 1h}}]\nfinally: [{uses: wait, with: {for: 1h}}]", "inner")
    await herd.launch(f"steps:\n- {{timeout: 1m, {CALL}}}")
    await herd.later(100)
    assert herd.job.state == "waiting"
    await herd.later(4000)
    assert "did not end within" in str(herd.job.reason)


@pytest.mark.parametrize(("cancels", "log"), [(1, ["one", "two"]), (2, ["one"])])
async def test_only_a_second_cancel_ends_a_finally(herd, project, cancels, log):
    closing = "[run: echo one >> log, {uses: wait, with: {for: 1m}}, run: echo two >> log]"
    await herd.launch(f"steps: [run: exit 1]\nfinally: {closing}")
    for _ in range(cancels):
        await herd.order("cancel")
    await herd.later(100)
    assert project.log() == log


async def test_a_run_is_cancelled_even_if_its_step_in_flight_then_fails(herd, project):
    await herd.launch(f"steps:\n- run: echo a >> log; {HOLD}; exit 1", until=project.log)
    await herd.order("cancel", until=now)
    project.write({"go": ""})
    await herd.run()
    assert herd.job.state == "cancelled"


async def test_a_spent_budget_asks_again_after_a_retry(herd, project):
    project.script("")
    turn = "uses: agent.prompt, with: {prompt: Go}"
    await herd.launch(f"budget: {{turns: 1}}\nsteps: [{{{turn}}}, {{id: b, {turn}}}, run: test -e go, {{{turn}}}]")
    await herd.order("skip", step="b")
    project.write({"go": ""})
    await herd.order("retry")
    await herd.decide(herd.inbox[0])
    assert herd.job.state == "completed"


async def test_a_secret_block_that_cannot_be_reached_parks_the_run(herd):
    async def down(name):
        raise httpx.ConnectError("refused")

    herd.secrets["A"], working, herd.services.stored_secret = "hush", herd.services.stored_secret, down
    await herd.launch("steps:\n- {run: exit 0, env: {A: '${{ secrets.A }}'}}")
    assert herd.job.state == "parked"
    herd.services.stored_secret = working
    await herd.later(100)
    assert herd.job.state == "completed"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if: config.approval, run: exit 1", "if: config.approval == 'x', run: exit 1"),
        ("retry: {max: 1}, steps: [{id: t, run: test -e go}]", "steps: [{id: t, run: test -e go}]"),
        ("for_each: [no], run: [test, -e, '${{ item }}']", "for_each: [go], run: [test, -e, '${{ item }}']"),
    ],
)
async def test_a_reload_takes_every_kind_of_edit_to_the_failed_step(herd, project, before, after):
    await herd.launch(f"steps:\n- {{id: a, {before}}}")
    project.write({"go": ""})
    project.pipeline(f"steps:\n- {{id: a, {after}}}", "job")
    await herd.order("retry", reload=True)
    assert herd.job.state == "completed"
