"""The queue of prompts, as `queue list` and its page show it."""

from pydantic import BaseModel

from ...core.text import one_line
from ...journal import prompt_queue
from ...journal.db.conditions import under
from ...journal.db.transaction import Transaction
from ...journal.records.runs import EntryState, QueuedRecord
from ...journal.work_status import status_of

FINISHED_SHOWN = 50


class EntryView(BaseModel):
    id: str
    position: int | None
    """Among those that are pending, from 1."""
    slot: str
    prompt: str
    profile: str | None
    model: str | None
    effort: str | None
    fresh: bool
    barrier: bool
    land: bool
    stop_on_failure: bool
    state: EntryState
    result: str
    """How it has ended, or what it is doing."""
    run: str | None
    """In which its agent works."""
    board: int | None = None
    lane: str | None = None
    request: str | None = None
    """That it waits for."""
    is_parked: bool = False


def entry_views(tx: Transaction, project: str) -> list[EntryView]:
    """The latest that have ended, and then all the others in their order."""
    finished = tx.queued.newest(FINISHED_SHOWN, project=project, state=("done", "failed"))
    entries = [*reversed(finished), *prompt_queue.open_entries(tx, project)]
    places = {entry.id: place for place, entry in enumerate((e for e in entries if e.state == "pending"), 1)}
    is_paused = tx.projects.get(project).queue_paused
    views = [_view(tx, entry, places.get(entry.id)) for entry in entries]
    for view in views:
        if is_paused and view.position == 1:
            view.result = prompt_queue.PAUSED
    return views


def _view(tx: Transaction, entry: QueuedRecord, position: int | None) -> EntryView:
    view = EntryView.model_validate(entry.model_dump() | {"id": str(entry.id), "position": position})
    if entry.state in prompt_queue.WAITING:
        return view
    if work := prompt_queue.work_of(tx, entry):
        state, reason = status_of(tx, tx.boards.get(work.board), work)
        request = tx.requests.find(work=work.id, state="open")
        view.run, view.result, view.is_parked = work.run, one_line(str(reason), 500), state == "parked"
        view.lane = work.definition.lane if work.state != "removed" else None
        view.request = request and str(request.id)
    elif entry.state == "running":
        run = tx.runs.get(entry.run)
        request = tx.requests.find(run=run.id, key=under(f"{run.id}/{entry.step}"), state="open")
        view.request, view.is_parked = request and str(request.id), run.state in ("parked", "paused")
        if request:
            view.result = f"waits for request {request.id}: {one_line(request.gist, 120)}"
        elif run.state != "running":
            view.result = one_line(str(run.reason), 500)
    return view
