"""The board flow."""

from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State

from ..engine.boards.loop import advance_board
from . import engine_context
from .uneventful import Poll


@flow(name="board", persist_result=False)
async def board(board: int) -> State[Any] | None:
    """Works out what is ready on a board, and starts its lanes."""
    services = engine_context.services.get()
    with services.journal.read() as tx:
        project = tx.boards.get(board).project
    look = Poll(services.journal, project)
    for name in (started := await advance_board(services, board)):
        get_run_logger().info("started %s", name)
    return None if started else look.ending()
