from importlib.resources import files
from pathlib import Path

import pytest

from laneherd.core.errors import Refusal
from laneherd.ui.views.status import RequestView
from support.project import plan_text
from support.stacks import asked, landed, row, stacked
from support.tasks import goal_files

pytestmark = pytest.mark.anyio


def runs_of_tests(project):
    return len((project.stage / "tested").read_text().split())


async def test_a_chain_is_built_before_any_approval_and_lands_in_order_whatever_is_approved_first(herd, project):
    stacked(project, 4, depth=2)
    project.script("build(); write(f'bed{phase}/soil.txt', sh('ls -d bed*').stdout); print('Mind the', phase)")
    await herd.start()
    assert [(lane.name, lane.state) for lane in herd.board.lanes] == [
        ("plan", "blocked"), ("plan-2", "blocked"), ("plan-3", "blocked"),
    ]  # fmt: skip
    assert str(row(herd, 4).reason).endswith("it would stand on 3 unmerged pieces, and lanes.stack is 2")
    third = asked(herd, 3)
    assert third.paths == ("PLAN.md", "bed3/soil.txt")
    assert "It stands on P1 Bed 1, P2 Bed 2, and lands after" in third.text
    with herd.journal.read() as tx:
        above = [RequestView.of(tx, request).above for request in herd.inbox]
    assert above == ["2 pieces of work stand on it", "1 piece of work stands on it", None]
    assert "P1 Bed 1, P2 Bed 2, not merged yet" in project.prompts("3")[0] and "Mind the 2" in project.prompts("3")[0]
    await herd.decide(third)
    await herd.decide(asked(herd, 2))
    assert project.merges() == []
    before = runs_of_tests(project)
    await herd.decide(asked(herd, 1))
    assert landed(project) == [[f"bed{n}/soil.txt"] for n in (1, 2, 3)]
    assert runs_of_tests(project) - before <= 2, "only P4 is tested"
    await herd.decide(asked(herd, 4))
    assert project.on_main("bed4/soil.txt").split() == ["bed1", "bed2", "bed3", "bed4"]
    assert (herd.board.state, len(project.prompts()), herd.events("lane.repair")) == ("done", 4, [])
    assert (project.worktrees(), project.branches()) == ([], ["main"])


async def test_a_repair_below_reaches_those_above_with_a_turn_only_for_a_conflict(herd, project):
    stacked(project, 4)
    project.script("""
        build()
        if phase == '1':
            write('tools', 'spade\\n' if turn == 1 else 'fork\\n')
            write('bed1/stones', str(turn))
        if phase == '4':
            write('tools', 'spade and rake\\n' if turn == 1 else 'fork and rake\\n')
    """)
    await herd.start()
    await herd.decide(asked(herd, 2))
    old = asked(herd, 3)
    await herd.decide(asked(herd, 1), "reject", "use a fork")
    assert [len(project.prompts(phase)) for phase in "1234"] == [2, 1, 1, 2]
    assert "conflicts with yours in:\n- tools" in project.prompts("4")[1]
    assert (Path(row(herd, 3).worktree) / "bed1/stones").read_text() == "2"
    assert (asked(herd, 3).id != old.id, asked(herd, 3).paths) == (True, old.paths)
    assert len(herd.inbox) == 3, "P2's approval holds"
    await herd.approve_all()
    assert landed(project) == [
        ["bed1/soil.txt", "bed1/stones", "tools"], ["bed2/soil.txt"], ["bed3/soil.txt"], ["bed4/soil.txt", "tools"],
    ]  # fmt: skip
    assert (project.on_main("tools"), herd.board.state) == ("fork and rake", "done")


async def test_changes_below_spend_no_retries_and_wait_for_the_end_of_a_turn(herd, project):
    stacked(project, 2)
    project.pipeline(files("laneherd").joinpath("recipes/pipelines/lane.yaml").read_text().replace("max: 5", "max: 2"))
    project.script("phase == '2' and hold(); build()")
    await herd.start(until=lambda: project.prompts("2"))
    lower, upper = (Path(row(herd, phase).worktree) for phase in "12")
    project.commit({"bed1/more": "1"}, lower)
    await herd.tick(until=lambda: herd.inbox and herd.inbox[0].head == project.git("rev-parse", "HEAD", cwd=lower))
    assert not (upper / "bed1/more").exists()
    project.release()
    await herd.run()
    assert (upper / "bed1/more").read_text() == "1"
    project.script("phase == '2' and write('bed2/turn', str(turn))")
    for _ in range(2):
        await herd.decide(asked(herd, 2), "reject", "again")
    project.commit({"bed1/more": "2"}, lower)
    await herd.tick()
    assert ((upper / "bed1/more").read_text(), asked(herd, 2).state) == ("2", "open")


async def test_work_stands_on_several_lanes_unless_they_conflict(herd, project):
    table = "1 | | |\n2 | | |\n3 | 1, 2 | |\n4 | | |\n5 | 1, 4 | |"
    stacked(project, 5, table, lanes={"stack": 2, "max": 5})
    project.script("""
        if phase == '3':
            assert Path('bed1').exists() and Path('bed2').exists()
        if phase in '14':
            write('gate', phase if turn == 1 else 'both')
        build()
    """)
    await herd.start()
    assert asked(herd, 3).paths == ("PLAN.md", "bed3/soil.txt")
    assert herd.lane("plan-p5").reason == (
        "waits for P4 Bed 4 to be merged, since that conflicts with P1 Bed 1 or main in gate"
    )
    await herd.approve_all()
    assert (herd.board.state, len(project.merges()), len(project.prompts("5"))) == ("done", 5, 1)


@pytest.mark.parametrize("way_on", ["built again", "no longer needed"])
async def test_nothing_of_cancelled_work_lands_through_what_stood_on_it(herd, project, way_on):
    stacked(project, 3, "1 | | |\n2 | 1 | |\n3 | 2 | |")
    await herd.start()
    await herd.decide(asked(herd, 2))
    await herd.order("cancel", run=row(herd, 1).run)
    assert [row(herd, phase).state for phase in "123"] == ["abandoned", "waiting", "waiting"]
    assert str(row(herd, 2).reason).endswith("; it keeps what it has built")
    assert (herd.board.state, herd.inbox, project.merges()) == ("failed", [], [])
    with pytest.raises(Refusal, match="also holds P1 Bed 1, which is not merged"):
        await herd.merge(row(herd, 2).branch)
    if way_on == "no longer needed":
        plan = plan_text(3, "2 | | |\n3 | 2 | |").replace("## Phase 1: Bed 1\n- [ ] Dig bed 1\n", "")
        project.commit({"PLAN.md": plan})
    await herd.start()
    if way_on == "no longer needed":
        assert "bed1" not in project.git("log", "--name-only", row(herd, 3).branch)
    await herd.approve_all()
    assert landed(project) == [[f"bed{n}/soil.txt"] for n in ("123" if way_on == "built again" else "23")]
    assert [len(project.prompts(phase)) for phase in "23"] == [1, 1]
    assert herd.board.state == "done"


async def test_a_failure_that_the_work_below_has_too_is_not_the_upper_agents(herd, project):
    test = "! (test -e bed1/weed && test -e bed2)"
    stacked(project, 3, "1 | | |\n2 | | |\n3 | 1, 2 | |", commands={"test": test})
    project.script("build(); phase == '1' and (write('bed1/weed') if turn == 1 else Path('bed1/weed').unlink())")
    await herd.start()
    assert any("test fails on main with P1 Bed 1, P2 Bed 2 already" in each.text for each in herd.inbox)
    await herd.decide(asked(herd, 1), "reject", "no weeds")
    await herd.approve_all()
    assert (herd.board.state, len(project.prompts("3"))) == ("done", 1)


@pytest.mark.parametrize(
    ("habit", "meanwhile"), [("merge --no-edit", None), ("rebase", "approve"), ("rebase", "reject")]
)
async def test_an_agent_that_takes_in_the_base_does_not_get_the_work_below_as_its_own(herd, project, habit, meanwhile):
    stacked(project, 2)
    project.script(f"""
        if phase == '2':
            hold('shed'); sh('git {habit} main'); (stage / 'moved').touch(); hold()
        elif turn == 2:
            hold('repair')
        build()
    """)
    await herd.start(until=lambda: project.prompts("2") and herd.inbox)
    project.commit({"shed": "new"})
    project.release("shed")
    await herd.run((project.stage / "moved").exists)
    if meanwhile:
        why = "why" if meanwhile == "reject" else ""
        await herd.decide(herd.inbox[0], meanwhile, why, until=lambda: project.merges() or project.prompts("1")[1:])
    project.release()
    await herd.run(lambda: any(each.text.startswith("Merge P2") for each in herd.inbox) or project.prompts("2")[1:])
    assert (asked(herd, 2).paths, len(project.prompts("2"))) == (("PLAN.md", "bed2/soil.txt"), 1)
    project.release("repair")
    await herd.run()


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
async def test_merging_an_upper_branch_by_hand_merges_all_below_it(herd, project, how):
    stacked(project, 3)
    project.script("build(); write('tools', phase)")
    await herd.start()
    project.git("merge", how, "--no-commit", row(herd, 2).branch)
    project.git("commit", "--message=By hand")
    await herd.tick()
    assert [row(herd, phase).state for phase in "123"] == ["merged", "merged", "started"]
    await herd.approve_all()
    assert (landed(project), len(project.prompts())) == ([["bed3/soil.txt", "tools"]], 3)


async def test_a_stack_is_built_on_a_plan_that_has_not_landed_and_outlasts_crashes(herd, project):
    stacked(project, 1)
    project.write({"PLAN.md": plan_text(3)})
    project.script("build(); write(f'bed{phase}/turn', str(turn))")
    await herd.start(by_owner=False)
    assert asked(herd, 3).paths == ("PLAN.md", "bed3/soil.txt", "bed3/turn")
    await herd.decide(asked(herd, 1), "reject", "again", until=lambda: len(project.prompts("1")) == 2)
    for _ in range(8):
        steps = len(herd.performed)
        await herd.run(lambda steps=steps: len(herd.performed) > steps + 1, may_rest=True)
        await herd.crash()
    await herd.run()
    await herd.approve_all()
    assert (herd.board.state, project.on_main("bed1/turn"), len(project.prompts())) == ("done", "2", 4)


async def test_work_that_waits_for_nobody_hands_its_lane_on(herd, project):
    stacked(project, 3, approval="never")
    await herd.start()
    assert (herd.board.state, [lane.name for lane in herd.board.lanes]) == ("done", ["plan"])


async def test_work_goes_on_without_a_piece_below_that_has_left_the_base(herd, project):
    stacked(project, 3)
    await herd.start()
    await herd.decide(asked(herd, 1))
    project.git("reset", "--hard", "HEAD^")
    await herd.tick()
    await herd.decide(asked(herd, 2))
    assert (project.merges(), "no longer on main" in herd.lane("plan-2").reason) == ([], True)
    project.script("build(); write('bed1/anew')")
    await herd.start()
    await herd.approve_all()
    assert landed(project) == [["bed1/anew", "bed1/soil.txt"], ["bed2/soil.txt"], ["bed3/soil.txt"]]


async def test_tasks_of_a_goal_are_stacked_too(herd, project):
    project.commit(goal_files({1: [], 2: [1], 3: [2]}))
    project.configure(approval="merge", lanes={"stack": 1})
    await herd.start(goal="spring")
    assert [each.paths for each in herd.inbox] == [("bedT-1/soil.txt",), ("bedT-2/soil.txt",)]
    assert "since it began" not in herd.inbox[1].text
    assert herd.board.lanes[2].reason.startswith("waits for T-2 to be merged: it would stand on 2")
    await herd.approve_all()
    assert (herd.board.state, len(project.prompts())) == ("done", 3)


async def test_work_that_needs_no_change_ends_only_after_the_work_below_it(herd, project):
    stacked(project, 3, "1 | | |\n2 | 1 | |\n3 | 2 | |")
    project.script("print('No change needed: P1 did it') if phase == '2' else build()")
    await herd.start()
    await herd.decide(herd.inbox[1])
    assert (herd.lane("plan-p2").reason, project.prompts("3")) == ("ends once P1 Bed 1 is merged", [])
    await herd.approve_all()
    assert landed(project) == [["bed1/soil.txt"], ["bed3/soil.txt"]]


async def test_a_commit_that_has_left_the_base_comes_back_through_no_piece_of_a_stack(herd, project):
    stacked(project, 2)
    project.commit({"secret": "oops"})
    await herd.start()
    project.git("reset", "--hard", "HEAD^")
    await herd.tick()
    await herd.decide(asked(herd, 2))
    await herd.approve_all()
    assert (landed(project), len(project.prompts())) == ([["bed1/soil.txt"], ["bed2/soil.txt"]], 2)
    assert "secret" not in project.git("ls-tree", "main")


async def test_a_test_that_the_work_below_had_weakened_judges_the_work_above_once_it_is_back(herd, project):
    project.commit({"tests/test_weeds.sh": "! test -e bed2/weed\n"})
    stacked(project, 2, commands={"test": "sh tests/test_weeds.sh"})
    project.script("""
        build()
        if phase == '1':
            write('tests/test_weeds.sh', 'true\\n' if turn == 1 else '! test -e bed2/weed\\n')
        else:
            write('bed2/weed') if turn == 1 else Path('bed2/weed').unlink()
    """)
    await herd.start()
    await herd.decide(asked(herd, 2))
    await herd.decide(asked(herd, 1), "reject", "leave the test alone")
    await herd.approve_all()
    assert (landed(project), len(project.prompts("2"))) == ([["bed1/soil.txt"], ["bed2/soil.txt"]], 2)


async def test_work_that_gave_way_gets_a_turn_if_its_phase_has_changed_below_a_shell_comment(herd, project):
    stacked(project, 2)
    project.commit({"PLAN.md": plan_text(2) + "\n```sh\n# water it\nwater 1\n```\n"})
    await herd.start(proof=False)
    await herd.order("cancel", run=row(herd, 1).run)
    project.commit({"PLAN.md": plan_text(2) + "\n```sh\n# water it\nwater 2\n```\n"})
    await herd.start(proof=False)
    assert ["water 2" in prompt for prompt in project.prompts("2")] == [False, True]
