import json

from support.engine import LANEHERD, Engine, eventually
from support.project import plan_text


def test_a_demo_runs_inside_a_lane_under_a_home_of_its_own_and_cannot_take_the_lane_s_repository(
    engine, project, tmp_path
):
    inner = Engine.seeded(tmp_path / "inner", project.env)
    project.commit({"PLAN.md": plan_text(1)})
    project.script(
        f"""
        lines = ["demo --dir {tmp_path}/demo", "decisions --all --json", "up", "start PLAN.md"]
        done = [sh(f"LANEHERD_HOME={inner.home.path} laneherd {{line}}") for line in lines]
        (stage / "said").write_text(json.dumps([[each.returncode, each.stdout, each.stderr] for each in done]))
        (stage / "told").touch()
        hold()
        build()
        """
    )
    try:
        engine.run("start", cwd=project.root)
        eventually((project.stage / "told").exists, 200)
        demo, decisions, up, start = json.loads((project.stage / "said").read_text())
        assert (demo[0], up[0]) == (0, 0), (demo, up)
        assert {each["by"] for each in json.loads(decisions[1])} == {"the demo"}
        assert "a lane may not" in start[2]
        assert [board["project"] for board in inner.json("status", "--all")["boards"]] == ["demo"]
    finally:
        project.release()
        inner.run("down")
    engine.finish(project)


def test_a_pane_is_its_opener_s_also_where_a_lane_has_started_tmux(engine, project):
    hold = f"env -i LANEHERD_HOME={engine.home.path} {LANEHERD} hold --reason mine"
    project.pipeline(
        json.dumps(
            {
                "outputs": {"pane": "${{ steps.a.stdout }}"},
                "steps": [{"id": "a", "run": ["laneherd", "pane", "run", hold]}],
            }
        ),
        "open",
    )
    lanes = engine.json("run", "open", "--wait", cwd=project.root)["outputs"]["pane"]
    owners = engine.run("pane", "run", hold, cwd=project.root).stdout.strip()
    try:
        engine.run("pane", "wait", lanes, "a lane may not")
        holds = eventually(lambda: engine.get("/boards", directory=str(project.root))["holds"], 30)
        assert [each["by"] for each in holds] == ["owner"]
    finally:
        for pane in (lanes, owners):
            engine.run("pane", "close", pane)
