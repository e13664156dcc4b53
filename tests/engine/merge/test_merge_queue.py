"""The queue, its gate and its holds, on the local forge."""

import asyncio
import random

import pytest

from laneherd.adapters.forges import local
from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.engine.merge import batch
from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio

JO = Caller("coordinator", "jo")
# Each bed claims a number, and two beds with the same one are red together.
NO_CLASH = 'test -z "$(cat bed*/claim 2>/dev/null | sort | uniq -d)"'


def side_by_side(project, count):
    rows = [(f"l{number}", str(number), "now") for number in range(1, count + 1)]
    project.commit({"PLAN.md": plan_text(count), "board.md": board_text(*rows)})


def failing(view):
    return {item.name: item.reason for item in view.checklist if item.passed is False}


def by_hand(project, branch, files):
    project.git("switch", "--quiet", "--create", branch)
    project.commit(files)
    project.git("switch", "--quiet", "main")


async def test_of_two_lanes_that_are_red_only_together_the_second_is_repaired_before_it_lands(herd, project):
    side_by_side(project, 2)
    project.configure(approval="merge", commands={"test": NO_CLASH})
    project.script("build()\nwrite(f'bed{phase}/claim', f'{turn}\\n')")
    await herd.start("board.md")
    for request in sorted(herd.inbox, key=lambda request: request.lane):
        await herd.decide(request)
    assert (project.merges(), "fails on a clean merge" in project.prompts("2")[1]) == (["Garden: P1 Bed 1"], True)
    [again] = herd.inbox
    assert "which was approved:\n  bed2/claim | 2 +-\n  1 file changed" in again.text
    await herd.decide(again)
    assert (project.on_main("bed1/claim"), project.on_main("bed2/claim")) == ("1", "2")


async def test_twenty_lanes_that_clash_at_random_leave_every_commit_of_the_base_green(herd, project):
    claims = dict(zip(map(str, range(1, 21)), random.Random(6).choices(range(25), k=20), strict=True))
    side_by_side(project, 20)
    project.configure(commands={"test": NO_CLASH}, lanes={"max": 20})
    project.script(
        f"hold()\nbuild()\nwrite(f'bed{{phase}}/claim', (str({claims}[phase]) if turn == 1 else 'own' + phase) + '\\n')"
    )
    await herd.start("board.md", until=lambda: len(project.prompts()) == 20)
    project.release()
    for merged in (5, 10, 15, 20):
        await herd.run(lambda merged=merged: len(herd.events("pr.merged")) >= merged)
    await herd.run()
    assert (herd.board.state, len(project.prompts()) - 20) == ("done", 20 - len(set(claims.values())))
    assert len(project.prompts()) > 23
    for commit in project.git("rev-list", "--max-count=20", "main").split():
        claimed = project.git("grep", "-h", "", commit, "--", "bed*/claim").split()
        assert len(claimed) == len(set(claimed))


@pytest.mark.parametrize(("behind", "runs"), [("test", 2), ("ignore", 1)])
async def test_the_test_on_a_newer_base_can_be_turned_off(herd, project, behind, runs):
    side_by_side(project, 1)
    project.configure(approval="merge", merge={"behind": behind}, commands={"test": f"echo >> {project.root}/log"})
    await herd.start("board.md", proof=False)
    project.commit({"elsewhere": "x"})
    await herd.approve_all()
    assert (herd.board.state, len(project.log()), project.on_main("elsewhere")) == ("done", runs, "x")


@pytest.mark.parametrize("moment", ["before", "after"])
async def test_killed_around_the_merge_the_engine_merges_once_and_closes_the_work_once(
    herd, project, moment, monkeypatch
):
    side_by_side(project, 1)
    advance, killed = local.advance, []

    async def and_die(*args):
        if moment == "after":
            await advance(*args)
        killed.append(True)
        await asyncio.Event().wait()

    monkeypatch.setattr(local, "advance", and_die)
    await herd.start("board.md", until=lambda: killed)
    await herd.crash()
    monkeypatch.undo()
    await herd.run()
    assert (len(project.merges()), len(herd.events("pr.merged")), len(herd.events("lane.done"))) == (1, 1, 1)


@pytest.mark.parametrize("change", ["cancel", "hold", "commit", "command", "policy"])
async def test_work_head_approval_and_holds_are_read_again_just_before_the_merge(herd, project, change, monkeypatch):
    side_by_side(project, 1)
    inspect, reached, go = batch.run_alone, [], asyncio.Event()

    async def slowly(*args):
        inspection = await inspect(*args)
        reached.append(True)
        await go.wait()
        return inspection

    monkeypatch.setattr(batch, "run_alone", slowly)
    await herd.start("board.md", until=lambda: reached)
    if change == "cancel":
        await herd.order("cancel", run="l1", until=lambda: True)
    elif change == "hold":
        await herd.hold(reason="release", until=lambda: True)
    elif change == "commit":
        project.commit({"README.md": "unchecked\n"}, cwd=herd.lane("l1").worktree)
        project.configure(commands={"test": "! grep -q unchecked README.md"})
    elif change == "command":
        project.configure(commands={"test": "false"})
        await herd.tick(until=lambda: herd.inbox)
        await herd.decide(herd.inbox[0], until=lambda: True)
    else:
        project.configure(approval="merge")
    go.set()
    await herd.run()
    assert project.merges() == []


async def test_a_dry_run_names_every_failure_and_changes_nothing(herd, project):
    side_by_side(project, 1)
    project.configure(approval="merge")
    await herd.start("board.md")
    await herd.hold(reason="release day")
    project.commit({"bed1/soil.txt": "clay"})
    project.configure(approval="merge", merge={"title": "conventional"})
    view = await herd.merge("l1", dry_run=True)
    assert list(failing(view)) == ["no hold", "no conflict", "the title's convention", "approved"]
    assert (failing(view)["no hold"], view.ready) == ("merges are on hold 1: release day", False)
    assert [item.name for item in view.checklist if item.passed is None] == ["the project's commands green"]
    assert ([each.kind for each in herd.inbox], project.merges()) == (["approval", "notice"], [])


async def test_a_hold_stops_every_merge_but_its_named_fix_until_it_is_cleared(herd, project):
    side_by_side(project, 2)
    await herd.hold(reason="release day")
    await herd.start("board.md")
    assert {lane.reason for lane in herd.board.lanes} == {"merges are on hold 1: release day"}
    for attempt in (herd.hold(JO, clear=True), herd.merge("l2", JO, fixes=["1"]), herd.merge("l2", fixes=["7"])):
        with pytest.raises(Refusal):
            await attempt
    await herd.merge("l2", fixes=["1"])
    assert project.merges() == ["Garden: P2 Bed 2"]
    assert await herd.hold(JO, clear=True, relay="go on") == []
    assert (herd.board.state, len(project.prompts())) == ("done", 2)


async def test_a_lane_can_neither_merge_nor_clear_a_hold(herd, project):
    await herd.hold(reason="release day")
    await herd.launch("steps:\n- {uses: ask.approval, with: {text: Dig}}")
    lane = Caller("lane", herd.run_id)
    for attempt in (herd.hold(lane, clear=True), herd.merge("main", lane)):
        with pytest.raises(Refusal, match="a lane may not"):
            await attempt


async def test_a_failed_smoke_test_holds_the_merges_until_a_fix_has_passed_it(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.configure(watch={"deploy": {"smoke": {"live": "test -e fix"}}})
    project.script("if phase == '2': hold()\nbuild()")
    await herd.start(until=lambda: herd.events("smoke.failed"))
    project.release()
    await herd.run()
    assert (len(project.merges()), herd.lane().reason.startswith("merges are on hold 1: smoke failed live")) == (
        1,
        True,
    )
    by_hand(project, "hotfix", {"fix": "x"})
    await herd.merge("hotfix", JO, fixes=["1"])
    assert (herd.board.state, await herd.hold(), herd.inbox) == ("done", [], [])


async def test_acceptance_commands_run_for_their_paths_and_go_back_to_the_agent(herd, project):
    side_by_side(project, 2)
    acceptance = {"watered": {"run": "test -e bed1/water", "paths": ["bed1/**"]}}
    project.configure(merge={"acceptance": acceptance}, lanes={"max": 1})
    project.script("build()\nif turn > 1: write('bed1/water')")
    await herd.start("board.md")
    assert (herd.board.state, len(project.prompts("2"))) == ("done", 1)
    assert "The acceptance watered command" in project.prompts("1")[1]


async def test_a_branch_that_no_lane_owns_is_checked_and_merged_at_the_owners_word(herd, project):
    project.configure(approval="merge", commands={"test": "test ! -e broken"})
    by_hand(project, "docs", {"docs.md": "x"})
    by_hand(project, "bad", {"broken": "x"})
    assert (await herd.merge("docs", dry_run=True)).ready
    assert herd.events() == []
    await herd.merge("bad")
    await herd.merge("docs")
    assert (project.on_main("docs.md"), "broken" in project.git("ls-tree", "main")) == ("x", False)
    assert ([request.kind for request in herd.inbox], "docs" in project.branches()) == (["failure"], True)
    for name, cause in (("docs", "merged into main already"), ("typo", "no lane or branch")):
        with pytest.raises(Refusal, match=cause):
            await herd.merge(name)


async def test_a_coordinators_merge_waits_for_the_approval_that_the_policy_demands(herd, project):
    project.configure(approval="merge")
    by_hand(project, "docs", {"docs.md": "x"})
    assert list(failing(await herd.merge("docs", JO))) == ["approved"]
    await herd.decide(herd.inbox[0])
    assert project.on_main("docs.md") == "x"


async def test_a_branch_that_moves_after_it_was_named_asks_whatever_the_policy(herd, project):
    by_hand(project, "docs", {"docs.md": "x"})
    await herd.hold(reason="not yet")
    await herd.merge("docs")
    project.git("switch", "--quiet", "docs")
    project.commit({"more": "x"})
    project.git("switch", "--quiet", "main")
    await herd.hold(clear=True)
    assert (
        "It has changed since it was queued" in herd.inbox[0].text,
        "docs.md" in project.git("ls-tree", "main"),
    ) == (True, False)


@pytest.mark.parametrize("how", ["git", "laneherd"])
async def test_merging_can_be_left_to_people(herd, project, how):
    side_by_side(project, 1)
    project.configure(merge={"by": "person"})
    await herd.start("board.md")
    assert (project.merges(), [request.kind for request in herd.inbox]) == ([], ["notice"])
    assert "--relay" in (await herd.merge("l1", JO)).next
    assert project.merges() == []
    if how == "git":
        project.git("merge", "--quiet", herd.lane("l1").branch)
        await herd.tick()
    else:
        await herd.merge("l1")
    assert (herd.board.state, herd.inbox, len(project.prompts())) == ("done", [], 1)


@pytest.mark.parametrize("path", ["db/migrations/1.sql", ".laneherd/pipelines/lane.yaml"])
async def test_a_path_rule_always_asks_and_only_the_owner(herd, project, path):
    side_by_side(project, 2)
    project.configure(always_ask=["db/migrations/**"])
    project.script(f"build()\nif phase == '1': write({path!r}); sh('git add -f {path}')")
    await herd.start("board.md")
    [request] = herd.inbox
    assert (request.escalation, path in request.paths) == (f"It changes {path}, which always asks.", True)
    [told] = herd.events("request.approval")
    assert told.text.endswith(f"\nFor the owner: {request.escalation}")
    assert project.merges() == ["Garden: P2 Bed 2"]


async def test_a_change_to_the_file_that_a_setting_links_to_asks(herd, project):
    project.commit({"PLAN.md": plan_text(1), "bed1/notes.md": "Dig."})
    (project.root / ".laneherd/notes.md").symlink_to("../bed1/notes.md")
    project.script("build(); write('bed1/notes.md', 'Rest.')")
    await herd.start()
    assert [request.escalation for request in herd.inbox] == ["It changes bed1/notes.md, which always asks."]


async def test_work_that_needs_no_change_ends_without_a_commit_once_the_owner_agrees(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("build() if phase == '2' else print('**No change needed:** it is dug already.')")
    await herd.start()
    await herd.decide(herd.inbox[0], "reject", "Look again.")
    assert ("> Look again." in project.prompts("1")[1], "it is dug already" in herd.inbox[0].text) == (True, True)
    await herd.decide(herd.inbox[0])
    assert (herd.board.state, project.merges(), project.branches()) == ("done", ["Garden: P2 Bed 2"], ["main"])
    await herd.start()
    assert len(project.prompts()) == 3


async def test_a_claim_of_no_change_does_not_drop_a_change(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("build()\nprint('No change needed.')")
    await herd.start()
    assert project.merges() == ["Garden: P1 Bed 1"]


async def test_a_night_goes_into_an_integration_branch_unasked_and_leaves_one_request(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.configure(approval="publish", always_ask=["bed1/**"])
    before = project.git("rev-parse", "main")
    await herd.start(into="night")
    assert (herd.board.state, herd.board.base, project.git("rev-parse", "main")) == ("unmerged", "night", before)
    [request] = herd.inbox
    assert request.text.startswith("Merge the branch night (") and "bed1/soil.txt, which always asks" in request.text
    await herd.start(into="night")
    await herd.decide(request)
    assert project.merges() == ["Garden: P1 Bed 1", "Garden: P2 Bed 2", "Garden"]
    assert (herd.inbox, (project.root / "bed2/soil.txt").exists()) == ([], True)


async def test_a_night_that_fails_leaves_what_it_has_and_goes_on_into_the_same_branch(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("if phase == '1' or (stage / 'go').exists(): build()")
    await herd.start(into="night")
    await herd.decide(herd.inbox[0], "answer", "abandon")
    assert (herd.board.state, [request.topic for request in herd.inbox]) == ("failed", ["merge"])
    project.release()
    await herd.start()
    assert [request.head for request in herd.inbox] == [project.git("rev-parse", "night")]
    assert "[x] Dig bed 2" in project.git("show", "night:PLAN.md")


@pytest.mark.parametrize("name", ["main", "a b", "-x", ""])
async def test_an_integration_branch_needs_a_name_of_its_own(herd, project, name):
    project.commit({"PLAN.md": plan_text(1)})
    with pytest.raises(Refusal, match="--into cannot be"):
        await herd.start(into=name)


async def test_a_title_convention_that_no_row_would_keep_is_refused_at_the_start(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(merge={"title": "conventional"})
    with pytest.raises(Refusal, match=r"merge\.title would refuse P1"):
        await herd.start()
    project.configure(merge={"title": "conventional"}, lanes={"commit": "feat: ${{ work.title }}"})
    await herd.start()
    assert project.merges() == ["feat: P1 Bed 1"]


async def test_a_start_after_the_night_builds_nothing_again(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    await herd.start(into="night")
    await herd.start()
    await herd.order("cancel", run=herd.inbox[0].run)
    await herd.start()
    assert (len(project.prompts()), project.merges(), len(herd.inbox)) == (2, [], 1)
    await herd.order("cancel", run=herd.inbox[0].run)
    project.git("branch", "-D", "night")
    await herd.start()
    assert project.merges() == ["Garden: P1 Bed 1", "Garden: P2 Bed 2"]


async def test_a_night_that_is_merged_after_its_landing_was_cancelled_keeps_its_commits(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    await herd.start(into="night")
    await herd.order("cancel", run=herd.inbox[0].run)
    await herd.merge("night")
    assert project.git("log", "--format=%s", "-3", "--topo-order", "main").splitlines() == [
        "Garden", "Garden: P2 Bed 2", "Garden: P1 Bed 1",
    ]  # fmt: skip


async def test_merge_takes_the_head_that_a_branch_has_once_it_is_mended(herd, project):
    project.configure(commands={"test": "test ! -e weed"})
    by_hand(project, "docs", {"docs.md": "x", "weed": "x"})
    await herd.merge("docs")
    assert [request.kind for request in herd.inbox] == ["failure"]
    project.git("switch", "--quiet", "docs")
    project.git("rm", "--quiet", "weed")
    project.git("commit", "--quiet", "--message", "Weed")
    project.git("switch", "--quiet", "main")
    assert (await herd.merge("docs")).ready
    assert (herd.inbox, project.on_main("docs.md")) == ([], "x")


async def test_a_night_that_is_merged_by_hand_leaves_the_inbox_and_the_next_one_asks(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    await herd.start(into="night")
    [first] = herd.inbox
    project.git("merge", "--quiet", "night")
    project.commit({"PLAN.md": project.on_main("PLAN.md") + "\n## Phase 2: Bed 2\n- [ ] Dig bed 2\n"})
    await herd.start(into="night", by_owner=False)
    [second] = herd.inbox
    assert (second.head != first.head, "bed2" in project.git("ls-tree", "main")) == (True, False)
    await herd.decide(second)
    assert "bed2" in project.git("ls-tree", "main")


async def test_a_coordinator_cannot_land_a_night_unasked_or_name_a_branch_that_exists(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.git("branch", "production")
    with pytest.raises(Refusal, match="production exists"):
        await herd.start(into="production", by_owner=False)
    await herd.start(into="night", by_owner=False)
    project.script("print('No change needed: it is fine.')")
    await herd.decide(herd.inbox[0], "reject", "Not this.")
    assert failing(await herd.merge("night", JO)).keys() == {"approved"}
    assert ("has rejected this very commit" in herd.inbox[0].escalation, project.merges()) == (True, [])


async def test_work_that_claims_to_need_no_change_has_to_pass_its_acceptance(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(merge={"acceptance": {"dug": "test -d bed1"}})
    project.script("print('No change needed: it is dug.') if turn == 1 else build()")
    await herd.start()
    assert ("acceptance dug" in project.prompts()[1], project.merges()) == (True, ["Garden: P1 Bed 1"])


async def test_a_branch_that_is_deleted_in_the_queue_does_not_land(herd, project):
    by_hand(project, "docs", {"docs.md": "x"})
    await herd.hold(reason="not yet")
    await herd.merge("docs")
    project.git("branch", "-D", "docs")
    await herd.hold(clear=True)
    [request] = herd.inbox
    assert (request.kind, "docs.md" in project.git("ls-tree", "main")) == ("failure", False)


async def test_a_night_asks_before_work_ends_without_a_change(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("build() if phase == '2' else print('No change needed: it is dug already.')")
    await herd.start(into="night")
    assert [request.topic for request in herd.inbox] == ["unchanged"]
    await herd.approve_all()
    assert (herd.board.state, "bed2" in project.git("ls-tree", "main")) == ("done", True)
