"""Nothing runs on a stranger's code before the owner has agreed to that very commit."""

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller, Decision
from laneherd.engine.inbox.decide import settle
from laneherd.journal.requests import record_decision
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401

pytestmark = pytest.mark.anyio
COORDINATOR = Caller("coordinator", "chat")


@pytest.fixture
def ran(hub, tmp_path):
    """What the project's command has found in the file `x`, each time."""
    log = tmp_path / "ran"
    log.touch()
    hub.configure(commands={"test": f"cat x >> {log}"})
    return log.read_text


def offer(hub, author="stranger", from_fork=True, branch="docs", content="1"):
    head = hub.push({"x": content}, branch)
    hub.stage.check(head, "test", "green")
    return hub.stage.open_by_hand(branch, "Docs", author, from_fork=from_fork)


async def test_the_owner_confirms_each_head_of_a_fork_before_anything_runs_on_it(hub, herd, ran):
    view = await herd.merge(offer(hub))
    await herd.poll()
    assert ran() == ""
    [first] = herd.inbox
    assert "comes from a fork" in first.text and "run as you" in first.text
    assert (view.ready, view.next) == (False, f"laneherd approve {first.id}")
    for relay in (None, "go ahead"):
        with pytest.raises(Refusal, match="only the owner"):
            await settle(herd.services, first, "approve", "", COORDINATOR, relay)
    # Nor does it count if it gets into the record by another way.
    with herd.journal.write() as tx:
        record_decision(tx, first.id, Decision("approved", "", COORDINATOR, "go ahead", "relay"))
    await herd.poll()
    [first] = herd.inbox
    assert ran() == ""

    pushed = hub.push({"x": "2"}, "later")
    hub.stage.push_to_fork(1, pushed)
    hub.stage.check(pushed, "test", "green")
    await herd.decide(first)
    await herd.poll()
    [second] = herd.inbox
    assert (second.head, "2" in ran()) == (pushed, False)
    await herd.decide(second)
    await herd.approve_all()
    await hub.until(lambda: hub.pull().state == "merged")
    assert ("2" in ran(), hub.on_origin("x")) == (True, "2")


async def test_a_coordinator_cannot_have_the_branch_of_someone_without_write_access_run(hub, herd, ran):
    await herd.merge(offer(hub, from_fork=False), COORDINATOR, relay="merge it")
    await herd.poll()
    assert ran() == ""
    assert "stranger, who has no write access" in herd.inbox[0].text
    await herd.decide(herd.inbox[0], "reject", "No")
    assert (ran(), herd.inbox, hub.pull().state) == ("", [], "open")


async def test_no_step_of_a_pipeline_of_ones_own_comes_before_the_confirmation(hub, herd, project, ran, tmp_path):
    steps = f"name: land-branch\nsteps:\n  - run: echo step >> {tmp_path / 'ran'}\n  - uses: merge.wait\n"
    project.pipeline(steps, "land-branch")
    await herd.merge(offer(hub))
    await herd.poll()
    assert ran() == ""
    hub.stage.push_to_fork(1, pushed := hub.push({"x": "2"}, "later"))
    hub.stage.check(pushed, "test", "green")
    await herd.poll()
    assert [request.head for request in herd.inbox] == [pushed]
    await herd.decide(herd.inbox[0])
    await herd.poll()
    await herd.approve_all()
    assert (ran(), hub.pull().state) == ("step\n2", "merged")


async def test_a_push_while_the_merge_is_on_hold_is_not_run_when_the_hold_goes(hub, herd, ran):
    await herd.hold(reason="release")
    await herd.merge(offer(hub))
    await herd.approve_all()
    await herd.poll()
    hub.stage.push_to_fork(1, pushed := hub.push({"x": "2"}, "later"))
    hub.stage.check(pushed, "test", "green")
    await herd.poll()
    await herd.hold(clear=True)
    await herd.later(120)
    assert (ran(), [request.head for request in herd.inbox]) == ("", [pushed])
    hub.stage.close_by_hand(1)
    await herd.poll()
    assert (ran(), herd.inbox) == ("", [])


async def test_the_hooks_see_a_later_push_only_once_that_is_confirmed(hub, herd, project, tmp_path):
    seen = tmp_path / "seen"
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\ncat x >> {seen}\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    hub.push({"x": "1"}, "docs")
    await herd.merge(hub.stage.open_by_hand("docs", "Docs", "stranger", from_fork=True))
    assert not seen.exists()
    await herd.approve_all()
    hub.stage.push_to_fork(1, hub.push({"x": "2"}, "later"))
    await herd.poll()
    assert seen.read_text() == "1"
    await herd.approve_all()
    assert seen.read_text() == "12"


async def test_a_forks_branch_does_not_stand_in_for_ours_of_the_same_name(hub, herd, ran):
    theirs = await herd.merge(offer(hub, branch="night"))
    hub.project.git("fetch", "--quiet", "--prune", cwd=hub.project.stage / "clone")
    ours = await herd.merge(offer(hub, "reviewer", from_fork=False, branch="night", content="2"))
    await herd.poll()
    assert ([pull.state for pull in hub.stage.pulls()], ran()) == (["open", "merged"], "2")
    assert (theirs.branch, ours.branch) == ("pull/1/head", "night")
