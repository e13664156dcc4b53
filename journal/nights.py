"""Under `start --night`, a request is settled as it is raised, and never reaches the inbox."""

from dataclasses import replace
from typing import Unpack

from ..core.inbox import night
from ..core.inbox.callers import RequestKind
from ..core.text import one_line
from . import orders
from .db.conditions import other_than
from .db.transaction import Transaction
from .events import about_request, about_run, emit
from .records.boards import BoardRecord
from .records.inbox import EventRecord, RequestRecord
from .records.runs import RunRecord
from .requests import RequestDetails, close_untold, open_untold, raise_request


def night_of(tx: Transaction, run: RunRecord) -> BoardRecord | None:
    """The board whose night this run is part of, also as an agent that one of its lanes has spawned."""
    board = tx.boards.find(id=_lane_run(tx, run).board or 0, state="running")
    return board if board and board.night is not None else None


def is_of_a_night(tx: Transaction, event: EventRecord) -> bool:
    """Whether it is left for a night's end to tell: what has happened to one of its runs, or to a provider."""
    run = tx.runs.find(id=event.run or "")
    id = _lane_run(tx, run).board if run else event.board if event.kind.startswith("profile.") else None
    # A request that outlasts the night, as a spawned agent's may, is news of its own.
    board = tx.boards.find(id=id or 0, state="running" if event.request else other_than("stopped"))
    return board is not None and board.night is not None and board.night <= event.time


def put_request(
    tx: Transaction, run: RunRecord, key: str, kind: RequestKind, topic: str, text: str, cause: str = "",
    **more: Unpack[RequestDetails],
) -> RequestRecord:  # fmt: skip
    """Like `raise_request`, for what a run cannot go on without. `cause` is its text in short."""
    if not night_of(tx, run):
        return raise_request(tx, about_run(tx, run), key, kind, topic, text, **more)
    about = replace(about_run(tx, _lane_run(tx, run)), run=run.id)
    request = tx.requests.find(key=key) or open_untold(tx, about, key, kind, topic, text, **more)
    return settle(tx, request, cause) if request.state == "open" else request


def settle(tx: Transaction, request: RequestRecord, cause: str = "") -> RequestRecord:
    run, handling = tx.runs.get(str(request.run)), night.handling_of(request.kind, request.topic)
    request = close_untold(
        tx, request.id, night.decision_for(handling, request.id, cause or night.cause_in(request.text))
    )
    about, gist = about_request(request), one_line(request.text, 300)
    if handling == "set aside":
        set_aside(tx, run, request.answer)
    elif handling == "assume":
        emit(tx, about, "night.assumed", f"assumption {request.id}: {gist}", data={"request": str(request.id)})
    else:
        emit(tx, about, "night.denied", f"request {request.id} is denied: {gist}", data={"request": str(request.id)})
    if len(tx.requests.values("id", run=run.id, route=night.ROUTE)) > night.MOST_PER_WORK:
        set_aside(tx, run, f"its agent has asked more than {night.MOST_PER_WORK} times", even_its_finally=True)
    return request


def has_set_aside(request: RequestRecord) -> bool:
    return request.route == night.ROUTE and night.handling_of(request.kind, request.topic) == "set aside"


def set_aside(tx: Transaction, run: RunRecord, reason: str, *, even_its_finally: bool = False) -> None:
    """Its branch and its worktree stay, and the next `start` goes on with them."""
    if (run := tx.runs.get(run.id)).ended is None and not run.archived and (even_its_finally or not run.cancels):
        orders.cancel(tx, run, reason, now=True)


def note_choices(tx: Transaction, run: str, message: str) -> None:
    """Keeps with each assumption of the run what the agent's closing words say of it."""
    made = [each for each in tx.requests.all(run=run, route=night.ROUTE, state="answered") if each.chosen is None]
    for id, choice in night.choices_in(message, [each.id for each in made]).items():
        tx.requests.update(id, chosen=choice)


def _lane_run(tx: Transaction, run: RunRecord) -> RunRecord:
    parent = run.agent and tx.agents.get(run.agent).parent
    return _lane_run(tx, tx.runs.get(parent)) if parent else run
