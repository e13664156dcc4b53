import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.scheduling.budget import Budget
from laneherd.engine.boards import take_out
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import board_text, plan_text
from support.tasks import goal_files

pytestmark = pytest.mark.anyio
APART = "1 | | \n2 | | "


def in_one_lane(project, table):
    rows = [("a", number + 1, "") for number in range(len(table.splitlines()))]
    project.commit({"PLAN.md": plan_text(len(rows), table), "board.md": board_text(*rows)})


def beds(herd, ref=None):
    files = herd.project.git("ls-tree", "-r", "--name-only", ref or herd.board.base).split()
    return [int(name[3]) for name in files if name.startswith("bed")]


def ticks(herd, ref):
    return [int(line[-1]) for line in herd.project.git("show", f"{ref}:PLAN.md").splitlines() if "[x]" in line]


def states(herd):
    return {row.work.split()[0]: row.state for lane in herd.board.lanes for row in lane.rows}


def work(herd, number):
    with herd.journal.read() as tx:
        return [each for each in tx.works.all() if each.definition.phases == (str(number),)][-1]


async def sort(herd, *names, until=None, **how):
    told = await herd.post("/work/sort", names=names, **how)
    await herd.run(until)
    return told


async def test_a_drop_names_its_dependants_rebuilds_the_branch_and_asks_anew(herd, project):
    in_one_lane(project, "1 | | \n2 | 1 | \n3 | | \n4 | | ")
    project.configure(commands={"test": f"ls -d bed* | xargs >> {project.root}/log"})
    project.script("build(); phase in '14' and write('shed.txt', phase)")
    await herd.start("board.md", night=True, into="night", proof=False)
    project.commit({"fence.txt": "main"})
    project.git("switch", "--quiet", "night")
    project.commit({"gate.txt": "mine"})
    project.git("merge", "--quiet", "--no-edit", "main")
    project.git("switch", "--quiet", "main")
    await herd.hold(reason="not yet")
    await herd.start("board.md", proof=False)
    await herd.decide(herd.inbox[0])
    old = project.git("rev-parse", "night")
    assert herd.board.state == "unmerged" and not herd.events("board.done")

    asked = await sort(herd, "p1", agreed=[])
    assert [(each.work, each.why) for each in asked.work if each.why] == [
        ("P2 Bed 2", "it needs P1 Bed 1"), ("P4 Bed 4", "its change cannot be applied without P1 Bed 1"),
    ]  # fmt: skip
    assert not asked.done and project.git("rev-parse", "night") == old
    for caller in (Caller("lane", work(herd, 3).run), Caller("coordinator", "jo")):
        with pytest.raises(Refusal, match=r"a lane may not|owner's words"):
            await sort(herd, "P1", caller=caller)

    await sort(herd, "P1", agreed=[each.id for each in asked.work])
    await herd.hold(clear=True)
    [request] = herd.inbox
    assert (beds(herd), ticks(herd, "night"), beds(herd, "main"), project.log()[-1]) == ([3], [3], [], "bed3")
    assert states(herd) == {"P1": "dropped", "P2": "dropped", "P3": "done", "P4": "dropped"}
    assert project.git("show", "night:gate.txt") == "mine" and project.git("rev-list", "night..main") == ""
    assert project.git("rev-parse", take_out.KEPT + old[:12]) == old and 1 in beds(herd, work(herd, 1).branch)
    assert work(herd, 3).merged_as in project.git("rev-list", "night")

    await herd.decide(request)
    assert (herd.board.state, beds(herd, "main"), len(herd.events("board.done"))) == ("done", [3], 1)
    await herd.restart()
    await herd.start("board.md", night=True)
    assert len(project.prompts()) == 4 and herd.inbox == [] and "dropped by owner" in herd.announcement.rows[0].skipped


async def test_overturning_builds_the_work_and_its_dependants_again_and_nothing_else(herd, project):
    in_one_lane(project, "1 | | \n2 | 1 | \n3 | | ")
    project.script("""
        if phase == '1' and 'Nobody' not in prompt: print('Clay or sand?')
        else: build(); write(f'soil{phase}', 'sand' if 'Take sand' in prompt else 'clay'); print('Assumption: clay')
    """)
    await herd.start("board.md", night=True, budget=Budget(turns=3), proof=False)
    [first], earlier = herd.inbox, work(herd, 1)
    [assumption] = await herd.get("/decisions", route="night")
    await sort(herd, again=True, assumption=str(assumption["id"]), hint="Take sand")
    [second], brief = herd.inbox, project.prompts("1")[-1]
    assert all(part in brief for part in ("asked: Clay or sand?", "assumed: clay", "Take sand", earlier.branch))
    assert project.git("show", f"{herd.board.base}:soil1") == "sand" and beds(herd) == [1, 2]
    assert "What it built on has been built again" in project.prompts("2")[1] and project.prompts("3") == []
    assert "Assumed: Clay or sand?" in first.text and "Assumed:" not in second.text
    assert "You asked: Take sand (" in second.text


async def test_a_rejection_goes_to_an_agent_whole_or_drops_what_it_names(herd, project):
    project.write({"PLAN.md": plan_text(2, APART)})
    project.script("build() if phase else write('rake.txt')")
    await herd.start(into="night", proof=False)
    reason = "Add a rake.\n\n" + "bed1/soil.txt:1: deeper\n" * 500
    await herd.decide(herd.inbox[0], "reject", reason)
    assert project.prompts()[-1].count("> bed1/soil.txt:1: deeper") == 500 and "Add a rake." in project.prompts()[-1]
    assert herd.inbox[0].head == project.git("rev-parse", "night") and "rake.txt" in herd.inbox[0].paths
    await herd.decide(herd.inbox[0], "reject", "Drop P1.")
    assert (beds(herd), len(project.prompts()), len(herd.inbox)) == ([2], 3, 1)
    await herd.decide(herd.inbox[0], "reject", "Drop all")
    assert (herd.board.state, herd.board.dropped, herd.inbox, beds(herd)) == ("done", 2, [], [])
    await sort(herd, "P2", again=True)
    assert (beds(herd), len(herd.inbox), project.merges()) == ([2], 1, [])


async def test_work_on_the_base_branch_goes_through_a_revert_that_passes_the_gate(herd, project):
    project.commit({"PLAN.md": plan_text(2, APART), "shed.txt": "old\n"})
    project.script("(build(), phase == '1' and write('shed.txt', 'one')) if phase else write('shed.txt', 'settled')")
    await herd.start(proof=False)
    project.commit({"shed.txt": "one and mine\n"})
    project.configure(approval="merge")
    await herd.start(proof=False)
    told = await sort(herd, "P1")
    [request] = herd.inbox
    assert (
        told.work[0].is_reverted and request.text.startswith("Merge Revert P1 Bed 1") and states(herd)["P1"] == "done"
    )
    assert "conflict with the revert" in project.prompts()[-1] and beds(herd) == [1, 2]
    await herd.decide(request)
    assert (beds(herd), ticks(herd, "main"), project.on_main("shed.txt")) == ([2], [2], "settled")
    assert (states(herd)["P1"], herd.board.state) == ("dropped", "done")
    await sort(herd, "P2", again=True, hint="Deeper")
    await herd.decide(herd.inbox[0])
    assert beds(herd) == [] and "Deeper" in project.prompts("2")[1] and len(project.prompts()) == 4
    await herd.decide(herd.inbox[0])
    await herd.start(proof=False)
    assert (beds(herd), herd.board.state, len(project.prompts())) == ([2], "done", 4)
    project.commit({"PLAN.md": project.on_main("PLAN.md").replace("Bed 1", "Pond") + "\n"})
    await herd.start(proof=False)
    assert states(herd) == {"P1": "dropped", "P2": "done"}
    project.commit({"PLAN.md": project.on_main("PLAN.md").replace("Dig bed 1", "Fill the pond") + "\n"})
    await herd.start(proof=False, until=lambda: states(herd)["P1"] == "working")


async def test_a_revert_by_hand_drops_the_work_until_it_is_taken_back(herd, project):
    project.commit({"PLAN.md": plan_text(2, APART)})
    await herd.start(night=True, into="night", proof=False)
    project.git("switch", "--quiet", "night")
    project.git("revert", "--no-edit", work(herd, 2).merged_as)
    await herd.start(night=True, proof=False)
    assert (states(herd)["P2"], len(project.prompts()), beds(herd)) == ("dropped", 2, [1])
    project.git("revert", "--no-edit", "HEAD")
    await herd.tick()
    assert states(herd)["P2"] == "done" and [each.head for each in herd.inbox] == [project.git("rev-parse", "night")]


async def test_a_commit_of_the_owners_that_builds_on_the_work_is_kept_by_a_revert(herd, project):
    project.commit({"PLAN.md": plan_text(2, APART)})
    project.script("build() if phase else [os.remove(name) for name in os.listdir() if name.endswith('.conflict')]")
    await herd.start(into="night", proof=False)
    project.git("switch", "--quiet", "night")
    project.commit({"bed1/soil.txt": "mine"})
    mine = project.git("rev-parse", "HEAD")
    assert mine[:8] in (await sort(herd, "P1")).obstacle
    assert project.git("rev-parse", "night^") == mine and ticks(herd, "night") == [2]
    assert states(herd)["P1"] == "dropped" and len(herd.inbox) == 1


@pytest.mark.parametrize("is_moved", [False, True])
async def test_a_kill_loses_nothing_and_a_lane_at_work_brings_nothing_back(herd, project, monkeypatch, is_moved):
    in_one_lane(project, APART + "\n3 | | ")
    project.script("phase == '3' and hold(); build()")
    # By its date and its files, P2's rebuilt commit then looks like an amended P1.
    project.env["GIT_AUTHOR_DATE"] = "2024-05-01T12:00:00Z"
    await herd.start("board.md", into="night", proof=False, until=lambda: project.prompts("3"))
    move = take_out._move_branch

    async def killed(*args):
        if is_moved:
            await move(*args)
        raise InterruptedError

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        await herd.crash()
        patch.setattr(take_out, "_move_branch", killed)
        await herd.post("/work/sort", names=["P1"])
    project.release()
    await herd.restart()
    assert (beds(herd), ticks(herd, "night"), len(project.prompts()), len(herd.inbox)) == ([2, 3], [2, 3], 3, 1)
    assert states(herd) == {"P1": "dropped", "P2": "done", "P3": "done"} and not herd.events("pr.undone")


async def test_on_a_hosted_forge_the_pull_request_follows_the_branch(hub, herd, project):
    project.commit({"PLAN.md": plan_text(2, APART)})
    project.git("push", "--quiet", "origin", "main")
    await herd.start(night=True, into="night", proof=False)
    await hub.finish(lambda: herd.inbox)
    await sort(herd, "P1")
    await hub.finish(lambda: herd.inbox)
    assert beds(herd, "origin/night") == [2] and herd.inbox[0].head == hub.tip("night")
    assert len(hub.stage.pulls()) == 3 and "dropped" in hub.pull(3).body.lower()
    await sort(herd, everything=True)
    assert (hub.pull(3).state, herd.inbox, herd.board.state) == ("closed", [], "done")


async def test_a_merged_task_is_reverted_and_built_again_and_one_under_way_stays_dropped(herd, project):
    project.commit(goal_files({1: [], 2: [1]}))
    project.script("'T-2' in prompt[:200] and hold(); write('soil', str(turn))")
    await herd.start(goal="spring", proof=False, until=lambda: len(project.prompts()) == 2)
    await sort(herd, "T-2")
    assert (states(herd), herd.board.state, herd.inbox) == ({"T-1": "done", "T-2": "dropped"}, "done", [])
    await sort(herd, "t-1", again=True, hint="Deeper")
    assert "Dig it." in project.prompts()[2] and "Deeper" in project.prompts()[2] and len(project.prompts()) == 3
    assert [subject for subject in project.merges() if "Bed" in subject] == [
        "Bed T-1 (T-1)", "Revert T-1 Bed T-1", "Bed T-1 (T-1)",
    ]  # fmt: skip
    project.release()
    await sort(herd, "T-2", again=True)
    assert (states(herd)["T-2"], herd.board.state) == ("done", "done")
