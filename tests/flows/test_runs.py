import json
from datetime import datetime

from support import every_construct
from support.engine import eventually
from support.web import Site


def test_three_sigkills_repeat_nothing_and_change_no_output(engine, project):
    every_construct.set_up(project)

    def crash():
        engine.lose()
        engine.run("up", cwd=project.root)

    with Site() as site:
        engine.run("run", "all", "-i", f"site={site.url}", "-i", "nap=3", cwd=project.root)
        eventually(project.log)
        crash()
        engine.run("answer", engine.request(project, "question")["id"], "blue")
        crash()
        engine.run("approve", engine.request(project)["id"])
        eventually(lambda: "round" in project.log())
        crash()
        every_construct.assert_it_ended_well(engine, project, site)


def test_a_run_is_started_followed_and_ordered_from_the_command_line(engine, project):
    project.write(
        {
            "job.yml": "inputs: {who: {}}\noutputs: {said: '${{ steps.hi.stdout }}'}\nsteps:\n"
            "- {id: check, run: test -e ready}\n- {id: hi, run: [echo, 'Hi ${{ inputs.who }}']}\n"
        }
    )

    def laneherd(*args, **how):
        return engine.run(*args, cwd=project.root, **how)

    assert "Hi a=b" in laneherd("run", "job.yml", "--input", "who=a=b", "--dry-run").stdout
    assert 'the input "who" is missing' in laneherd("run", "job.yml", code=1).stderr
    assert 'did you mean "turns"' in laneherd("run", "job.yml", "-i", "who=x", "--budget", "turn=1", code=2).stderr
    failed = laneherd("run", "job.yml", "--input", "who=a=b", "--wait", "--json", code=1)
    id = json.loads(failed.stdout)["id"]
    assert failed.stderr.endswith(
        f'the step "check" failed: `test -e ready` failed with exit code 1.\nNext: laneherd retry {id}\n'
    )
    laneherd("skip", id, "check")
    assert engine.job(project, id, "completed")["outputs"] == {"said": "Hi a=b"}
    assert ["hi", "succeeded"] in map(str.split, laneherd("runs", "job").stdout.splitlines())
    laneherd("archive", id)
    assert [len(engine.json("runs", *more, cwd=project.root)) for more in ([], ["--all"])] == [0, 1]


def test_prefect_s_ui_starts_answers_and_cancels_a_run_and_logs_no_error_for_a_wait(engine, project):
    project.pipeline(
        """
        inputs: {what: {}}
        triggers: [{cron: 0 3 1 1 *, timezone: Europe/Berlin, with: {what: yearly}}]
        steps:
          - run: until [ -e go ]; do sleep 0.05; done
          - {uses: ask.approval, with: {text: "Ship ${{ inputs.what }}?"}}
          - run: echo shipped >> log; exec sleep 100
        finally: [run: echo closed >> log]
        """,
        "ship",
    )
    engine.run("up", cwd=project.root)
    tagged = {"deployments": {"tags": {"all_": ["pipeline:ship"]}}}
    [deployment] = eventually(lambda: engine.prefect("/deployments/filter", tagged))
    schedule = deployment["schedules"][0]["schedule"]
    assert (schedule["cron"], schedule["timezone"]) == ("0 3 1 1 *", "Europe/Berlin")
    id = engine.prefect(f"/deployments/{deployment['id']}/create_flow_run", {"parameters": {"inputs": {"what": "it"}}})[
        "id"
    ]

    def state():
        return engine.prefect(f"/flow_runs/{id}", method="GET")["state"]

    eventually(lambda: state()["type"] == "RUNNING")
    by_hand = {"type": "PAUSED", "name": "Suspended", "state_details": {"pause_reschedule": True}}
    engine.prefect(f"/flow_runs/{id}/set_state", {"state": by_hand})
    (project.root / "go").touch()
    assert engine.request(project)["text"] == "Ship it?"
    eventually(
        lambda: (
            state()["name"] == "Suspended"
            and state()["state_details"]["run_input_keyset"]
            and len(engine.prefect(f"/flow_runs/{id}/input/filter", {"prefix": "", "limit": 9})) == 2
        )
    )
    engine.prefect(f"/flow_runs/{id}/resume", {"run_input": {"approve": True}})
    eventually(project.log)
    engine.prefect(f"/flow_runs/{id}/set_state", {"state": {"type": "CANCELLING"}})
    assert (engine.job(project, "ship", "cancelled")["reason"], project.log()) == (
        "cancelled in Prefect",
        ["shipped", "closed"],
    )
    eventually(lambda: state()["type"] == "CANCELLED")
    assert "approved by owner in Prefect's UI" in engine.run("watch", "--all", cwd=project.root).stdout
    logs = eventually(lambda: engine.prefect("/logs/filter", {"logs": {"flow_run_id": {"any_": [id]}}}))
    assert [log["message"] for log in logs if log["level"] >= 40] == []
    (project.root / ".laneherd/pipelines/ship.yaml").unlink()
    eventually(lambda: not engine.prefect("/deployments/filter", tagged))


def test_prefect_schedules_an_interval_and_its_run_s_event_triggers_another(engine, project):
    project.pipeline("triggers: [interval: 10s]\nsteps: [{uses: report, with: {text: tick}}]", "clock")
    project.pipeline("triggers: [event: run.report]\nsteps: [run: echo heard >> log]", "ear")
    engine.run("up", cwd=project.root)
    eventually(lambda: len(project.log()) >= 2)
    (project.root / ".laneherd/pipelines/clock.yaml").unlink()
    ticks = [run for run in engine.json("runs", cwd=project.root) if run["pipeline"] == "clock"]
    assert len({datetime.fromisoformat(run["started"]) for run in ticks}) >= 2
    named = engine.prefect(f"/flow_runs/{ticks[-1]['url'].rpartition('/')[2]}", method="GET")
    assert (named["name"], named["auto_scheduled"]) == ("clock", True)


def test_a_queued_agent_sets_a_wake_up_that_status_shows_and_the_owner_cancels(engine, project):
    project.configure(wake=True)
    project.script("write('told', sh('laneherd wake --in 1m x').stderr); sh('laneherd wake --in 15m \"look again\"')")
    here, awake = {"cwd": project.root}, engine.home.path.with_name("awake")
    engine.run("queue", "add", "Watch the pond", "--slot", "pond", **here)
    engine.run("run", "queue", "--until", "07:00", **here)
    engine.job(project, "queue", "waiting")
    [alarm] = engine.json("status", **here)["wakeups"]
    assert (alarm["slot"], alarm["prompt"]) == ("pond", "look again")
    eventually(awake.exists)
    engine.run("wake", "--cancel", alarm["id"], **here)
    engine.job(project, "queue", "completed")
    [entry] = engine.json("queue", "list", **here)
    assert "five minutes" in project.git("show", f"{entry['result'].partition(':')[0]}:told")
    eventually(lambda: not awake.exists())
