"""GitHub's merge queue, reruns and forks."""

import pytest

from laneherd.adapters.forges.host import HeadMoved, NotYet
from laneherd.adapters.http.api import Declined, Unreachable
from support.forges.github import Fault
from support.forges.hosted import github_stage  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.fixture
def head(stage):
    """Of pull request 1."""
    stage.commit("main")
    head = stage.commit("work")
    stage.open_by_hand("work", "Work")
    stage.protect(queue=True)
    return head


@pytest.fixture
def host(stage):
    return stage.host()


def sent(stage, name):
    return sum(name in each.name for each in stage.requests)


async def checks(host):
    return {check.name: check for check in (await host.pull(1)).checks}


async def test_a_branch_with_a_queue_takes_a_merge_only_through_it(stage, host, head):
    with pytest.raises(Declined, match="through the merge queue"):
        await host.merge(1, head, "squash", "Work", "")
    assert [await host.enqueue(1, head), await host.enqueue(1, head)] == [None, None]
    assert (stage.pulls()[0].enqueued, sent(stage, "Enqueue")) == (True, 1)
    stage.work_off_queue(1)
    pull = await host.pull(1)
    assert (pull.state, pull.enqueued, pull.merged_as) == ("merged", False, stage.world.branches["main"])
    assert (await host.enqueue(1, head), await host.last_removal(1)) == (None, None)


async def test_an_idle_poll_sees_the_queue_in_its_two_requests(stage, host, head):
    snapshot, seen = await host.read({}, ["main"]), []
    for change in (lambda: host.enqueue(1, head), lambda: host.dequeue(1)):
        await change()
        stage.later(60)
        stage.requests.clear()
        snapshot = await host.read(snapshot.pulls, ["main"], snapshot.mark)
        seen.append((snapshot.pulls[1].has_queue, snapshot.pulls[1].enqueued, len(stage.requests)))
    assert seen == [(True, True, 2), (True, False, 2)]


async def test_the_latest_reason_for_leaving_the_queue_is_told(stage, host, head):
    assert await host.last_removal(1) is None
    await host.enqueue(1, head)
    await host.dequeue(1)
    await host.dequeue(1)
    ours = await host.last_removal(1)
    assert (ours.reason, ours.person, ours.is_its_fault, sent(stage, "Dequeue")) == ("manual", "owner", False, 1)
    await host.enqueue(1, head)
    stage.work_off_queue(1, passes=False)
    dropped = await host.last_removal(1)
    assert (dropped.reason, dropped.person, dropped.is_its_fault) == ("failed checks", "", True)
    assert dropped.id != ours.id


@pytest.mark.parametrize(
    ("reason", "is_its_fault"),
    [("MERGE_CONFLICT", True), ("CI_FAILURE", True), ("queue_cleared", False), ("CI_TIMEOUT", False), ("new", False)],
)
async def test_only_failed_checks_and_conflicts_are_the_works_fault(stage, host, head, reason, is_its_fault):
    await host.enqueue(1, head)
    stage.work_off_queue(1, passes=False, reason=reason)
    assert (await host.last_removal(1)).is_its_fault == is_its_fault


async def test_a_push_between_the_look_and_the_queue_is_not_queued(stage, host, head):
    await host.last_removal(1)
    stale = stage.requests[-1].reply.body
    stage.commit("work")
    stage.inject(Fault(200, stale), on="PlaceInQueue")
    assert await host.enqueue(1, head) == HeadMoved()
    assert (sent(stage, "Enqueue"), stage.pulls()[0].enqueued) == (1, False)


async def test_the_queue_waits_for_github_to_decide_and_refuses_with_a_reason(stage, host, head):
    stage.world.undecided = True
    assert isinstance(await host.enqueue(1, head), NotYet)
    stage.world.undecided = False
    stage.protect(reviews=1, queue=True)
    with pytest.raises(Declined, match="approving review"):
        await host.enqueue(1, head)
    stage.close_by_hand(1)
    with pytest.raises(Declined, match="closed"):
        await host.enqueue(1, head)


async def test_a_write_whose_answer_is_lost_is_not_sent_again(stage, host, head):
    stage.check(head, "test", "red")
    red = (await checks(host))["test"]
    for name in ("Enqueue", "Dequeue", "/rerun"):
        stage.inject(Fault.lost_answer(), on=name)
    assert [await host.enqueue(1, head), await host.dequeue(1), await host.rerun(red)] == [None, None, True]
    assert [sent(stage, name) for name in ("Enqueue", "Dequeue", "/rerun")] == [1, 1, 1]


async def test_a_server_without_merge_queues_is_asked_about_them_once(stage, host, head):
    stage.inject(Fault.errors(message="Field 'isMergeQueueEnabled' doesn't exist on type 'PullRequest'"))
    assert [(await host.pull(1)).has_queue for _ in range(2)] == [False, False]
    assert ["MergeQueue" in each.graphql for each in stage.requests if each.name == "query Pulls"] == [
        True,
        False,
        False,
    ]


async def test_another_error_does_not_hide_the_queue(stage, host, head):
    stage.inject(Fault.errors(), times=3)
    with pytest.raises(Unreachable):
        await host.pull(1)
    assert (await host.pull(1)).has_queue


async def test_a_rerun_makes_the_failed_jobs_of_its_workflow_pending_once(stage, host, head):
    for name, result in {"one": "red", "two": "red", "lint": "green"}.items():
        stage.check(head, name, result)
    stage.check(head, "nightly", "red", workflow="nightly.yml")
    before = await checks(host)
    assert [await host.rerun(before["one"]), await host.rerun(before["two"])] == [True, True]
    results = {name: check.result for name, check in (await checks(host)).items()}
    assert results == {"one": "pending", "two": "pending", "lint": "green", "nightly": "red"}
    for name in ("one", "two"):
        stage.check(head, name, "red")
    assert (await stage.host().rerun(before["one"]), sent(stage, "/rerun")) == (True, 1)


async def test_a_rerun_has_to_wait_for_the_rest_of_its_workflow(stage, host, head):
    stage.check(head, "test", "red")
    stage.check(head, "slow", "pending")
    with pytest.raises(Declined, match="409"):
        await host.rerun((await checks(host))["test"])


async def test_what_is_not_ours_to_rerun_is_left(stage, host, head):
    for name, app in {"scan": "scanner", "status": None, "test": "github-actions"}.items():
        stage.check(head, name, "red", app=app)
    stage.inject(Fault(403, {"message": "Resource not accessible by personal access token"}), on="/rerun")
    assert [await host.rerun(check) for check in (await checks(host)).values()] == [False, False, False]
    assert sent(stage, "/rerun") == 1


async def test_a_job_that_was_cancelled_or_never_ran_has_judged_nothing(stage, host, head):
    for conclusion in ("FAILURE", "TIMED_OUT", "CANCELLED", "STARTUP_FAILURE", "ACTION_REQUIRED", "STALE"):
        stage.check(head, conclusion, conclusion)
    assert [name for name, check in (await checks(host)).items() if check.judged] == ["FAILURE", "TIMED_OUT"]


async def test_a_forks_head_is_not_that_of_our_branch_of_the_same_name(stage, host):
    stage.commit("main")
    theirs = stage.commit("work")
    stage.open_by_hand("work", "Theirs", "stranger", from_fork=True)
    stage.commit("work")
    pull = await host.pull(1)
    assert (pull.from_fork, pull.head, stage.world.git("rev-parse", "refs/pull/1/head")) == (True, theirs, theirs)
