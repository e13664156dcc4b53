"""A lane's dev server: a child of its run, so it outlives the engine and every turn."""

from dataclasses import replace
from pathlib import Path

from ...adapters.process.children import Child, Running, Unstarted
from ...adapters.system.ports import is_taken
from ...core.pipelines.pipeline import ROOT
from ...journal.records.runs import ChildRecord
from ..steps.lane import Lane
from ..steps.programs import environment

MAX_STARTS = 5
PORT_TAKEN = "port taken"


async def keep_serving(lane: Lane) -> None:
    """Start `commands.dev` unless it runs. It is no reason for work to fail."""
    command, record = lane.config.commands.dev, lane.record
    if not command or (record.dev and Child(Path(record.dev)).state() == Running()):
        return
    folder = lane.services.home.directory("children") / lane.run.id
    starts = (Child(folder / f"dev-{number}") for number in range(MAX_STARTS))
    if (server := next((start for start in starts if start.state() == Unstarted()), None)) is None:
        return
    if is_taken(record.port):
        text = f"the port {record.port} is taken by another program, so the dev server of {record.name} is not started"
        text += "; once the port is free, it starts with the agent's next step"
        replace(lane, key=ROOT).tell(PORT_TAKEN, "dev.port_taken", text, wakes=True)
        return
    env = await environment(lane)
    with lane.write() as tx:
        if not tx.children.find(run=lane.run.id, key=server.directory.name):
            tx.children.add(
                ChildRecord(run=lane.run.id, key=server.directory.name, host=tx.here, directory=str(server.directory))
            )
        tx.lanes.update(record.id, dev=str(server.directory))
    env = replace(env, confinement=env.confinement and replace(env.confinement, serves=True))
    server.start(await env.launch(["sh", "-c", f"exec 2>&1\n{command}"], lane.worktree.path, PORT=str(record.port)))


async def stop_serving(lane: Lane) -> None:
    if directory := (record := lane.record).dev:
        await Child(Path(directory)).stop()
        with lane.write() as tx:
            tx.lanes.update(record.id, dev=None)
