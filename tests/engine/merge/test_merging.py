import pytest

from laneherd.adapters.git import merging
from laneherd.core.errors import Refusal
from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio


@pytest.fixture
async def asked(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    return herd.inbox[0]


async def test_with_no_commands_start_says_so_and_every_merge_asks(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(commands={})
    await herd.start()
    assert "nothing will be checked" in herd.announcement.runs[-1]
    assert ([request.kind for request in herd.inbox], project.merges()) == (["approval"], [])


async def test_an_approval_covers_its_commit_with_the_base_cleanly_merged_in(herd, project, asked):
    project.commit({"elsewhere.txt": "x"})
    await herd.decide(asked)
    assert (herd.board.state, len(herd.events("request.approval"))) == ("done", 1)
    assert project.git("rev-list", "--merges", "main") == ""


async def test_a_new_head_supersedes_the_request_and_is_verified(herd, project, asked):
    project.commit({"bed1/late.txt": "x"}, cwd=project.worktrees()[0])
    with pytest.raises(Refusal, match="a new commit supersedes it"):
        await herd.decide(asked)
    await herd.run()
    [again] = herd.inbox
    assert (again.id != asked.id, "late.txt" in again.text, project.merges()) == (True, True, [])
    assert (herd.performed.count("lane.verify"), len(project.prompts())) == (2, 1)


async def test_a_commit_after_the_approval_is_not_merged_under_it(herd, project, asked):
    await herd.decide(asked, until=lambda: True)
    project.commit({"bed1/late.txt": "x"}, cwd=project.worktrees()[0])
    await herd.run()
    assert (len(herd.inbox), project.merges()) == (1, [])


async def test_the_first_decision_wins(herd, project, asked):
    await herd.decide(asked, until=lambda: True)
    with pytest.raises(Refusal, match="already approved by owner"):
        await herd.decide(asked, "reject", "on second thoughts")


async def test_an_approved_merge_waits_while_the_board_is_stopped(herd, project, asked):
    herd.stop()
    await herd.decide(asked)
    assert project.merges() == []
    await herd.start()
    assert project.merges() == ["Garden: P1 Bed 1"]


async def test_work_merged_by_hand_ends_without_a_repair_or_a_second_merge(herd, project, asked):
    project.git("merge", "--squash", herd.lane().branch)
    project.git("commit", "--message=By hand")
    project.commit({"bed1/soil.txt": "changed again\n"})
    await herd.tick()
    assert (herd.board.state, herd.inbox, project.merges(), len(project.prompts())) == ("done", [], [], 1)
    assert (project.worktrees(), project.branches()) == ([], ["main"])


async def test_waiting_work_is_sought_in_the_base_again_only_once_that_has_moved(herd, project, asked, monkeypatch):
    await herd.tick()
    sought, merged_as = [], merging.merged_as
    monkeypatch.setattr(
        merging, "merged_as", lambda git, tip, change: sought.append(tip) or merged_as(git, tip, change)
    )
    await herd.tick()
    project.commit({"other.txt": "moved\n"})
    await herd.tick()
    await herd.tick()
    assert (sought, herd.inbox) == ([project.git("rev-parse", "main")], [asked])


async def test_under_publish_one_approval_covers_an_unchanged_head(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="publish")
    await herd.start()
    assert herd.events("pr.published") == []
    await herd.decide(herd.inbox[0])
    assert herd.board.state == "done"


async def test_the_gate_holds_whatever_the_pipeline_leaves_out(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge", commands={"test": "exit 1"})
    project.pipeline(
        "steps: [uses: worktree.open, run: touch x; git add x; git commit -m x, uses: pr.publish, uses: merge.wait]"
    )
    await herd.start()
    await herd.decide(herd.inbox[0])
    assert (herd.lane().state, project.merges()) == ("blocked", [])
    assert "exit code 1" in herd.inbox[0].text


async def test_the_owner_s_own_file_is_never_overwritten(herd, project, asked):
    project.write({"bed1/soil.txt": "mine\n"})
    await herd.decide(asked)
    await herd.tick()
    [obstacle] = herd.inbox
    assert ("bed1/soil.txt" in obstacle.text, (project.root / "bed1/soil.txt").read_text()) == (True, "mine\n")
    assert (len(herd.events("request.failure")), len(project.prompts()), project.merges()) == (1, 1, [])
    await herd.decide(obstacle, "answer", "retry")
    assert [request.topic for request in herd.inbox] == ["checkout"]
    (project.root / "bed1/soil.txt").unlink()
    await herd.tick()
    assert (herd.board.state, herd.inbox) == ("done", [])


async def test_an_owner_on_another_branch_is_left_alone(herd, project, asked):
    project.git("switch", "--create", "mine")
    project.write({"README.md": "edited\n"})
    await herd.decide(asked)
    assert (herd.board.state, project.git("status", "--porcelain")) == ("done", "M README.md")
    assert not (project.root / "bed1").exists()


async def test_killed_between_the_merge_and_its_record_the_work_is_closed_once(herd, project, asked, monkeypatch):
    def die(*args, **how):
        raise InterruptedError

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr("laneherd.journal.merges.land", die)
        await herd.decide(asked)
    assert (project.merges(), herd.events("pr.merged")) == (["Garden: P1 Bed 1"], [])
    await herd.run()
    assert (project.merges(), len(herd.events("pr.merged")), herd.board.state) == (["Garden: P1 Bed 1"], 1, "done")


def plan_request(herd):
    [request] = [request for request in herd.inbox if request.lane is None]
    return request


@pytest.fixture
async def fresh(herd, project):
    project.write({"PLAN.md": plan_text(2), "board.md": board_text(("a", "P1", ""), ("b", "P2", ""))})
    project.configure(approval="merge")
    await herd.start("board.md")


async def test_a_fresh_plan_lands_through_one_approval_and_lanes_work_meanwhile(herd, project, fresh):
    lanes = [request for request in herd.inbox if request.lane]
    assert len(lanes) == 2 and "board.md" not in lanes[0].text
    for request in lanes:
        await herd.decide(request)
    assert (project.merges(), "after the plan" in herd.lane("a").reason) == ([], True)
    project.commit({"elsewhere.txt": "x"})
    await herd.decide(plan_request(herd))
    assert project.merges() == ["Add the plan: Garden", "Garden: P1 Bed 1", "Garden: P2 Bed 2"]
    assert (project.git("status", "--porcelain"), project.branches(), len(project.prompts())) == ("", ["main"], 2)


async def test_a_plan_edited_before_its_approval_is_asked_for_anew(herd, project, fresh):
    first = plan_request(herd)
    project.write({"PLAN.md": plan_text(2).replace("# Garden", "# Orchard")})
    await herd.tick()
    assert plan_request(herd).id != first.id
    await herd.approve_all()
    assert project.on_main("PLAN.md") == plan_text(2).replace("# Garden", "# Orchard").replace("[ ]", "[x]").strip()
    assert (project.branches(), len(project.prompts())) == (["main"], 2)


async def test_a_rejected_plan_stays_off_the_base_branch_until_the_owner_commits_it(herd, project, fresh):
    await herd.decide(plan_request(herd), "reject", "not yet")
    await herd.approve_all()
    assert (project.merges(), "not yet" in herd.board.reason) == ([], True)
    project.commit({name: (project.root / name).read_text() for name in ("PLAN.md", "board.md")})
    await herd.tick()
    assert (project.merges(), project.branches()) == (["Garden: P1 Bed 1", "Garden: P2 Bed 2"], ["main"])


async def test_under_never_start_covers_the_plan_but_not_a_later_edit(herd, project):
    project.write({"PLAN.md": plan_text(1)})
    project.script("hold(); build()")
    await herd.start(until=lambda: project.prompts() and project.merges())
    project.write({"PLAN.md": plan_text(2)})
    project.release()
    await herd.tick()
    assert project.merges() == ["Add the plan: Garden"]
    await herd.decide(plan_request(herd))
    assert project.merges()[1:] == ["Update the plan: Garden", "Garden: P1 Bed 1", "Garden: P2 Bed 2"]


async def test_a_plan_that_is_only_on_the_owner_s_branch_lands_once(herd, project):
    project.git("switch", "--create", "mine")
    project.commit({"PLAN.md": plan_text(2), "private.txt": "x"})
    await herd.start(base="main")
    assert project.merges() == ["Add the plan: Garden", "Garden: P1 Bed 1", "Garden: P2 Bed 2"]
    assert "private.txt" not in project.git("ls-tree", "--name-only", "main")


async def test_work_that_was_undone_does_not_read_as_merged(herd, project, asked):
    project.script("sh('git reset --hard main')")
    await herd.decide(asked, "reject", "undo it")
    await herd.tick()
    assert ([request.kind for request in herd.inbox], herd.events("pr.merged")) == (["failure"], [])


async def test_merging_by_hand_settles_a_failure_request_too(herd, project, asked):
    project.script("sys.exit(1)")
    await herd.decide(asked, "reject", "no")
    prompts = len(project.prompts())
    project.git("merge", herd.lane().branch)
    await herd.tick()
    assert (herd.board.state, len(project.prompts())) == ("done", prompts)


async def test_ticking_abandoned_work_by_hand_keeps_its_branch(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.configure(approval="merge")
    await herd.start()
    branch = herd.lane().branch
    project.script("phase == '2' and build() or phase == '1' and sys.exit(1)")
    await herd.decide(herd.inbox[0], "reject", "no")
    await herd.decide(herd.inbox[0], "answer", "abandon")
    project.commit({"PLAN.md": plan_text(2).replace("[ ] Dig bed 1", "[x] Dig bed 1")})
    await herd.start()
    await herd.approve_all()
    assert (herd.board.state, project.branches()) == ("done", [branch, "main"])


async def test_work_whose_row_was_removed_asks_before_it_merges(herd, project):
    project.commit({"PLAN.md": plan_text(2), "board.md": board_text(("a", "P1", ""), ("b", "P2", ""))})
    project.script("phase == '1' and hold(); build()")
    await herd.start("board.md", until=lambda: project.prompts("1"))
    project.commit({"board.md": board_text(("b", "P2", ""))})
    await herd.tick(until=project.merges)
    project.release()
    await herd.run()
    assert ("no longer on the board" in herd.inbox[0].text, project.merges()) == (True, ["Garden: P2 Bed 2"])


async def test_a_lane_that_carried_the_plan_cannot_undo_another_s_work(herd, project):
    project.write({"PLAN.md": plan_text(2, "1 | | bed1/ |\n2 | | bed2/ |")})
    project.script("if phase == '2' and turn == 1: hold(); sh('git merge -X theirs main; git rm -r bed1')\nbuild()")
    await herd.start(until=lambda: len(project.merges()) == 2)
    project.release()
    await herd.run(until=lambda: len(project.prompts("2")) > 1)
    assert "- bed1/soil.txt" in project.prompts("2")[1]


async def test_a_rejected_edit_of_the_plan_does_not_land_unasked_with_a_lane(herd, project):
    original = plan_text(2, "1 | | |\n2 | | |")
    project.commit({"PLAN.md": original, "board.md": board_text(("a", "P1", "User: go"))})
    project.script("hold(); sh('git merge main'); build()")
    await herd.start("board.md")
    project.write({"PLAN.md": original.replace("# Garden", "# Rejected")})
    await herd.decide(herd.inbox[0], until=project.prompts)
    await herd.run(until=lambda: herd.inbox)
    await herd.decide(plan_request(herd), "reject", "no", until=lambda: True)
    project.commit({"PLAN.md": original, "elsewhere.txt": "x"})
    project.release()
    await herd.tick()
    assert ("carries a version of the plan" in herd.inbox[0].text, project.merges()) == (True, [])
