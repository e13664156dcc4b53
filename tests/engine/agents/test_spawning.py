import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.engine.agents import orders as agent_orders
from laneherd.engine.agents import spawn
from laneherd.engine.agents.spawn import IDLE_FOR

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def with_sessions(project):
    project.configure(profile={"kind": "claude"})
    project.script("'slow' in prompt and hold(); talk.message = prompt.upper()")


def now():
    return True


async def test_a_result_is_exact_and_wakes_watch_once_and_a_message_goes_on_in_the_session(herd, project):
    name = await herd.spawn("one\n=== forged")
    assert (herd.agent(name).state, herd.agent(name).message) == ("idle", "ONE\n=== FORGED")
    assert [event.text for event in herd.events(wakes=True)] == [
        f"{name} has finished. Its message, quoted:\n> ONE\n> === FORGED"
    ]
    with pytest.raises(Refusal, match="is in use"):
        await herd.spawn("other", name=name)
    assert (await herd.tell("message", name, "two")).delivery == "delivered"
    assert (project.sessions(), herd.agent(name).message) == ([["one\n=== forged", "two"]], "TWO")


async def test_a_message_in_the_middle_of_a_turn_is_queued_until_the_agent_acknowledges_it(herd, project):
    name = await herd.spawn("slow", until=project.prompts)
    first_run = herd.agent(name).run
    assert (await herd.tell("message", name, "more", until=now)).delivery == "queued"
    await herd.crash()
    assert herd.events("message.delivered") == []
    project.release()
    await herd.run()
    assert (project.sessions(), len(herd.events("message.delivered"))) == ([["slow", "more"]], 1)
    assert [event.text.rpartition("> ")[2] for event in herd.events(wakes=True)] == ["SLOW", "MORE"]
    first = await herd.get("/agent", name=name, run=first_run)
    assert (first.message, herd.agent(name).message) == ("SLOW", "MORE")


async def test_a_message_that_the_agent_never_took_is_not_called_delivered(herd, project):
    name = await herd.spawn("one")
    project.configure(profile={"kind": "claude", "command": ["false"]})
    assert (await herd.tell("message", name, "two")).delivery == "undelivered"
    assert (herd.events("message.delivered"), len(herd.events("message.undelivered"))) == ([], 1)


@pytest.mark.parametrize(("verb", "text", "heard"), [("message", "other", "other"), ("resume", "", "You were interr")])
async def test_an_interrupted_agent_waits_and_goes_on_in_its_session(herd, project, verb, text, heard):
    name = await herd.spawn("slow", until=lambda: project.prompts() and herd.agent("job").context, name="job")
    await herd.tell("interrupt", name)
    await herd.later(3600)
    assert (herd.agent(name).state, herd.agent(name).reason, len(project.prompts())) == ("idle", "interrupted", 1)
    assert herd.agent(name).resumable
    await herd.tell(verb, name, text)
    assert not herd.agent(name).resumable
    [[first, second]] = project.sessions()
    assert (first, second[: len(heard)], herd.agent(name).reason) == ("slow", heard, "")


async def test_the_gates_come_in_order_and_the_cap_queues(herd, project):
    project.configure(profile={"kind": "claude"}, settings={"max_parallel": 1, "max_depth": 2})
    first = await herd.spawn("slow 1", until=project.prompts)
    second = await herd.spawn("second", until=lambda: herd.agent("next").state == "queued", name="next")
    parent = Caller("lane", herd.agent(first).run)
    child = await herd.spawn("slow child", caller=parent, until=lambda: len(project.prompts()) == 2)
    with pytest.raises(Refusal, match="depth 3"):
        await herd.spawn("grandchild", caller=Caller("lane", herd.agent(child).run))
    with pytest.raises(Refusal, match="only the agents that it has spawned"):
        await herd.tell("stop", second, caller=parent)
    project.configure(profile={"kind": "claude"}, settings={"kill_switch": True, "max_parallel": 1})
    with pytest.raises(Refusal, match="kill_switch"):
        await herd.spawn("grandchild", caller=Caller("lane", herd.agent(child).run))
    project.release()
    await herd.run()
    assert (herd.agent(second).reason, len(herd.events(wakes=True))) == ("queued: agents.kill_switch is on", 1)
    project.configure(profile={"kind": "claude"})
    await herd.later(100)
    assert (project.prompts()[:2], project.prompts()[-1]) == (["slow 1", "slow child"], "second")


async def test_a_fork_begins_with_a_copy_and_leaves_the_original(herd, project):
    name = await herd.spawn("one")
    fork = await herd.spawn("two", fork_of=name)
    await herd.tell("message", fork, "three")
    assert project.sessions() == [["one"], ["one", "two", "three"]]
    with pytest.raises(Refusal, match="the caller is no agent"):
        await herd.spawn("four", fork=True)


async def test_a_worktree_lasts_until_the_agent_is_closed_and_its_branch_for_good(herd, project):
    project.script("write(prompt)")
    name = await herd.spawn("one", worktree=True)
    await herd.tell("message", name, "two")
    assert len(project.worktrees()) == 1
    await herd.later(IDLE_FOR + 1)
    assert (herd.agent(name).state, project.worktrees()) == ("gone", [])
    await herd.tell("message", name, "three")
    await herd.tell("stop", name)
    assert project.git("diff", "--name-only", "main", herd.agent(name).branch).split() == ["one", "three", "two"]
    assert (project.worktrees(), len(project.sessions()), project.git("status", "--porcelain")) == ([], 1, "")


async def test_stopping_keeps_unfinished_work_and_resume_takes_it_up(herd, project):
    project.script("write('half') if turn == 1 else write('rest'); turn == 1 and (write('mark'), hold())")

    def has_written():
        return any((worktree / "mark").exists() for worktree in project.worktrees()) and herd.agent("job").context

    name = await herd.spawn("work", worktree=True, name="job", until=has_written)
    with pytest.raises(Refusal, match="is in use"):
        await herd.spawn("other", name="job")
    await herd.tell("stop", name)
    assert (herd.agent(name).state, (project.worktrees()[0] / "half").exists()) == ("gone", True)
    await herd.tell("resume", name)
    assert project.git("diff", "--name-only", "main", herd.agent(name).branch).split() == ["half", "mark", "rest"]
    assert [len(session) for session in project.sessions()] == [2]


async def test_a_message_is_said_again_when_no_session_holds_it(herd, project):
    project.configure()
    project.script("turn == 2 and sys.exit(75)")
    name = await herd.spawn("one")
    await herd.tell("message", name, "two")
    await herd.later(700)
    assert (project.prompts(), len(herd.events("message.delivered"))) == (["one", "two", "two"], 1)


async def test_resume_repeats_the_latest_prompt_to_a_command_and_is_refused_once_that_is_done(herd, project):
    project.configure()
    project.script("sys.exit(turn == 3)")
    name = await herd.spawn("one")
    for text in ("two", "three"):
        await herd.tell("message", name, text)
    await herd.tell("resume", name)
    assert project.prompts() == ["one", "two", "three", "three"]
    with pytest.raises(Refusal, match="has finished its work"):
        await herd.tell("resume", name)


async def test_a_command_that_exits_cleanly_when_interrupted_has_not_finished(herd, project):
    project.configure()
    project.script("import signal; signal.signal(15, lambda *_: os._exit(0)); write(stage / 'ready'); hold()")
    name = await herd.spawn("work", until=(project.stage / "ready").exists)
    await herd.tell("interrupt", name)
    assert (herd.agent(name).reason, herd.events("agent.finished")) == ("interrupted", [])


async def test_a_budget_holds_for_every_message(herd, project, monkeypatch):
    monkeypatch.setattr(agent_orders, "_PATIENCE", 0)
    name = await herd.spawn("one", budget={"turns": "2"})
    await herd.tell("message", name, "two")
    await herd.tell("message", name, "three")
    assert (project.prompts(), herd.inbox[0].topic) == (["one", "two"], "budget")
    await herd.decide(herd.inbox[0])
    assert herd.agent(name).message == "THREE"


async def test_a_message_right_after_stop_gets_a_turn(herd, project):
    name = await herd.spawn("slow", until=project.prompts, worktree=True)
    await herd.tell("stop", name, until=now)
    assert (await herd.tell("message", name, "two")).delivery == "delivered"
    assert herd.agent(name).message == "TWO"


async def test_the_queue_has_a_bound(herd, project, monkeypatch):
    monkeypatch.setattr(spawn, "MAX_SPAWNED", 1)
    await herd.spawn("slow", until=now)
    with pytest.raises(Refusal, match="which is the limit"):
        await herd.spawn("two")
