"""Nothing that is dropped lands, and nothing that was asked for is forgotten."""

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.scheduling.budget import Budget
from laneherd.engine.history.pruning import prune
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import board_text, plan_text
from support.tracker_boards import JiraBoard

pytestmark = pytest.mark.anyio
APART = "1 | | \n2 | | "


def files(herd, ref):
    return herd.project.git("ls-tree", "--name-only", ref).split()


def states(herd):
    return {row.work.split()[0]: row.state for lane in herd.board.lanes for row in lane.rows}


async def sort(herd, *names, **how):
    told = await herd.post("/work/sort", names=names, **how)
    await herd.run()
    return told


async def reject(herd, reason, **how):
    told = await herd.post(f"/requests/{herd.inbox[0].id}", verb="reject", text=reason, **how)
    await herd.run()
    return told


async def test_a_rejection_says_what_went_with_it_and_the_next_request_what_was_not_done(herd, project):
    project.commit({"PLAN.md": plan_text(3, APART + "\n3 | | ") + "\n## Decisions\n\n| Decision | Answer |\n|-|-|\n"})
    project.commit({"board.md": board_text(*(("a", number, "") for number in "123"))})
    project.script("""
        if phase: build(); phase in '12' and write('shed.txt', phase); sh(f'echo "| Soil {phase} | clay |" >> PLAN.md')
        else: print('No change needed: it is fine')
    """)
    await herd.start("board.md", night=True, into="night", budget=Budget(turns=4), proof=False)
    jo = Caller("coordinator", "jo")
    told = await reject(herd, "Remove P1 and P2 from the table in the README", caller=jo)
    assert "bed1" in files(herd, "night") and "Nothing is dropped" in told["followed"]
    assert "NOT done" in herd.inbox[0].text.splitlines()[1] and "no change is needed" in herd.inbox[0].text
    # A coordinator's rejections buy no more turns.
    await reject(herd, "Add a rake", caller=jo)
    assert len(project.prompts()) == 4 and "budget of 4 turns" in herd.inbox[0].text.splitlines()[1]

    told = await reject(herd, "Drop P1")
    assert "P2 Bed 2 (its change cannot be applied without P1 Bed 1)" in told["followed"]
    assert [line for line in project.git("show", "night:PLAN.md").splitlines() if "Soil" in line] == [
        "| Soil 3 | clay |"
    ]


async def test_dropped_work_that_is_pushed_back_is_named_in_a_new_request(herd, project):
    project.commit({"PLAN.md": plan_text(2, APART), "board.md": board_text(("a", 1, ""), ("a", 2, ""))})
    await herd.start("board.md", into="night", proof=False)
    project.git("branch", "stale", "night")
    await sort(herd, "P1")
    project.git("switch", "--quiet", "night")
    project.git("merge", "--quiet", "--no-edit", "--strategy-option=theirs", "stale")
    project.git("switch", "--quiet", "main")
    await herd.tick()
    [request] = herd.inbox
    assert states(herd)["P1"] == "done" and "P1 Bed 1 was dropped, and is back" in request.text
    await sort(herd, "P1")
    await herd.decide(herd.inbox[0])
    assert [name for name in files(herd, "main") if "bed" in name] == ["bed2"]


async def test_a_branch_does_not_land_while_its_revert_has_failed(herd, project):
    project.commit({"PLAN.md": plan_text(2, APART)})
    project.script("phase and build()")
    await herd.start(night=True, into="night", proof=False)
    project.git("switch", "--quiet", "night")
    project.commit({"bed1/soil.txt": "mine"})
    project.git("switch", "--quiet", "main")
    await sort(herd, "P1")
    [request] = herd.inbox
    await herd.decide(request)
    assert "bed1" not in files(herd, "main") and "P1 Bed 1 is NOT taken out" in request.text
    await sort(herd, "revert")
    await herd.decide(herd.inbox[0])
    assert "bed1" in files(herd, "main")


async def test_a_revert_goes_through_the_projects_own_pipeline_also_after_pruning(herd, project):
    project.pipeline(f"""
        steps:
          - uses: worktree.open
          - {{uses: agent.prompt, with: {{prompt: "${{{{ work.brief }}}}"}}}}
          - uses: lane.verify
          - run: echo "audit" bed* >> {project.root}/log
          - uses: pr.publish
          - uses: merge.wait
          - uses: worktree.close
    """)
    project.commit({"PLAN.md": plan_text(1)})
    await herd.start(proof=False)
    await herd.later(100 * 86400)
    await prune(herd.services, 0)
    with herd.journal.read() as tx:
        assert all(run.pruned for run in tx.runs.all())
    await sort(herd, "P1")
    assert (project.log(), len(project.prompts()), states(herd)["P1"]) == (["audit bed1", "audit bed*"], 1, "dropped")


async def test_work_of_another_board_on_the_branch_keeps_its_prerequisite(herd, project):
    boards = {"one.md": board_text(("a", 1, "")), "two.md": board_text(("b", 2, ""))}
    project.commit({"PLAN.md": plan_text(2, "1 | | \n2 | 1 | "), **boards})
    for path in boards:
        await herd.start(path, into="night", proof=False)
    with pytest.raises(Refusal, match="P2 Bed 2 of the board two needs P1"):
        await sort(herd, "P1")
    await reject(herd, "Drop P1 and P2")
    assert not {"bed1", "bed2"} & set(files(herd, "night")) and len(project.prompts()) == 2


async def test_a_fix_is_built_again_after_the_work_that_it_changed(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("build() if phase else sh('echo deeper >> bed1/soil.txt')")
    await herd.start(into="night", proof=False)
    await reject(herd, "Dig deeper")
    herd.stop()
    await sort(herd, "P1", again=True)
    await herd.restart()
    await herd.start(into="night", proof=False)
    assert (project.git("show", "night:bed1/soil.txt"), len(project.prompts())) == ("made\ndeeper", 4)
    await sort(herd, "P1")
    with pytest.raises(Refusal, match="needs P1 Bed 1, which is not merged"):
        await sort(herd, "fix", again=True)


async def test_a_dropped_lanes_pull_request_is_closed_and_a_merge_on_the_forge_is_not_missed(hub, herd, project):
    project.commit({"PLAN.md": plan_text(2, APART), "board.md": board_text(("a", 1, ""), ("a", 2, ""))})
    project.git("push", "--quiet", "origin", "main")
    await herd.start("board.md", into="night", proof=False)
    await hub.finish(lambda: len(hub.stage.pulls()) == 2)
    await sort(herd, "P2")
    assert hub.pull(2).state == "closed" and hub.head(2)
    await hub.finish(lambda: herd.inbox)
    # A squash, of which the watcher has yet to hear.
    hub.push({name: project.git("show", f"origin/night:{name}") + "\n" for name in ("PLAN.md", "bed1/soil.txt")})
    told = await sort(herd, "P1")
    assert (told.base, told.work[0].is_reverted) == ("main", True)


async def test_a_branch_that_refuses_a_forced_push_gets_a_revert(hub, herd, project):
    await herd.start(into="night", proof=False)
    await hub.finish(lambda: herd.inbox)
    project.git("config", "receive.denyNonFastForwards", "true", cwd=hub.stage.remote)
    told = await sort(herd, "P1")
    assert (told.work[0].is_reverted, states(herd)["P1"], len(hub.stage.pulls())) == (True, "done", 3)


async def test_a_reverted_ticket_is_nothing_to_build_on_and_a_pruned_one_is_still_briefed(herd, project):
    with JiraBoard() as jira:
        jira.board(project)
        jira.add(1)
        project.script("write(f'bed{len((stage / \"prompts\").read_text())}')")
        await herd.start("shop", proof=False)
        await herd.later(100 * 86400)
        await prune(herd.services, 0)
        told = await sort(herd, jira.key(1))
        jira.add(2, [1])
        await herd.later(3600)
        await herd.start("shop", proof=False)
        assert (told.stay_done, len(project.prompts())) == ([jira.key(1)], 1)
        await sort(herd, jira.key(1), again=True)
        assert "Bed 1" in project.prompts()[1]
