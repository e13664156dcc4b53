"""A running board's rules loosen only by a decision of the owner's."""

import pytest

from laneherd.adapters.project.checkout import Checkout
from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from support.project import plan_text

pytestmark = pytest.mark.anyio
COORDINATOR = Caller("coordinator", "jo")
STRICT = {"approval": "merge", "commands": {"test": "test -f mended"}}
LOOSE = {"approval": "never", "commands": {"test": "true"}}


def topics(herd):
    return [request.topic for request in herd.inbox]


async def edit_during_a_turn(herd, project, before, after, phases=1):
    project.commit({"PLAN.md": plan_text(phases)})
    project.configure(**before)
    project.script("hold(); build()")
    await herd.start(until=project.prompts)
    after() if callable(after) else project.configure(**after)
    await herd.tick(until=lambda: True)
    project.release()
    await herd.run()


async def test_a_loosened_config_merges_nothing_and_asks_the_owner(herd, project):
    await edit_during_a_turn(herd, project, STRICT, LOOSE)
    assert (project.merges(), topics(herd)) == ([], ["settings", "step"])
    asked = herd.inbox[0]
    assert 'approval: from "merge" to "never"' in asked.text and 'to "true"' in asked.text
    with pytest.raises(Refusal, match="the owner's to decide"):
        await herd.decide(asked, caller=COORDINATOR)
    await herd.decide(asked)
    await herd.decide(herd.inbox[0], "answer", "retry")
    assert project.merges() == ["Garden: P1 Bed 1"]


@pytest.fixture
async def unasking(herd, project):
    """The work waits for its approval, and the config has been edited not to ask."""
    await edit_during_a_turn(herd, project, {"approval": "merge"}, {"approval": "never"})
    assert topics(herd) == ["settings", "merge"]


async def test_the_owner_s_start_accepts_the_edit_and_a_coordinator_s_does_not(herd, project, unasking):
    await herd.start(by_owner=False)
    assert (project.merges(), topics(herd)) == ([], ["settings", "merge"])
    await herd.start()
    assert 'from now on, approval: from "merge" to "never"' in herd.announcement.runs
    assert (project.merges(), len(herd.events("settings.accepted"))) == (["Garden: P1 Bed 1"], 1)


async def test_a_rejected_edit_stays_without_effect_also_after_a_restart_and_is_not_asked_again(
    herd, project, unasking
):
    await herd.decide(herd.inbox[0], "reject", "no")
    await herd.restart()
    await herd.tick()
    assert (project.merges(), topics(herd)) == ([], ["merge"])


async def test_the_owner_s_start_asks_again_about_an_edit_that_they_have_rejected(herd, project, unasking):
    await herd.decide(herd.inbox[0], "reject", "no")
    await herd.start()
    assert (project.merges(), topics(herd)) == ([], ["merge", "settings"])


async def test_an_approval_accepts_only_the_edit_that_it_showed(herd, project, unasking):
    project.configure(approval="never", commands={"test": None, "lint": "true"})
    await herd.decide(herd.inbox[0])
    assert 'commands.test: from "echo 3 passed" to null' in herd.events("request.approval")[-1].text


async def test_taking_the_edit_back_withdraws_its_request(herd, project, unasking):
    project.configure(approval="merge")
    await herd.tick()
    assert topics(herd) == ["merge"]


@pytest.mark.parametrize(
    ("edit", "waits_for"),
    [({"approval": "merge"}, ["merge"]), ({"commands": {"test": "echo 3 passed; false"}}, ["settings", "step"])],
)
async def test_what_may_be_stricter_applies_at_once(herd, project, edit, waits_for):
    await edit_during_a_turn(herd, project, {}, edit)
    assert (project.merges(), topics(herd)) == ([], waits_for)


async def test_a_tightening_is_not_undone_by_editing_it_back(herd, project):
    await edit_during_a_turn(herd, project, {}, {"approval": "merge"})
    project.configure()
    await herd.start(by_owner=False)
    assert (project.merges(), sorted(topics(herd))) == ([], ["merge", "settings"])


async def test_a_rule_that_is_added_while_work_waits_is_applied_before_its_merge(herd, project):
    await edit_during_a_turn(herd, project, {"approval": "merge"}, {"approval": "merge"})
    project.configure(approval="merge", check={"published": {"paths": ["bed1/"], "terms": ["made"]}})
    await herd.decide(herd.inbox[0], until=lambda: len(project.prompts()) > 1 or project.merges())
    assert (project.merges(), "private term" in project.prompts()[-1]) == ([], True)


async def test_a_private_term_that_leaves_the_user_s_own_config_still_counts(herd, project):
    own = Checkout(project.root, project.env).config_folders[0] / "config.yaml"
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("check: {published: {terms: [Initech]}}")
    before = {"approval": "merge", "check": {"published": {"paths": "*.txt", "terms": "Globex"}}}
    await edit_during_a_turn(herd, project, before, own.unlink)
    assert topics(herd)[0] == "settings" and "check.published.terms" in herd.inbox[0].text
    assert "Initech" not in herd.inbox[0].text


async def test_a_first_command_does_not_end_the_asking_unasked(herd, project):
    await edit_during_a_turn(herd, project, {"commands": {}}, {"commands": {"test": "true"}})
    assert (project.merges(), topics(herd)) == ([], ["settings", "merge"])


async def test_later_work_gets_the_accepted_pipeline_and_not_one_that_has_lost_a_step(herd, project):
    steps = "uses: worktree.open, {uses: agent.prompt, with: {prompt: Dig}}, uses: lane.verify, %s uses: pr.publish"
    project.pipeline(f"steps: [{steps % '{uses: ask.approval, with: {text: Fine?}},'}, uses: merge.wait]")
    await edit_during_a_turn(herd, project, {}, lambda: project.pipeline(f"steps: [{steps % ''}, uses: merge.wait]"), 2)
    assert (topics(herd), "the pipeline lane has been edited" in herd.inbox[0].text) == (["settings", "pipeline"], True)
    await herd.order("resume", run=herd.inbox[1].run, caller=COORDINATOR, reload=True)
    assert project.merges() == []
    await herd.decide(herd.inbox[1])
    assert (project.merges(), topics(herd)) == (["Garden: P1 Bed 1"], ["settings", "pipeline"])
