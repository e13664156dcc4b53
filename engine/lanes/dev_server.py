"""A lane's dev server: a child of its run, so it outlives the engine and every turn."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from ...adapters.process.children import Child, Running, Unstarted
from ...adapters.system.ports import is_taken
from ...core.pipelines.pipeline import ROOT
from ...journal.records.runs import ChildRecord
from ..steps.call import Call
from ..steps.lane import Lane
from ..steps.programs import Environment, child, environment

MAX_STARTS = 5
PORT_TAKEN = "port taken"
_PATIENCE = 30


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
    await start_server(server, command, env, lane.worktree.path, record.port)


@asynccontextmanager
async def serving_meanwhile(call: Call, worktree: Path, port: int | None) -> AsyncGenerator[None]:
    """For the checks of a worktree that is no lane's, which may need the dev server as a lane's do."""
    if not (port and (command := call.config.commands.dev)) or is_taken(port):
        yield
        return
    server = child(call, f"dev/{uuid4().hex}")
    await start_server(server, command, await environment(call, worktree), worktree, port)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                while not (is_taken(port) or await server.wait_for(0.1)):
                    call.heed(in_flight=True)
        yield
    except Exception:
        # Not when the engine stops, since the checks go on.
        await server.stop()
        raise
    await server.stop()


async def start_server(server: Child, command: str, env: Environment, worktree: Path, port: int) -> None:
    env = replace(env, confinement=env.confinement and replace(env.confinement, serves=True))
    server.start(await env.launch(["sh", "-c", f"exec 2>&1\n{command}"], worktree, PORT=str(port)))


async def stop_serving(lane: Lane) -> None:
    if directory := (record := lane.record).dev:
        await Child(Path(directory)).stop()
        with lane.write() as tx:
            tx.lanes.update(record.id, dev=None)
