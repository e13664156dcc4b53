import pytest

from laneherd.core.errors import Refusal
from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio


async def test_a_plan_without_a_table_or_a_board_runs_in_order_and_leaves_nothing_behind(herd, project):
    project.commit({"PLAN.md": plan_text(3)})
    await herd.start()
    assert project.merges() == ["Garden: P1 Bed 1", "Garden: P2 Bed 2", "Garden: P3 Bed 3"]
    assert "[ ]" not in (project.root / "PLAN.md").read_text()
    assert (herd.board.state, project.worktrees(), project.branches()) == ("done", [], ["main"])
    assert project.git("status", "--porcelain") == ""
    assert [event.kind for event in herd.events(wakes=True)] == ["board.done"]


async def test_the_brief_has_the_plan_the_phases_the_paths_the_port_and_how_to_ask(herd, project):
    board = board_text(("beds", "P1–P2", "")).replace("| beds | |", "| beds | 4321 |").replace("|  | |", "| | big |")
    project.commit({"PLAN.md": plan_text(2, "1 | | bed1/ |\n2 | 1 | bed2/ |"), "board.md": board})
    project.script("build(); sh('echo $LANEHERD_LANE $LANEHERD_PLAN $LANEHERD_PHASES $LANEHERD_MODEL > bed1/env')")
    await herd.start("board.md")
    [brief] = project.prompts()
    for part in ("`PLAN.md`", "Phase 1: Bed 1", "Dig bed 2", "`bed1/`, `bed2/`", "port is 4321", "laneherd ask"):
        assert part in brief
    assert project.on_main("bed1/env") == "beds PLAN.md 1 2 big"


async def test_everything_that_waits_says_why_and_starts_when_that_is_over(herd, project):
    table = """1 | | bed1/, shared/ | Migration
               2 | | bed2/, shared/x.txt |
               3 | | bed3/ | Migration
               4 | 1 | bed4/ |
               5 | | |"""
    project.commit({"PLAN.md": plan_text(5, table)})
    project.configure(approval="merge")
    await herd.start()
    assert {
        lane.name: (lane.state, lane.reason.split(":")[0]) for lane in herd.board.lanes if lane.state != "blocked"
    } == {
        "plan-p2": ("waiting", "writes shared/x.txt, as P1 Bed 1 in lane plan-p1 does"),
        "plan-p3": ("waiting", 'shares the serial marker "migration" with P1 Bed 1 in lane plan-p1'),
        "plan-p4": ("waiting", "waits for P1 to be merged"),
    }
    await herd.approve_all()
    assert (herd.board.state, len(project.merges())) == ("done", 5)


async def test_lanes_max_counts_lanes_at_work_and_what_unlocks_most_goes_first(herd, project):
    project.commit({"PLAN.md": plan_text(3, "1 | | |\n2 | | |\n3 | 2 | |")})
    project.configure(approval="merge", lanes={"max": 1})
    project.script("hold(); build()")
    await herd.start(until=project.prompts)
    assert [lane.state for lane in herd.board.lanes] == ["waiting", "working", "waiting"]
    assert "lanes.max" in herd.lane("plan-p1").reason
    project.release()
    await herd.run()
    assert [lane.state for lane in herd.board.lanes] == ["blocked", "blocked", "waiting"]


async def test_a_repair_waits_for_a_free_lane_too_and_the_board_rests_meanwhile(herd, project):
    project.commit({"PLAN.md": plan_text(3, "1 | | |\n2 | | |\n3 | | |")})
    project.configure(approval="merge", lanes={"max": 1})
    project.script("phase == '2' and hold(); build()")
    await herd.start(until=lambda: herd.inbox and project.prompts("2"))
    await herd.decide(herd.inbox[0], "reject", "deeper", until=lambda: "lanes.max" in herd.lane("plan-p1").reason)
    looks = []
    await herd.tick(until=lambda: looks.append({job.flow for job in herd.executing}) or looks[-5:] == [{"lane"}] * 5)
    assert len(project.prompts("1")) == 1
    project.release()
    await herd.run()
    assert len(project.prompts("1")) == 2


async def test_commands_have_their_own_limit(herd, project):
    project.commit({"PLAN.md": plan_text(3, "1 | | |\n2 | | |\n3 | | |")})
    alone = f"mkdir {project.stage}/busy && sleep 0.2 && rmdir {project.stage}/busy"
    project.configure(commands={"install": alone, "test": alone}, lanes={"max_commands": 1})
    await herd.start()
    assert (herd.board.state, herd.events("lane.repair")) == ("done", [])


async def test_phases_ticked_on_the_base_branch_are_done(herd, project):
    project.commit({"PLAN.md": plan_text(2).replace("[ ] Dig bed 1", "[X] Dig bed 1")})
    await herd.start()
    await herd.start()
    assert (project.merges(), len(project.prompts()), herd.board.merged) == (["Garden: P2 Bed 2"], 1, 2)


async def test_a_phase_without_boxes_is_built_once(herd, project):
    project.commit({"PLAN.md": "# Garden\n## Phase 1: Look\nJust do it.\n## Phase 2: Bed 2\n- [ ] Dig bed 2\n"})
    await herd.start()
    await herd.start()
    assert project.merges() == ["Garden: P1 Look", "Garden: P2 Bed 2"]


async def test_a_new_plan_under_an_old_name_is_new_work(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    await herd.start()
    project.commit({"PLAN.md": plan_text(1).replace("Bed 1", "Pond")})
    project.script("build(); write('pond')")
    await herd.start()
    assert project.merges() == ["Garden: P1 Bed 1", "Garden: P1 Pond"]


async def test_a_row_added_while_the_board_runs_is_picked_up_and_a_broken_board_loses_nothing(herd, project):
    project.commit({"PLAN.md": plan_text(2), "board.md": board_text(("a", "P1", "now"))})
    project.configure(approval="merge")
    await herd.start("board.md")
    project.write({"board.md": board_text(("a", "P1", "now"), ("b", "P7", "now"))})
    await herd.tick()
    await herd.tick()
    [complaint] = herd.events("board.invalid")
    assert "board.md:8" in complaint.text and "board.md:8" in herd.board.reason
    project.write({"board.md": board_text(("a", "P1", "now"), ("b", "P2", "now"))})
    await herd.tick()
    await herd.approve_all()
    assert project.merges() == ["Garden: P1 Bed 1", "Garden: P2 Bed 2"]


async def test_a_gate_waits_in_the_inbox_and_a_rejected_one_is_asked_again_at_the_next_start(herd, project):
    project.commit({"PLAN.md": plan_text(1), "board.md": board_text(("a", "P1", "User: mockups"))})
    await herd.start("board.md")
    [gate] = herd.inbox
    assert ("User: mockups" in gate.text, herd.lane("a").state, project.prompts()) == (True, "blocked", [])
    await herd.decide(gate, "reject", "not drawn yet")
    assert (herd.board.state, herd.inbox) == ("failed", [])
    assert "not drawn yet" in herd.lane("a").reason
    await herd.start("board.md")
    await herd.approve_all()
    assert herd.board.state == "done"


async def test_two_boards_never_build_the_same_phase(herd, project):
    project.commit({"PLAN.md": plan_text(1), "board.md": board_text(("a", "P1", ""))})
    project.configure(approval="merge")
    await herd.start("board.md")
    await herd.start("PLAN.md")
    assert herd.lane().reason == "P1 Bed 1 is being built in lane a of board board"
    await herd.approve_all()
    assert (herd.board.state, len(project.prompts())) == ("done", 1)


async def test_stop_starts_nothing_more_and_start_goes_on(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("hold(); build()")
    await herd.start(until=project.prompts)
    herd.stop()
    project.release()
    await herd.run()
    assert (herd.lane().state, project.merges()) == ("parked", [])
    assert (project.worktrees()[0] / "bed1/soil.txt").exists()
    await herd.start()
    assert (herd.board.state, len(project.prompts())) == ("done", 2)


async def test_a_failed_lane_ends_the_board_and_start_tries_it_again_with_its_work(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("if turn == 1 and phase == '1': write('half.txt'); sys.exit('out of spades')\nbuild()")
    await herd.start()
    assert "out of spades" in herd.inbox[0].text
    await herd.decide(herd.inbox[0], "answer", "abandon")
    assert (herd.board.state, herd.lane().state) == ("failed", "failed")
    await herd.start()
    assert (herd.board.state, project.on_main("half.txt")) == ("done", "made")


async def test_start_tries_again_a_lane_whose_failure_waits_in_the_inbox(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("turn == 1 and sys.exit('out of spades'); build()")
    await herd.start()
    await herd.start()
    assert (herd.board.state, herd.inbox, len(herd.events("lane.started"))) == ("done", [], 1)


async def test_start_refuses_an_agent_that_is_not_installed(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(agents={"default": "x", "profiles": {"x": {"kind": "command", "command": ["no-such-agent"]}}})
    with pytest.raises(Refusal, match="no-such-agent is not found"):
        await herd.start()


async def test_start_says_when_a_pipeline_would_pass_over_the_reviewers(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(check={"reviewers": [{"name": "plan"}]})
    project.pipeline("steps:\n- uses: worktree.open")
    await herd.start(until=lambda: True)
    assert "no reviewer in the pipeline lane, which lacks the step lane.review" in herd.announcement.runs
