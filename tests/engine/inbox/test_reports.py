import pytest

from laneherd.engine.inbox.reminders import remind
from laneherd.journal import events
from laneherd.journal.events import about_board, about_run, emit
from laneherd.journal.requests import clear_notices, raise_notice
from support.project import plan_text

pytestmark = pytest.mark.anyio


async def watched(herd, everything=False):
    """The kinds in the report that `watch` would print now."""
    with herd.journal.write() as tx:
        events.advance(tx, "report", herd.record.id, herd.board_id, events.latest(tx))
    return [event.kind for event in await herd.post("/reports", everything=everything, seconds=0)]


async def test_a_request_that_was_settled_elsewhere_wakes_nobody_and_comes_with_the_next_report(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.configure(approval="merge")
    project.script("phase == '2' and hold(); build()")
    await herd.start()
    await herd.later(601)
    await remind(herd.services)
    assert {"request.approval", "request.reminder"} <= set(await watched(herd))
    await herd.decide(herd.inbox[0], until=lambda: project.prompts("2"))
    assert (await watched(herd), "decision.approved" in await watched(herd, everything=True)) == ([], True)
    project.release()
    await herd.run()
    assert (await watched(herd)).count("request.approval") == 2


async def test_trouble_that_is_over_wakes_nobody(herd, project):
    project.commit({"PLAN.md": plan_text(2, "1 | | |\n2 | | |")})
    project.script(
        "phase == '2' and hold('first'); phase == '1' and turn == 1 and sys.exit('no spade'); hold(); build()"
    )
    await herd.start(until=lambda: herd.inbox)
    assert "request.failure" in await watched(herd)
    await herd.decide(herd.inbox[0], "answer", "abandon", until=lambda: herd.events("lane.failed"))
    with herd.journal.write() as tx:
        emit(tx, about_run(tx, tx.runs.find(state="cancelled")), "agent.silent", "is silent", wakes=True)
        raise_notice(tx, about_board(tx.boards.get(herd.board_id)), "outage/1", "ticket.unreachable", "It is down")
        clear_notices(tx, "outage")
    await herd.start(until=lambda: len(project.prompts("1")) == 2)
    assert await watched(herd) == []
    project.release("first")
    project.release()
    await herd.run()
    assert "board.done" in await watched(herd)
