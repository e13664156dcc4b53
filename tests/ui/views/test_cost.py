"""The views read each waiting lane a fixed number of times. No clock is read."""

import pytest

from laneherd.journal.db.rows import Rows
from laneherd.ui.web import details
from laneherd.ui.web.overview import Search, overview
from laneherd.ui.web.waiting import waiting
from support.project import plan_text

pytestmark = pytest.mark.anyio


def copy_the_waiting_lane(herd, numbers):
    with herd.journal.write() as tx:
        request = tx.requests.find(state="open")
        work, run = tx.works.get(request.work), tx.runs.get(request.run)
        for key in (f"copy-{number}" for number in numbers):
            lane = tx.lanes.add(tx.lanes.get(work.lane).model_copy(update={"id": 0, "name": key}))
            row = work.definition.model_copy(update={"key": key, "lane": key})
            own = {"id": 0, "key": key, "run": key}
            id = tx.works.add(work.model_copy(update=own | {"definition": row, "lane": lane.id})).id
            tx.runs.add(run.model_copy(update={"id": key, "work": id}))
            tx.requests.add(request.model_copy(update=own | {"work": id, "lane": key}))


async def test_twice_the_approvals_cost_at_most_twice_the_records(herd, project, monkeypatch):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    read, records = [], Rows._records

    def counting(*arguments):
        read.extend(found := records(*arguments))
        return found

    async def cost(approvals):
        read.clear()
        assert len(await herd.get("/requests")) == approvals
        await herd.get("/boards"), await herd.get("/herd")
        overview(herd.services, "", Search()), waiting(herd.services)
        details.board_page(herd.services, "", herd.board_id)
        return len(read)

    monkeypatch.setattr(Rows, "_records", counting)
    copy_the_waiting_lane(herd, range(1, 20))
    few = await cost(20)
    copy_the_waiting_lane(herd, range(20, 40))
    assert few < await cost(40) <= 2 * few
