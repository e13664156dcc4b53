"""A person at a lane's pane."""

import asyncio
import threading

import pytest

from laneherd.engine.agents import takeover
from laneherd.engine.agents.lookup import agent_named
from support.agents.model_server import ModelServer, in_order
from support.agents.vendors import KINDS, garden, vendor_named
from support.project import plan_text

pytestmark = pytest.mark.anyio


@pytest.fixture
def server():
    with ModelServer(in_order("Done")) as server:
        yield server


@pytest.fixture
def trusted():
    return True


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def project(tmp_path, server, kind, trusted):
    project = garden(tmp_path, server, "tmux", [kind], trusted)
    project.commit({"PLAN.md": plan_text(1)})
    return project


class Pane:
    def __init__(self, herd):
        with herd.journal.read() as tx:
            agent = agent_named(tx, (herd.record.id,), "plan")
        self.herd, self.terminal = herd, takeover.terminal_of(herd.services, agent)
        self.id = takeover.seat_of(herd.services, agent).pane

    async def press(self, *keys, once_it_shows):
        await self.herd.wait_for(lambda: once_it_shows in self.terminal.read(self.id))
        await asyncio.sleep(1)  # A dialog ignores keys that come as it opens.
        self.terminal.press(self.id, keys)


def kinds_of(herd, family):
    return [event.kind for event in herd.events() if event.kind.startswith(family)]


async def test_a_dialog_that_is_answered_in_the_pane_closes_its_request_and_takes_nothing_over(herd, server, kind):
    vendor, outside = vendor_named(kind), herd.project.root.parent / "outside"
    server.script = in_order(vendor.guarded(f"touch {outside}"), vendor.shell("sh dig.sh"), "Done")
    await herd.start()
    await herd.wait_for(lambda: any(request.kind == "permission" for request in herd.inbox))
    pane = Pane(herd)
    await pane.press("enter", once_it_shows="/outside")
    await herd.wait_for(lambda: herd.board.state == "done" and not pane.terminal.exists(pane.id))
    assert (outside.exists(), herd.inbox, kinds_of(herd, "agent")) == (True, [], ["agent.finished"])


@pytest.mark.parametrize(("kind", "way_back"), [("claude", "quiet"), ("codex", "resume"), ("opencode", "quiet")])
async def test_typing_holds_the_pipeline_until_it_is_quiet_or_handed_back(herd, server, kind, way_back):
    go = threading.Event()
    server.script = lambda talk: (go.wait(90) and "Done") if talk.results else vendor_named(kind).shell("sh dig.sh")
    # A slow start raises a question that closes by itself, and until then all is at rest.
    await herd.start(until=lambda: herd.events("lane.added"))
    await herd.wait_for(lambda: server.asked and server.asked[-1].results)
    await Pane(herd).press(*"wait", once_it_shows="dig.sh")
    await herd.wait_for(lambda: herd.events("agent.taken_over"))
    go.set()
    await herd.wait_for(lambda: "a person has the agent plan" in herd.lane().reason)
    await herd.later(14 * 60)
    assert (herd.project.merges(), herd.agent("plan").reason) == ([], "a person has taken it over")
    await (herd.later(61) if way_back == "quiet" else herd.tell("resume", "plan"))
    await herd.wait_for(lambda: herd.board.state == "done")
    assert kinds_of(herd, "agent") == ["agent.taken_over", "agent.handed_back", "agent.finished"]
    assert len(server.asked) == 2


@pytest.mark.parametrize(("kind", "trusted"), [("claude", False)])
async def test_a_trust_dialog_blocks_the_lane_and_afterwards_the_prompt_arrives_once(herd, server, kind):
    server.script = in_order(vendor_named(kind).shell("sh dig.sh"), "Done")
    await herd.start()
    [request] = herd.inbox
    assert (herd.lane().state, herd.agent("plan").state, server.asked) == ("blocked", "blocked", [])
    assert "laneherd agent attach plan" in request.text
    await Pane(herd).press("down", "enter", once_it_shows="trust")
    await herd.wait_for(lambda: herd.board.state == "done")
    assert [len(talk.prompts) for talk in server.asked] == [1, 1] and herd.inbox == []
