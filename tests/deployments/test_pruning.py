from datetime import timedelta

import pytest
from prefect.client.orchestration import PrefectClient

from laneherd.adapters.system.home import Home
from laneherd.deployments import pruning
from laneherd.deployments.catalog import Catalog
from support.engine import eventually
from support.history import Past


@pytest.mark.anyio
async def test_only_our_polls_that_found_nothing_are_pruned_with_their_logs_and_events(engine, project):
    def polls():
        wanted = {"deployments": {"tags": {"all_": ["source:pruned"]}}, "sort": "START_TIME_ASC"}
        return [run for run in engine.prefect("/flow_runs/filter", wanted) if run["end_time"]]

    def poll(command):
        """An edit makes it due at once."""
        count = len(polls())
        project.source("pruned", command=command, map=fields, every=f"{8000 + count}h")
        return eventually(lambda: polls()[count:])[0]

    def traces(run):
        logs = engine.prefect("/logs/filter", {"logs": {"flow_run_id": {"any_": [run["id"]]}}})
        about = {"any_resource": {"id": [f"prefect.flow-run.{run['id']}"]}}
        return bool(logs), {event["event"] for event in engine.prefect("/events/filter", {"filter": about})["events"]}

    def outside_our_pool(flow):
        run = {"flow_id": engine.prefect("/flows/", {"name": flow})["id"], "state": {"type": "RUNNING"}}
        id = engine.prefect("/flow_runs/", run)["id"]
        engine.prefect(f"/flow_runs/{id}/set_state", {"state": {"type": "COMPLETED", "name": "Uneventful"}})
        return id

    engine.run("up", cwd=project.root)
    fields, listing = {"id": "id", "title": "title", "updated_at": "title"}, '[{"id": 1, "title": "Dig"}]'
    project.write({"entries": listing})
    quiet = poll(["cat", "entries"])
    project.write({"entries": listing.replace("1", "2")})
    eventful, failed = poll(["cat", "entries"]), poll(["false"])
    assert [run["state_name"] for run in (quiet, eventful, failed)] == ["Uneventful", "Completed", "Failed"]
    foreign, on_a_stock_worker = outside_our_pool("theirs"), outside_our_pool("stock-source")
    eventually(lambda: traces(failed)[0] and "prefect.flow-run.Failed" in traces(failed)[1])
    kept = [traces(run) for run in (quiet, eventful)]
    assert all(logs and events for logs, events in kept)

    endpoints = engine.home.endpoints()
    async with PrefectClient(f"{endpoints.server_url}/api", auth_string=endpoints.server_auth) as client:
        await pruning.prune_polls(client)
        assert len(polls()) == 3
        await pruning.prune_polls(client, keep=timedelta(0))
    assert [run["id"] for run in polls()] == [eventful["id"], failed["id"]]
    eventually(lambda: traces(quiet) == (False, set()))
    assert traces(eventful) == kept[1]
    left = engine.prefect("/flow_runs/filter", {"flow_runs": {"id": {"any_": [foreign, on_a_stock_worker]}}})
    assert [(run["id"], run["state_name"]) for run in left] == [(foreign, "Uneventful")]
    (project.root / ".laneherd/sources/pruned.yaml").unlink()


def test_a_full_log_replaces_its_older_part_while_its_process_writes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(pruning, "MAX_LOG_BYTES", 5)
    home = Home(tmp_path)
    with home.log("engine").open("ab", 0) as log:
        for line in (b"first\n", b"second\n", b"last\n"):
            log.write(line)
            pruning.trim_logs(home)
    logs = {file.name: file.read_text() for file in home.directory("logs").iterdir()}
    assert logs == {"engine.old.log": "second\n", "engine.log": "last\n"}


@pytest.mark.anyio
async def test_only_the_deployments_of_boards_that_no_view_shows_are_dropped(engine, herd):
    await herd.up()
    with herd.journal.write() as tx:
        Past(tx, herd.record.id).write(boards=6, phases=0, runs=0, changes=0)
        old, shown = (f"{herd.record.name}.{board.name}" for board in tx.boards.all()[:2])
    for flow, name in (("lane", old), ("board", old), ("source", old), ("lane", shown)):
        engine.prefect("/deployments/", {"name": name, "flow_id": engine.prefect("/flows/", {"name": flow})["id"]})
    endpoints = engine.home.endpoints()
    async with PrefectClient(f"{endpoints.server_url}/api", auth_string=endpoints.server_auth) as client:
        await Catalog(herd.services, client).drop_those_of_old_boards()
    left = engine.prefect("/deployments/filter", {"deployments": {"name": {"any_": [old, shown]}}})
    assert {(engine.prefect(f"/flows/{each['flow_id']}", method="GET")["name"], each["name"]) for each in left} == {
        ("source", old),
        ("lane", shown),
    }
