"""The board flow."""

from prefect import flow, get_run_logger

from . import engine_context
from .herding import herd


@flow(name="board", persist_result=False)
async def board(board: int) -> None:
    """Works out what is ready on a board, and starts its lanes."""
    for name in await herd(engine_context.services.get(), board):
        get_run_logger().info("started %s", name)
