"""The API's route for `drop` and `redo`."""

from fastapi import APIRouter

from ...core.errors import Refusal
from ...engine.boards.sorting import Naming, Sorted, SortOrder, find_work, overturn, sort_work
from .access import Calling, Engine, Project, not_for_lanes

router = APIRouter()


class SortBody(Naming, SortOrder):
    pass


@router.post("/work/sort", dependencies=not_for_lanes("drop or redo work"))
async def sort(asked: SortBody, project: Project, caller: Calling, services: Engine) -> Sorted:
    with services.journal.read() as tx:
        if asked.assumption is None:
            meant = find_work(tx, [project], asked)
        else:
            work, asked.hint = overturn(tx, asked.assumption, asked.hint)
            if tx.boards.get(work.board).project != project.id:
                raise Refusal(f"assumption {asked.assumption} is another project's", "run it there")
            meant = [work]
    return await sort_work(services, caller, meant, asked)
