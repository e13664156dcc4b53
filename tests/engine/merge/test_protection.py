"""Nothing merges past the base branch's protection or an unfinished workflow, whatever the token may do."""

import pytest

from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401

pytestmark = pytest.mark.anyio


def states(hub):
    return [pull.state for pull in hub.stage.pulls()]


async def test_an_admins_token_waits_for_a_required_check_that_has_not_reported(hub, herd):
    hub.stage.protect(checks=["test", "audit"], bypassed=True)
    await herd.start()
    await hub.ci()
    assert states(hub) == ["open"]
    await herd.later(16 * 60)
    [notice] = herd.inbox
    assert "audit has not reported on #1, and the protection of main requires it" in notice.text
    hub.stage.world.shown_status = "BLOCKED"
    await hub.ci(name="audit")
    assert (states(hub), herd.inbox) == (["merged"], [])


async def test_a_rule_that_was_added_since_the_last_read_stops_the_merge_at_the_gate(hub, herd):
    hub.configure(approval="merge")
    await herd.start()
    await hub.ci()
    hub.stage.protect(locked=True, ruleset=True, bypassed=True)
    await herd.decide(herd.inbox[0])
    assert states(hub) == ["open"]
    [notice] = herd.inbox
    assert "only those who bypass" in notice.text


async def test_the_base_is_not_pushed_to_a_protected_branch_that_is_being_merged(hub, herd):
    hub.configure(commands={})
    head = hub.push({"x": "x"}, "develop")
    hub.push({"y": "y"})
    hub.stage.protect(reviews=1, bypassed=True, branches=("develop",))
    hub.stage.check(head, "test", "green")
    await herd.merge(hub.stage.open_by_hand("develop", "Release"))
    await herd.poll()
    assert hub.tip("develop") == head
    assert "develop is protected" in herd.inbox[0].text


async def test_a_workflow_that_has_no_jobs_yet_or_could_not_start_is_not_green(hub, herd, project):
    await herd.start()
    hub.stage.suite(hub.head(), "pending", app="idle")
    hub.stage.suite(hub.head(), "pending", workflow="e2e.yml")
    await hub.ci()
    assert states(hub) == ["open"]
    assert herd.lane().reason == "waits for the workflow e2e on #1"
    hub.stage.suite(hub.head(), "STARTUP_FAILURE", workflow="e2e.yml")
    await herd.poll()
    assert "the workflow e2e on #1 was cancelled or could not start" in herd.inbox[0].text
    await hub.ci(name="browser", workflow="e2e.yml")
    assert (states(hub), len(project.prompts())) == (["merged"], 1)
