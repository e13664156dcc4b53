"""What a lane may do with the agents that it spawns, and what it owes them."""

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.scheduling.budget import Budget
from support.project import plan_text

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def with_sessions(project):
    project.configure(profile={"kind": "claude"})
    project.commit({"PLAN.md": plan_text(1)})
    project.script(
        """
        if prompt == 'help':
            write('bed1/help.txt', 'half')
            hold('helped')
            write('bed1/help.txt', 'whole')
            talk.message = f"Helped, {os.environ.get('DEPLOY_KEY')}"
        else:
            hold()
            build()
        """
    )


async def lane_with_a_child(herd, project, until=None, **how):
    await herd.start(until=project.prompts, **how)
    lane = herd.agent("plan")
    caller = Caller("lane", lane.run)
    until = until or (lambda: len(project.prompts()) == 2)
    await herd.spawn("help", caller=caller, name="child", directory=lane.directory, until=until)
    return caller


def forbidden(herd, lane, *order):
    return herd.tell(*order, caller=lane, until=lambda: True)


async def test_a_lane_waits_for_its_child_and_is_told_the_result_and_keeps_its_secrets_from_it(herd, project):
    project.env["DEPLOY_KEY"] = "hush-hush"
    project.pipeline(
        """
        steps:
          - uses: worktree.open
          - {uses: agent.prompt, with: {prompt: Dig}}
          - {run: 'true', env: {KEY: '${{ secrets.DEPLOY_KEY }}'}}
          - uses: lane.verify
          - uses: pr.publish
          - uses: pr.wait
          - uses: merge.wait
        """
    )
    await lane_with_a_child(herd, project)
    project.release()
    await herd.run(lambda: herd.agent("plan").reason == "waits for child, which it has spawned")
    project.release("helped")
    await herd.run()
    assert project.prompts()[2:] == [
        "child has finished. Its message, quoted:\n> Helped, None\n\nGo on with your work."
    ]
    assert project.git("show", "main:bed1/help.txt") == "whole"


async def test_nothing_is_committed_while_an_agent_of_the_owner_s_works_in_the_worktree(herd, project):
    await herd.start(until=project.prompts)
    await herd.spawn("help", name="guest", directory=herd.agent("plan").directory, until=lambda: project.prompts()[1:])
    project.release()
    await herd.run(lambda: herd.lane().reason == "waits for guest, which works in its worktree")
    project.release("helped")
    await herd.run()
    assert project.git("show", "main:bed1/help.txt") == "whole"


async def test_a_lane_spawns_only_in_its_own_worktree_and_forks_only_its_own_session(herd, project):
    await herd.start(until=lambda: project.prompts() and herd.agent("plan").session)
    lane = herd.agent("plan")
    caller = Caller("lane", lane.run)
    with pytest.raises(Refusal, match="only in its own worktree"):
        await herd.spawn("help", caller=caller)
    how = {"directory": lane.directory, "fork": True, "own_session": ("claude", "another's")}
    await herd.spawn("help", caller=caller, until=lambda: project.prompts()[1:], **how)
    assert [len(session) for session in project.sessions()] == [1, 2]


async def test_a_child_has_its_parent_s_profile_unless_it_names_one(herd, project):
    project.write({".laneherd/agents/reader.md": "---\n" + project.profile_text(kind="claude", tools="Read") + "---"})
    await herd.spawn("read", profile="reader", name="parent", until=project.prompts)
    await herd.spawn("help", caller=Caller("lane", herd.agent("parent").run), name="child", until=lambda: True)
    assert herd.agent("child").profile == "reader"


async def test_a_lane_does_not_undo_the_owner_s_orders(herd, project):
    lane = await lane_with_a_child(herd, project)
    await herd.order(
        "pause", run=herd.agent("child").run, now=True, until=lambda: herd.agent("child").state == "parked"
    )
    with pytest.raises(Refusal, match="may not resume an agent that is paused"):
        await forbidden(herd, lane, "resume", "child")
    await herd.tell("stop", "child", until=lambda: True)
    with pytest.raises(Refusal, match="may not direct an agent that was stopped by owner"):
        await forbidden(herd, lane, "message", "child", "again")


async def test_a_child_ends_with_a_cancelled_lane(herd, project):
    await lane_with_a_child(herd, project)
    await herd.order("cancel", run="plan", now=True)
    assert (herd.agent("child").state, len(project.prompts())) == ("gone", 2)


async def test_a_child_draws_on_the_board_s_budget(herd, project):
    await lane_with_a_child(herd, project, until=lambda: herd.inbox, budget=Budget(turns=1))
    assert (herd.inbox[0].topic, len(project.prompts())) == ("budget", 1)
    await herd.decide(herd.inbox[0], until=lambda: project.prompts()[1:])
