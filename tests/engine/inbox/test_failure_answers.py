"""A failure offers and takes only the answers that make sense, and unmerged work never passes for completed."""

import pytest

from laneherd.adapters.project.files import BUILT_IN_PIPELINES
from laneherd.core.errors import Refusal
from laneherd.core.inbox.channels import Channel
from laneherd.engine.inbox.chat_messages import next_round
from laneherd.flows import forms
from laneherd.journal.due import wake_run
from laneherd.journal.events import Subject
from laneherd.journal.records.inbox import ChannelRecord
from laneherd.journal.requests import raise_request
from laneherd.ui.cli import output
from laneherd.ui.terminal import dialogs
from support.browser import signed_in_browser  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio

NO_REPAIRS = (BUILT_IN_PIPELINES / "lane.yaml").read_text().replace("max: 5", "max: 0")


async def unverified(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.pipeline(NO_REPAIRS)
    project.configure(commands={"test": f"test -e {project.stage}/mended"})
    await herd.start()
    [request] = herd.inbox
    herd.run_id = request.run
    return request


async def test_a_failure_says_what_is_wrong_and_how_many_repairs_were_tried(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.pipeline(NO_REPAIRS.replace("max: 0", "max: 2"))
    project.configure(commands={"test": "test ! -e try"})
    project.script("build(); write('try', str(turn))")
    await herd.start()
    assert herd.inbox[0].gist.endswith(": tests still fail after 2 repairs.")
    assert [event.text.partition(":")[0] for event in herd.events("lane.repair")] == ["tests fail"] * 2


async def test_a_checkout_that_is_in_the_way_cannot_be_skipped(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.write({"bed1/soil.txt": "mine"})
    await herd.start()
    [request] = herd.inbox
    with pytest.raises(Refusal, match="answered with retry or abandon"):
        await herd.decide(request, "answer", "skip")
    with pytest.raises(Refusal, match=r"cannot be merged without merge\.wait"):
        await herd.order("skip", run=request.run, step="merge.wait")
    (project.root / "bed1/soil.txt").unlink()
    await herd.decide(request, "answer", "Retry.")
    assert herd.board.state == "done"


async def test_no_skip_leaves_out_what_the_merge_needs_also_where_an_earlier_release_offered_it(browser, herd, project):
    request = await unverified(herd, project)
    assert request.options == ("retry", "abandon")
    with herd.journal.write() as tx:
        tx.requests.update(request.id, options=("retry", "skip", "abandon"))
    assert [view.options for view in await herd.get("/requests")] == [["retry", "abandon"]]
    with pytest.raises(Refusal, match="answered with retry or abandon"):
        await herd.decide(request, "answer", "skip")
    assert "retry or abandon" in await browser.press(f"/board/requests/{request.id}", head="", choice="skip")
    for step in ("ship", "lane.verify", "pr.publish"):
        with pytest.raises(Refusal, match="cannot be merged without"):
            await herd.order("skip", step=step)
    await herd.order("skip", step="lane.review")
    project.release("mended")
    await herd.decide(request, "answer", "retry")
    assert herd.board.state == "done"


async def test_each_answer_is_shown_with_its_effect_wherever_one_is_given(browser, herd, project, monkeypatch):
    request = await unverified(herd, project)
    [view], suspended = await herd.get("/requests"), []

    async def suspend(form, key):
        suspended.append(form)

    monkeypatch.setattr(forms, "asuspend_flow_run", suspend)
    await forms.suspend(herd.services, request.run)
    with herd.journal.read() as tx:
        reader = ChannelRecord(id="team", project=request.project, name="team", seq=0, digested=0)
        chat = next_round(tx, reader, Channel(url="json://localhost"), None, alone=False).message
    for shown in (
        output.request_text(view),
        dialogs.request_text(view).plain,
        (await browser.page(f"/board/requests/{request.id}")).text,
        suspended[0]._description,
        chat.text,
    ):
        assert "tries again" in shown and "stays unmerged" in shown, shown
        assert "skip" not in shown.lower().replace("skip to the content", "")
    assert suspended[0].model_json_schema()["properties"]["answer"]["enum"] == ["retry", "abandon"]


async def test_a_step_that_the_merge_can_do_without_is_still_skipped(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    group = "- {on_error: ask, steps: [{uses: worktree.open}, {run: 'false'}]}"
    project.pipeline(NO_REPAIRS.replace("- uses: worktree.open", group))
    await herd.start()
    await herd.decide(herd.inbox[0], "answer", "skip")
    assert herd.board.state == "done"


async def test_a_failure_takes_the_options_that_it_was_raised_with(herd):
    await herd.up()
    with herd.journal.write() as tx:
        request = raise_request(tx, Subject(herd.record.id), "k", "failure", "gate", "?", options=("keep", "put back"))
    with pytest.raises(Refusal, match="answered with keep or put back"):
        await herd.decide(request, "answer", "retry")
    await herd.decide(request, "answer", "Put back: it is mine")
    assert herd.inbox == []


@pytest.mark.parametrize("how", ["a skip that an earlier release took", "a pipeline without a merge"])
async def test_a_run_that_leaves_its_work_unmerged_asks_and_a_retry_is_a_new_run(herd, project, how):
    if how == "a pipeline without a merge":
        project.commit({"PLAN.md": plan_text(1)})
        project.pipeline(NO_REPAIRS.replace("- uses: merge.wait", ""))
        await herd.start()
    else:
        request = await unverified(herd, project)
        with herd.journal.write() as tx:
            tx.requests.update(request.id, state="answered", answer="skip", decided_by="owner")
            wake_run(tx, request.run)
        await herd.run()
    [request] = herd.inbox
    assert ("ended without a merge" in request.text, request.options) == (True, ("retry", "abandon"))
    project.pipeline(NO_REPAIRS)
    project.release("mended")
    await (herd.start() if how == "a pipeline without a merge" else herd.decide(request, "answer", "retry"))
    assert (herd.inbox, herd.board.state, herd.events("lane.failed")) == ([], "done", [])


FAILS = "{run: 'test -e STAGE/mended'}"
STOPS = {
    "a step": (f"- {FAILS}", 1),
    "in a group, which is not begun again": (f"- steps: [{{run: 'echo >> STAGE/ran'}}, {FAILS}]", 1),
    "after its group's tries": (f"- {{retry: {{max: 1}}, steps: [{{run: 'echo >> STAGE/ran'}}, {FAILS}]}}", 3),
}


@pytest.mark.parametrize("where", STOPS)
async def test_a_failure_that_would_end_a_lane_asks_once_and_the_order_retry_answers_it(herd, project, where):
    step, runs = STOPS[where]
    project.commit({"PLAN.md": plan_text(1)})
    project.pipeline(NO_REPAIRS.replace("- id: ship", f"{step}\n  - id: ship").replace("STAGE", str(project.stage)))
    await herd.start()
    [request] = herd.inbox
    assert (request.kind, herd.lane().state, herd.board.state) == ("failure", "blocked", "running")
    project.release("mended")
    await herd.order("retry", run="plan")
    assert (herd.board.state, len(project.prompts())) == ("done", 1)
    assert where == "a step" or (project.stage / "ran").read_text() == "\n" * runs


async def test_a_finally_that_fails_after_the_owner_has_given_up_asks_nothing(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.pipeline("{steps: [run: exit 1], finally: [run: exit 2]}")
    await herd.start()
    await herd.decide(herd.inbox[0], "answer", "abandon")
    assert (herd.board.state, herd.inbox, len(herd.events("run.finally_failed"))) == ("failed", [], 1)
