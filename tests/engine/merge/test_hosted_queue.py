"""What the queue does only on a hosted forge."""

import pytest

from support.forges.github import Fault
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401

pytestmark = pytest.mark.anyio


async def test_without_commands_heads_that_are_behind_are_updated_and_checked_again_one_at_a_time(hub, herd):
    hub.configure(commands={})
    await hub.start_lanes("a", "b", "c")
    hub.push({"elsewhere": "x"})
    for number in (1, 2, 3):
        hub.stage.check(hub.head(number), "test", "green")
    await herd.poll()
    assert (len(herd.events("pr.updated")), herd.events("pr.merged")) == (1, [])
    checked = {}

    def check():
        for pull in hub.stage.pulls():
            if pull.state == "open" and pull.head not in checked.values():
                checked[pull.number] = pull.head
                hub.stage.check(pull.head, "test", "green")
        herd.ahead += 60

    await hub.until(lambda: herd.board.state == "done", check)
    assert len(herd.events("pr.updated")) == 3
    trees = [
        hub.project.git("rev-parse", f"{pull.merged_as}^{{tree}}", f"{pull.head}^{{tree}}")
        for pull in hub.stage.pulls()
    ]
    assert [len(set(pair.split())) for pair in trees] == [1, 1, 1]


@pytest.mark.parametrize("fault", [Fault(502), Fault.lost_answer()], ids=["before", "during"])
async def test_a_merge_call_that_breaks_off_merges_once(hub, herd, project, fault):
    await herd.start()
    hub.stage.inject(fault, on="/merge")
    await hub.finish()
    assert (hub.stage.server.faults, len(project.merges()), len(herd.events("pr.merged"))) == ([], 1, 1)


async def test_githubs_own_queue_does_the_merging_where_it_is_on(hub, herd, project):
    hub.stage.protect(queue=True)
    project.script("build()\nwrite('bed1/turn', str(turn))")
    await herd.start()
    await hub.ci()
    await herd.tick()
    assert (hub.pull().enqueued, herd.lane().reason) == (True, "in the forge's own merge queue")
    hub.stage.work_off_queue(1, passes=False, reason="CI_FAILURE")
    await herd.poll()
    assert "merge queue has dropped #1" in project.prompts()[1]
    await hub.ci()
    assert herd.events("pr.merged") == []
    hub.stage.work_off_queue(1)
    await herd.poll()
    assert (herd.board.state, hub.on_origin("bed1/turn")) == ("done", "2")


async def test_a_hold_or_a_cancel_takes_the_pull_request_out_of_githubs_queue(hub, herd, project):
    hub.stage.protect(queue=True)
    await herd.start()
    await hub.ci()
    await herd.hold(reason="release")
    assert not hub.pull().enqueued
    await herd.hold(clear=True)
    assert hub.pull().enqueued
    await herd.order("cancel", run="plan")
    assert (hub.pull().enqueued, len(project.prompts()), herd.inbox) == (False, 1, [])


async def test_a_failed_deploy_holds_the_merges_until_one_passes(hub, herd):
    hub.configure(watch={"deploy": {"workflow": "deploy.yml", "environments": ["production"]}})
    await herd.start()
    hub.stage.deploy(hub.tip(), "production", "red")
    await hub.ci()
    assert herd.lane().reason.startswith("merges are on hold 1: deploy failed production")
    hub.stage.deploy(hub.tip(), "production", "green")
    await herd.poll()
    assert (herd.board.state, await herd.hold()) == ("done", [])


@pytest.mark.parametrize("how", ["stop", "pause"])
async def test_a_stop_or_a_pause_takes_the_pull_request_out_of_githubs_queue_until_it_goes_on(hub, herd, how):
    hub.stage.protect(queue=True)
    await herd.start()
    await hub.ci()
    assert hub.pull().enqueued
    herd.stop() if how == "stop" else await herd.order("pause", run="plan")
    await herd.run()
    assert not hub.pull().enqueued
    await (herd.start() if how == "stop" else herd.order("resume", run="plan"))
    assert hub.pull().enqueued


async def test_a_cancel_takes_a_pull_request_that_no_lane_owns_out_of_githubs_queue(hub, herd):
    hub.stage.protect(queue=True)
    hub.push({"x": "x"}, "docs")
    hub.stage.open_by_hand("docs", "Docs")
    hub.stage.check(hub.tip("docs"), "test", "green")
    view = await herd.merge(1)
    await herd.poll()
    assert hub.pull().enqueued
    await herd.order("cancel", run=view.run)
    assert not hub.pull().enqueued


@pytest.mark.parametrize("how", ["pause", "hold"])
async def test_a_lane_that_is_paused_or_held_does_not_keep_its_turn_to_update(hub, herd, how):
    hub.configure(commands={})
    await hub.start_lanes("a", "b")
    hub.push({"elsewhere": "x"})

    async def all_green():
        for number in (1, 2):
            hub.stage.check(hub.head(number), "test", "green")
        await herd.poll()
        await herd.later(120)

    await all_green()
    [first] = herd.events("pr.updated")
    [other] = {"a", "b"} - {first.lane}
    if how == "pause":
        await herd.order("pause", run=first.lane)
    else:
        await herd.hold(reason="the deploy has failed")
        await herd.merge(other, fixes=["1"])
    await all_green()
    await all_green()
    assert [event.lane for event in herd.events("pr.merged")] == [other]


async def test_a_forks_branch_is_not_taken_for_the_base_of_the_same_name(hub, herd):
    await herd.start()
    hub.push({"x": "x"}, "docs")
    hub.stage.check(hub.tip("docs"), "test", "green")
    number = hub.stage.open_by_hand("docs", "Docs", from_fork=True)
    hub.stage.world.pulls[number].branch = "main"
    failing = [item.name for item in (await herd.merge(number, dry_run=True)).checklist if item.passed is False]
    assert failing == ["confirmed by the owner"]
    await herd.merge(number)
    await herd.approve_all()
    await herd.poll()
    assert hub.on_origin("x") == "x"


async def test_the_title_that_keeps_the_convention_is_the_one_that_lands(hub, herd, project):
    hub.configure(merge={"title": "conventional"}, pull_request={"title": "feat: ${{ work.title }}"})
    await herd.start()
    await hub.finish()
    assert project.merges() == ["feat: P1 Bed 1 (#1)"]


async def test_nothing_is_pushed_unapproved_though_the_step_that_asks_is_skipped(hub, herd):
    hub.configure(approval="publish")
    await herd.start()
    await herd.order("skip", run="plan", step="lane.approve")
    assert ([request.topic for request in herd.inbox], hub.stage.pulls()) == (["publish"], [])
    await herd.approve_all()
    await hub.finish()
