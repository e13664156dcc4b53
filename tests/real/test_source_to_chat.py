import subprocess
import threading

from support.engine import LANEHERD, eventually, kill
from support.loopback import Answer, Room
from support.trackers import TOKEN, Jira

REACT = """
triggers: [{event: source.changed, with: {id: "${{ event.data.entry.id }}"}}]
inputs: {id: {}}
steps: [{run: 'echo "$ID" >> log', env: {ID: "${{ inputs.id }}"}}]
"""


def test_a_changed_ticket_reaches_watch_chat_and_a_pipeline_once_though_the_engine_is_killed(engine, project):
    def store(name, value):
        done = subprocess.run(
            [LANEHERD, "secret", "set", name], input=value, env=engine.env, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr

    def deployments():
        found = engine.prefect(
            "/deployments/filter", {"deployments": {"tags": {"any_": ["laneherd-source", "laneherd-digest"]}}}
        )
        return {each["name"].partition(".")[2]: each for each in found}

    def run_now(name):
        engine.prefect(f"/deployments/{deployments()[name]['id']}/create_flow_run", {})

    def state():
        return engine.get("/sources", directory=str(project.root))[0]["state"]

    here, printed = {"cwd": project.root}, []
    with Jira() as jira, Room() as room:
        store("TOKEN", TOKEN + "\n")
        store("ROOM", f"{room.address}-canary")
        project.source(**jira.source, every="1h")
        project.pipeline(REACT, "react")
        project.configure(
            notify=[{"url": "${{ secrets.ROOM }}", "events": ["source.changed", "owner"], "digest": "0 0 29 2 *"}]
        )
        assert len(engine.json("source", "try", "tickets", **here)["entries"]) == 7
        pid = engine.json("up", **here)["pids"]["engine"]
        eventually(lambda: state() == "ok" and len(deployments()) == 2)
        assert deployments()["room"]["schedules"][0]["schedule"]["cron"] == "0 0 29 2 *"

        # The chat is first asked once the poll has committed, and takes nothing from this engine.
        killed = threading.Event()

        def refuse(_):
            kill(pid)
            killed.set()
            return Answer({}, 503)

        room.answer = refuse
        jira.tickets[4].say("Ann", "@everyone <!channel> take variant B")
        project.source(**jira.source, every="10s")
        assert killed.wait(120)
        del room.answer
        engine.run("up", **here)
        assert "=== source tickets SHOP-5 Ticket 5 · updated" in engine.run("watch", **here).stdout
        eventually(lambda: room.messages and project.log())

        # This comes by the schedule, and after whatever would be repeated.
        jira.faults = dict.fromkeys(
            range(999), Answer({"errorMessages": [f"{jira.authorization} {TOKEN} is void"]}, 401)
        )
        report = engine.run("watch", **here).stdout
        assert ("SHOP-5" in report, "source tickets failed" in report, "source tickets failing since" in report) == (
            False,
            True,
            True,
        )
        assert deployments()["tickets"]["schedules"][0]["schedule"]["interval"] == 10
        run_now("room")
        eventually(lambda: any("Blocked (1)" in message for message in room.messages))
        assert (project.log(), sum("SHOP-5" in message for message in room.messages)) == (["SHOP-5"], 1)
        assert not any(mention in str(room.messages) for mention in ("@everyone", "<!channel>"))

        printed += [report, engine.run("source", "list", **here).stdout, *room.messages]
        failed = engine.run("source", "try", "tickets", "--raw", code=1, **here)
        assert "*** is void" in failed.stderr
        (project.root / ".laneherd/sources/tickets.yaml").unlink()
        project.configure()
        eventually(lambda: not deployments())

    stored = b"".join(
        file.read_bytes()
        for part in ("journal", "logs", "children", "prefect")
        for file in engine.home.path.glob(f"{part}/**/*")
        if file.is_file() and "ui" not in file.parts
    )
    assert b"SHOP-5" in stored
    for canary in ("canary-7f3a", "room-canary", jira.authorization[6:]):
        assert canary.encode() not in stored + " ".join([*printed, failed.stdout, failed.stderr]).encode()
