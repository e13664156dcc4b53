import re

import pytest

from laneherd.adapters.project.task_files import PlanningFiles
from laneherd.core.errors import Refusal
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.tasks import goal_files, task_text
from support.tracker_boards import GRAPH

pytestmark = pytest.mark.anyio


def statuses(root):
    planning = PlanningFiles(root).read()
    return {id: task.status for id, task in planning.tasks.items()} | {"goal": planning.goals["spring"].state}


def built(project):
    return [found[1] for subject in project.merges() if (found := re.search(r"\((T-\d+)\)$", subject))]


def planning_clone(project, name, files=None):
    """Of a planning repository with a remote, which the first call fills."""
    remote, clone = project.stage / "planning.git", project.stage / name
    project.git("init", "--quiet", "--bare", "--initial-branch=main", str(remote))
    project.git("clone", "--quiet", str(remote), str(clone))
    if files:
        project.commit(files, clone)
        project.git("push", "--quiet", "origin", "HEAD", cwd=clone)
    return clone


async def test_a_goal_of_a_dozen_tasks_is_merged_in_order_and_its_statuses_are_committed(herd, project):
    project.commit(goal_files(GRAPH))
    await herd.start(goal="spring")
    order = built(project)
    assert (herd.board.state, herd.board.name, len(order)) == ("done", "spring", 12)
    assert all(order.index(f"T-{need}") < order.index(f"T-{n}") for n, needs in GRAPH.items() for need in needs)
    assert set(statuses(project.root).values()) == {"review"}
    assert (project.git("status", "--porcelain"), project.git("for-each-ref", "refs/laneherd")) == ("", "")
    assert re.search(
        r"## Progress\n\n- [\d-]+: Merged into main as \w{8}\.\n  > Dug T-3\.$", project.on_main("tasks/T-3.md")
    )
    assert re.search(r"## Runs\n\n- .*all is built.\n  Merged, for review: T-", project.on_main("plans/spring-goal.md"))
    [prompt] = project.prompts("T-3")
    assert all(part in prompt for part in ("> Dig it.", "T-1:\n> - 20", "> Plant early."))
    assert (project.worktrees(), project.branches()) == ([], ["main"])


async def test_a_run_stops_at_its_budget_and_leaves_what_waits_or_is_another_stream_s(herd, project):
    files = goal_files({1: [], 2: [], 3: [], 4: [], 5: [4], 6: []}, budget="2 runs")
    files |= {"tasks/T-1.md": task_text("T-1", owner="S2"), "tasks/T-2.md": task_text("T-2", status="decision")}
    project.write(files)
    project.configure(lanes={"max": 1})
    await herd.start(goal="spring")
    assert (built(project), herd.board.state) == (["T-4", "T-3"], "done")
    assert "budget is spent.\n  Merged, for review: T-4, T-3\n  Left: T-1 (open)" in project.on_main(
        "plans/spring-goal.md"
    )
    with pytest.raises(Refusal, match="not approved: its state is review"):
        await herd.start(goal="spring")
    PlanningFiles(project.root).set("plans/spring-goal.md", {"state": "approved", "budget": "4h"})
    await herd.start("spring")
    assert [herd.lane(name).reason for name in ("T-1", "T-2")] == ["it is owned by S2", "it waits for a decision"]
    assert (built(project)[2:], project.on_main("plans/spring-goal.md").count("by laneherd")) == (["T-5", "T-6"], 2)


async def test_when_its_time_is_spent_what_runs_is_finished_and_nothing_more_starts(herd, project):
    project.commit(goal_files({1: [], 2: [1]}, budget="4h"))
    project.configure(approval="merge")
    await herd.start(goal="spring")
    await herd.later(4 * 3600)
    await herd.approve_all()
    assert statuses(project.root) == {"T-1": "review", "T-2": "open", "goal": "review"}


async def test_a_task_that_is_dropped_while_its_approval_waits_is_not_merged(herd, project):
    project.commit(goal_files({1: []}))
    project.configure(approval="merge")
    await herd.start(goal="spring")
    assert statuses(project.root) == {"T-1": "in-progress", "goal": "running"}
    herd.stop()
    await herd.run()
    await herd.decide(herd.inbox[0])
    PlanningFiles(project.root).set("tasks/T-1.md", {"status": "dropped"})
    await herd.start(goal="spring")
    assert (built(project), statuses(project.root)["T-1"], len(project.worktrees())) == ([], "dropped", 1)


async def test_a_lane_may_not_edit_the_task_files_and_a_failure_leaves_the_goal_approved(herd, project):
    project.commit(
        goal_files({1: []}, under=".planr/")
        | {"planr.config.json": '{"tasksDir": ".planr/tasks", "goalsDir": ".planr/plans"}'}
    )
    project.script("build(); write('.planr/tasks/T-1.md', 'done')")
    project.pipeline("steps: [{uses: worktree.open}, {uses: agent.prompt, with: {prompt: go}}, {uses: lane.verify}]")
    await herd.start(goal="spring")
    assert "- .planr/tasks/T-1.md" in herd.inbox[0].text
    await herd.decide(herd.inbox[0], "answer", "abandon")
    assert (herd.board.state, statuses(project.root)) == ("failed", {"T-1": "in-progress", "goal": "approved"})
    (project.root / ".laneherd/pipelines/lane.yaml").unlink()
    project.script("sh('git checkout HEAD~ .planr')")
    await herd.start(goal="spring")
    assert (built(project), statuses(project.root)) == (["T-1"], {"T-1": "review", "goal": "review"})


async def test_a_separate_planning_repository_is_pushed_past_what_others_push(herd, project):
    ours, theirs = planning_clone(project, "ours", goal_files({1: [], 2: [1]})), planning_clone(project, "theirs")
    project.configure(approval="merge")
    await herd.start(goal="spring", root=str(ours))
    project.git("pull", "--quiet", cwd=theirs)
    assert statuses(theirs) == {"T-1": "in-progress", "T-2": "open", "goal": "running"}
    project.commit({"tasks/T-9.md": task_text("T-9")}, theirs)
    project.git("push", "--quiet", cwd=theirs)
    await herd.approve_all()
    project.git("pull", "--quiet", cwd=theirs)
    assert statuses(theirs) == statuses(ours) == {"T-1": "review", "T-2": "review", "T-9": "open", "goal": "review"}
    assert (len(project.merges()), "claims" in project.git("ls-remote", "origin", cwd=ours)) == (2, False)


async def test_a_task_in_two_goals_that_run_at_once_is_built_once(herd, project):
    files = goal_files({1: []})
    project.commit(files | {"plans/summer-goal.md": files["plans/spring-goal.md"]})
    project.script("hold(); build()")
    await herd.start(goal="spring", until=lambda: True)
    await herd.start(goal="summer", until=project.prompts)
    project.release()
    await herd.run()
    assert (built(project), len(herd.events("lane.started")), len(herd.events("board.done"))) == (["T-1"], 1, 2)


async def test_on_a_hosted_forge_the_statuses_get_one_pull_request_at_the_end(hub, herd, project):
    project.commit(goal_files({1: [], 2: [1]}))
    project.git("push", "--quiet", "origin", "main")
    await herd.start(goal="spring")
    assert "refs/laneherd/claims/tasks/T-1" in project.git("ls-remote", "origin")
    await hub.finish()
    assert ("status: review" in hub.on_origin("tasks/T-2.md"), len(hub.stage.pulls())) == (True, 3)
    assert (project.git("status", "--porcelain"), project.git("rev-parse", "main")) == ("", hub.tip())
    assert ("claims" in project.git("ls-remote", "origin"), project.branches()) == (False, ["main"])


async def test_plan_first_builds_only_the_plan_that_is_approved(herd, project):
    project.commit(goal_files({1: []}) | {"tasks/T-1.md": task_text("T-1", labels="[plan-first]")})
    project.script("build() if 'It is approved' in prompt else print(f'Plan {turn}')")
    await herd.start(goal="spring")
    assert "the plan of 1 row, before it is built" in herd.announcement.asks
    await herd.decide(herd.inbox[0], "reject", "Too deep")
    assert (herd.inbox[0].text.endswith("> Plan 2"), built(project)) == (True, [])
    await herd.decide(herd.inbox[0])
    _, revising, building = project.prompts()
    assert ("Plan 1" in revising, "> Too deep" in revising, building.endswith("Plan 2")) == (True, True, True)
    assert (built(project), "> Dug T-1." in project.on_main("tasks/T-1.md")) == (["T-1"], True)


async def test_the_gate_sees_a_task_that_another_clone_has_just_dropped(herd, project):
    ours, theirs = planning_clone(project, "ours", goal_files({1: []})), planning_clone(project, "theirs")
    project.configure(approval="merge")
    await herd.start(goal="spring", root=str(ours))
    project.git("pull", "--quiet", cwd=theirs)
    project.commit({"tasks/T-1.md": task_text("T-1", status="dropped")}, theirs)
    project.git("push", "--quiet", cwd=theirs)
    await herd.approve_all()
    assert (built(project), statuses(ours)["T-1"]) == ([], "dropped")


async def test_a_task_that_is_dropped_on_the_forge_is_not_merged_though_the_checkout_stays_behind(hub, herd, project):
    project.commit(goal_files({1: []}))
    project.git("push", "--quiet", "origin", "main")
    await herd.start(goal="spring")
    hub.push({"tasks/T-1.md": task_text("T-1", status="dropped")}, "main")
    await hub.finish()
    assert (herd.lane("T-1").reason, hub.pull(1).state) == ("cancelled: its status is dropped", "open")
    assert "status: dropped" in hub.on_origin("tasks/T-1.md")


async def test_a_checkout_of_an_older_branch_does_not_get_a_merged_task_built_again(herd, project):
    project.commit(goal_files({1: []}))
    project.git("branch", "older")
    await herd.start(goal="spring")
    project.git("checkout", "--quiet", "older")
    await herd.start(goal="spring")
    assert ([row.done for row in herd.announcement.rows], len(herd.events("lane.started"))) == ([True], 1)


async def test_a_status_that_is_stashed_before_it_is_shared_is_written_again(hub, herd, project):
    project.commit(goal_files({1: [], 2: [1]}))
    project.git("push", "--quiet", "origin", "main")
    await herd.start(goal="spring")
    await hub.finish(until=lambda: project.prompts("T-2"))
    project.git("stash", "push", "--quiet", "tasks/T-1.md")
    await hub.finish()
    assert ["status: review" in hub.on_origin(f"tasks/T-{n}.md") for n in (1, 2)] == [True, True]


@pytest.mark.parametrize("status", ["dropped", "blocked"])
async def test_a_merged_task_that_is_taken_back_satisfies_nothing(status, herd, project):
    project.commit(goal_files({1: [], 2: [1]}, budget="1 run"))
    await herd.start(goal="spring")
    PlanningFiles(project.root).set("tasks/T-1.md", {"status": status})
    PlanningFiles(project.root).set("plans/spring-goal.md", {"state": "approved"})
    await herd.start(goal="spring")
    assert (built(project), herd.lane("T-2").reason) == (["T-1"], "waits for T-1")


async def test_a_task_whose_pipeline_is_missing_holds_up_no_other(herd, project):
    project.commit(goal_files({1: [], 2: [1], 3: [1]}))
    project.configure(approval="merge")
    await herd.start(goal="spring")
    PlanningFiles(project.root).set("tasks/T-2.md", {"pipeline": "nowhere"})
    await herd.approve_all()
    assert (built(project), "nowhere" in herd.lane("T-2").reason) == (["T-1", "T-3"], True)


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("plans/spring-goal.md", "T-1, ", "", "it is not in the scope of the goal spring"),
        ("plans/spring-goal.md", "running", "draft", "the goal's state is draft"),
        ("tasks/T-1.md", "[]", "[T-3]", "it waits for T-3"),
        ("tasks/T-1.md", "in-progress", "open", "its status is open"),
        ("tasks/T-1.md", "in-progress", "review", "its status is review"),
    ],
)
async def test_second_thoughts_about_a_task_under_way_make_its_merge_ask_and_hold_what_follows(
    file, old, new, reason, herd, project
):
    project.commit(goal_files({1: [], 2: [1]}) | {"tasks/T-3.md": task_text("T-3")})
    project.script("hold(); build()")
    await herd.start(goal="spring", until=lambda: herd.has_seen_its_ticket_started)
    PlanningFiles(project.root).edit(file, lambda text: text.replace(old, new))
    project.release()
    await herd.tick()
    assert (f"since it began: {reason}." in herd.inbox[0].text, built(project), project.prompts("T-2")) == (
        True,
        [],
        [],
    )


async def launch(herd, id, **how):
    await herd.post("/tickets/launch", id=id, **how)
    herd.board_id = 1


@pytest.fixture
async def half_built(herd, project):
    """T-1 is merged, and T-2, which depends on it, waits for its approval."""
    project.commit(goal_files({1: [], 2: [1], 3: []}))
    project.configure(approval="merge")
    await launch(herd, "T-1")
    await launch(herd, "T-2", when_unblocked=True)
    await herd.up()
    await herd.decide(herd.inbox[0])


async def test_a_launch_does_not_accept_settings_that_the_owner_has_rejected(herd, project, half_built):
    project.configure(approval="never")
    await herd.tick()
    await herd.decide(next(request for request in herd.inbox if request.topic == "settings"), "reject", "no")
    await launch(herd, "T-3")
    await herd.run()
    assert (built(project), herd.events("settings.accepted")) == (["T-1"], [])


async def test_a_launch_of_another_task_does_not_let_work_go_on_without_what_was_undone(herd, project, half_built):
    project.git("rm", "-r", "bedT-1")
    project.git("commit", "--message=By hand")
    await herd.tick()
    await launch(herd, "T-3")
    await herd.run()
    for request in [request for request in herd.inbox if request.topic == "merge"]:
        await herd.decide(request)
    assert built(project) == ["T-1", "T-3"]


async def test_a_launch_that_waits_for_a_task_that_fails_does_not_keep_the_board_running(herd, project):
    project.commit(goal_files({1: [], 2: [1]}))
    project.script("sys.exit(3)")
    await launch(herd, "T-1")
    await launch(herd, "T-2", when_unblocked=True)
    await herd.run()
    await herd.decide(herd.inbox[0], "answer", "abandon")
    assert (herd.board.state, statuses(project.root)["goal"]) == ("failed", "approved")


async def test_launch_builds_a_task_that_was_merged_and_is_open_again(herd, project):
    project.commit(goal_files({1: [], 2: []}))
    project.script("build(); write(f'turn{turn}')")
    for _ in range(2):
        PlanningFiles(project.root).set("tasks/T-1.md", {"status": "open"})
        await launch(herd, "T-1")
        await herd.run()
    assert built(project) == ["T-1", "T-1"]


async def test_start_names_the_budget_what_is_dropped_and_keys_that_are_mistyped(herd, project):
    files = goal_files({1: [], 2: []}, budget="0 runs\nstraem: S2")
    project.commit(
        files | {"tasks/T-1.md": task_text("T-1", status="dropped"), "tasks/T-2.md": task_text("T-2", label="x")}
    )
    await herd.start(goal="spring")
    assert [(row.done, row.skipped) for row in herd.announcement.rows] == [
        (False, "its status is dropped"),
        (False, None),
    ]
    assert herd.announcement.runs[-3:] == [
        "within the goal's budget, 0 runs",
        'warning: plans/spring-goal.md:6: the key "straem" means nothing; did you mean "stream"?',
        'warning: tasks/T-2.md:7: the key "label" means nothing; did you mean "labels"?',
    ]


async def test_each_new_doubt_is_asked_about_and_costs_no_repair(herd, project):
    project.commit(goal_files({1: []}))
    project.configure(approval="merge")
    await herd.start(goal="spring")
    for status in [*("blocked", "in-progress") * 6, "review"]:
        PlanningFiles(project.root).set("tasks/T-1.md", {"status": status})
        await herd.tick()
        [request] = herd.inbox
        assert (request.topic, f"its status is {status}" in request.text) == ("merge", status != "in-progress")
    PlanningFiles(project.root).set("tasks/T-1.md", {"status": "blocked"})
    await herd.decide(request)
    assert ("its status is blocked" in herd.inbox[0].text, built(project)) == (True, [])
