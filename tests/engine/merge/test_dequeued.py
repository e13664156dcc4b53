"""A pull request that a person takes out of GitHub's merge queue stays out."""

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.engine.inbox.decide import settle
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.fixture
async def queued(hub, herd, project):
    hub.stage.protect(queue=True)
    project.script("build()\nwrite('bed1/turn', str(turn))")
    await herd.start()
    await hub.ci()
    assert hub.pull().enqueued


async def test_it_is_neither_repaired_nor_queued_again_until_the_owner_says_so(queued, hub, herd, project):
    hub.stage.down = True
    await herd.tick()
    hub.stage.down = False
    hub.stage.dequeue_by_hand(1)
    await herd.poll()
    await herd.tick()
    assert (hub.pull().enqueued, len(project.prompts())) == (False, 1)
    [request] = herd.inbox
    assert "reviewer has taken #1 out of the forge's merge queue" in request.text
    with pytest.raises(Refusal, match="the owner's to decide"):
        await settle(herd.services, request, "approve", "", Caller("coordinator", "chat"))

    hub.stage.review(1, "reviewer", "changes requested", "Rename it")
    await herd.poll()
    hub.stage.review(1, "reviewer", "approved")
    await hub.ci()
    assert (hub.pull().enqueued, len(project.prompts()), herd.inbox) == (False, 2, [request])
    await herd.decide(request)
    await herd.tick()
    assert hub.pull().enqueued


async def test_a_hold_does_not_hide_it_and_the_person_can_put_it_back(queued, hub, herd, project):
    hub.stage.dequeue_by_hand(1, by="owner")
    await herd.hold(reason="release")
    await herd.hold(clear=True)
    assert (hub.pull().enqueued, len(herd.inbox)) == (False, 1)
    hub.stage.enqueue_by_hand(1)
    await herd.poll()
    await herd.tick()
    assert (herd.inbox, herd.lane().reason) == ([], "in the forge's own merge queue")
    hub.stage.dequeue_by_hand(1)
    await herd.poll()
    await herd.decide(herd.inbox[0], "reject", "Use metres")
    await herd.tick()
    assert "Use metres" in project.prompts()[1]
    await hub.ci()
    assert (hub.pull().enqueued, herd.inbox) == (True, [])


async def test_a_request_for_changes_takes_it_out_of_the_queue(queued, hub, herd, project):
    hub.stage.review(1, "reviewer", "changes requested", "Not so")
    await herd.poll()
    assert "Not so" in project.prompts()[1]
    assert not hub.pull().enqueued
    assert [request for request in herd.inbox if request.kind != "notice"] == []
