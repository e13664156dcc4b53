"""The API's route for a board's recap."""

from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter

from ...core.errors import Refusal
from ...core.recap.text import recap_text
from ...engine.boards.hand_edits import notice_merges_by_hand
from ...engine.lanes.base_moves import notice_all_base_moves
from ...engine.lanes.recap import board_recap
from ...engine.projects.registry import boards_named
from ...journal.recap import board_to_recap
from .access import Engine, Json, Projects, not_for_lanes

router = APIRouter()


@router.get("/recap", dependencies=not_for_lanes("look at other lanes"))
async def recap(
    directory: Path, projects: Projects, services: Engine, board: str | None = None, full: bool = False
) -> Json:
    await notice_all_base_moves(services)
    with services.journal.read() as tx:
        chosen = board_to_recap(tx, boards_named(tx, projects, directory, board or None))
    # Its repository may be away.
    with suppress(Refusal):
        await notice_merges_by_hand(services, chosen.project)
    found = await board_recap(services, chosen)
    return {"recap": found, "text": recap_text(found, full=full)}
