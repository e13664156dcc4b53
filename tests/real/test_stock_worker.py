"""The exported prefect.yaml with the real `prefect deploy` and a real stock worker."""

import json
import os
import signal
import subprocess

from support.engine import LANEHERD, eventually

PREFECT = LANEHERD.with_name("prefect")
RELEASE = """
inputs: {version: {type: string}}
steps:
  - run: echo "$VERSION $KEY" >> log
    env: {VERSION: "${{ inputs.version }}", KEY: "${{ secrets.WORKERS_KEY }}"}
  - {uses: ask.approval, with: {text: Release it}}
  - run: echo released >> log; exit 3
"""


def test_a_stock_worker_runs_an_exported_pipeline_and_source(engine, project, tmp_path):
    project.pipeline(RELEASE, "release")
    project.write({"tickets.json": "[]"})
    project.source(
        command=["cat", "tickets.json"],
        map={"id": "id", "updated_at": "title", "title": "title"},
        every="24h",
        trust="all",
    )
    engine.run("up", cwd=project.root)
    eventually(lambda: engine.json("source", "list", cwd=project.root)[0]["read"])
    project.write({"tickets.json": json.dumps([{"id": 1, "title": "Weeds"}])})
    source, pipeline = engine.json("deploy", "--export", cwd=project.root)["deployments"]
    env = engine.json("env") | {"PREFECT_HOME": str(tmp_path / "prefect"), "DO_NOT_TRACK": "1"}
    engine.prefect("/work_pools/", {"name": "laneherd-stock", "type": "process"})
    engine.run("--no-prompt", "deploy", "--all", program=PREFECT, cwd=project.root, env=env)

    def start(name, **parameters):
        id = engine.prefect(f"/deployments/name/{name}", method="GET")["id"]
        body = {"parameters": parameters, "state": {"type": "SCHEDULED"}}
        return engine.prefect(f"/deployments/{id}/create_flow_run", body)["id"]

    def ending(id):
        state = engine.prefect(f"/flow_runs/{id}", method="GET")["state"]
        return state["type"] in ("COMPLETED", "FAILED", "CRASHED") and (state["type"], state["message"])

    poll, release = start(source), start(pipeline, inputs={"version": "1.4"})
    env |= {"LANEHERD_JOURNAL_URL": f"sqlite:///{engine.home.journal}", "WORKERS_KEY": "hunter2"}
    argv = [PREFECT, "worker", "start", "--type", "process", "--pool", "laneherd-stock"]
    with subprocess.Popen(argv, cwd=project.stage, env=engine.env | env, start_new_session=True) as worker:
        try:
            assert eventually(lambda: ending(poll)) == ("COMPLETED", "1 entry, 1 new or changed")
            engine.run("approve", engine.request(project)["id"], cwd=project.root)
            assert eventually(lambda: ending(release))[0] == "FAILED"
        finally:
            os.killpg(worker.pid, signal.SIGKILL)
    assert engine.run("watch", cwd=project.root).stdout.count("Weeds") == 1
    # With no worker left, the engine does not execute the run, and can still end it.
    engine.run("retry", run := engine.json("runs", cwd=project.root)[0]["id"], cwd=project.root)
    assert "no stock worker executes it" in engine.job(project, run, "parked")["reason"]
    engine.run("cancel", run, cwd=project.root)
    engine.job(project, run, "cancelled")
    assert project.log() == ["1.4 hunter2", "released"]
    # The engine tidies its own deployments when the source goes, and no others.
    (project.root / ".laneherd/sources/tickets.yaml").unlink()
    engine.run("up", cwd=project.root)
    id = (project.root / ".git/laneherd-id").read_text().strip()

    def tagged(tag):
        found = engine.prefect("/deployments/filter", {"deployments": {"tags": {"all_": [tag]}}})
        return [each for each in found if each["parameters"]["project"] == id]

    eventually(lambda: not tagged("laneherd-source"))
    assert len(tagged("laneherd-stock")) == 2
