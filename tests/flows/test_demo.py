from support.engine import eventually


def test_the_demo_merges_every_phase_and_prefect_shows_it(engine, project, tmp_path):
    root = tmp_path / "shown"
    told = engine.run("demo", "--dir", root).stdout
    for part in ("agent is scripted", "=== lane.repair sentences", "=== request.approval words", "/runs/flow-run/"):
        assert part in told
    phases = engine.json("plan", "show", root / "docs/plans/readability.md")["phases"]
    assert [(phase["number"], phase["done"], phase["total"]) for phase in phases] == [(n, 2, 2) for n in "1234"]
    assert project.git("status", "--porcelain", "--branch", cwd=root) == "## main"
    assert len(project.git("worktree", "list", cwd=root).splitlines()) == 1

    tagged = {"tags": {"all_": ["board:board-demo", "project:shown"]}}
    deployments = engine.prefect("/deployments/filter", {"deployments": tagged})
    assert sorted((each["name"], each["entrypoint"]) for each in deployments) == [
        ("shown", "laneherd.flows.checks.checks"),
        ("shown", "laneherd.flows.merge.merge"),
        ("shown", "laneherd.flows.report.report"),
        ("shown", "laneherd.flows.watch.watch"),
        ("shown.board-demo", "laneherd.flows.board.board"),
        ("shown.board-demo", "laneherd.flows.lane.lane"),
        ("shown.board-demo", "laneherd.flows.report.report"),
    ]

    def completed_runs():
        runs = engine.prefect("/flow_runs/filter", {"flow_runs": tagged, "flows": {"name": {"any_": ["lane"]}}})
        return all(run["state_type"] == "COMPLETED" for run in runs) and {run["name"]: run["id"] for run in runs}

    runs = eventually(completed_runs)
    assert sorted(runs) == ["sentences: P2 Sentences", "summary: P3 Report", "summary: P4 Manual", "words: P1 Words"]

    def steps():
        of_run = {"flow_runs": {"id": {"any_": [runs["sentences: P2 Sentences"]]}}, "sort": "EXPECTED_START_TIME_ASC"}
        found = [(task["name"], task["state_name"]) for task in engine.prefect("/task_runs/filter", of_run)]
        return ("worktree.close", "Completed") in found and [step for step in found if step[1] != "Waiting"]

    labels = "agent.prompt lane.verify lane.review lane.approve pr.publish pr.wait lane.approve merge.wait"
    first = [("worktree.open", "Completed"), ("agent.prompt", "Completed"), ("lane.verify", "Failed")]
    rest = [(label, "Completed") for label in [*labels.split(), "worktree.close"]]
    # If P1 merges while P2's tests fail, they are tried with that before the agent is told.
    assert eventually(steps) in (first + rest, [*first, ("lane.verify", "Failed"), *rest])
    reports = {"artifacts": {"key": {"any_": ["report-shown-board-demo"]}}}
    assert eventually(lambda: [a for a in engine.prefect("/artifacts/filter", reports) if "board.done" in a["data"]])
    assert eventually(
        lambda: not any(d["schedules"] for d in engine.prefect("/deployments/filter", {"deployments": tagged}))
    )
    again = engine.run("start", "board-demo", cwd=root).stdout
    assert again.endswith("Everything is merged already.\n") and "Will run" not in again


def test_the_demo_refuses_a_directory_that_holds_something(engine, project):
    assert "is not an empty directory\nNext: " in engine.run("demo", "--dir", project.root, code=1).stderr
