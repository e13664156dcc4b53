"""The entries of the queue of prompts. No other module changes their state or their order, or pauses the queue."""

from collections.abc import Sequence

from ..core.errors import Refusal
from ..core.text import one_line
from .db.transaction import Transaction
from .due import TAKER, wake_takers
from .events import Subject, emit
from .records.boards import BoardRecord, WorkRecord
from .records.runs import LIVE, EntryState, QueuedRecord, RunRecord
from .requests import clear_notices, raise_notice

MAX_QUEUED = 1000
MAX_RESULT = 500
WAITING: tuple[EntryState, ...] = ("pending", "skipped")
OPEN: tuple[EntryState, ...] = (*WAITING, "running", "landing")
PAUSED = "the queue is paused; laneherd queue resume goes on"


def open_entries(tx: Transaction, project: str) -> list[QueuedRecord]:
    """Those that have started, and then those that wait, in their order."""
    entries = tx.queued.all(project=project, state=OPEN)
    return sorted(entries, key=lambda entry: (entry.state in WAITING, entry.position, entry.id))


def takers(tx: Transaction, project: str) -> list[RunRecord]:
    """The runs that work off the queue, or are about to."""
    live = tx.runs.all(project=project, state=LIVE, archived=False, work=None)
    return [run for run in live if run.pipeline == "queue" or tx.memos.find(run=run.id, key=TAKER)]


def open_boards(tx: Transaction, project: str) -> list[BoardRecord]:
    """On which the entries that land are built."""
    return tx.boards.all(project=project, kind="queue", state=("running", "stopped"))


def work_key(entry: QueuedRecord) -> str:
    return f"entry:{entry.id}"


def work_of(tx: Transaction, entry: QueuedRecord) -> WorkRecord | None:
    """Its latest, since `redo` makes a new row."""
    return max(tx.works.all(board=entry.board, key=work_key(entry)), key=lambda w: w.id, default=None)


def next_entry(entries: Sequence[QueuedRecord], *, can_land: bool) -> QueuedRecord | None:
    """`entries` are the open ones. One that only waits to be merged holds up nothing but a barrier."""
    entries = [entry for entry in entries if entry.state != "skipped"]
    busy = {entry.slot for entry in entries if entry.state == "running"}
    for index, entry in enumerate(entries):
        if entry.state == "pending":
            is_free = entry.slot not in busy and (can_land or not entry.land)
            if entry.barrier and not (index == 0 and is_free):
                return None
            if is_free:
                return entry
    return None


def add(tx: Transaction, entry: QueuedRecord) -> QueuedRecord:
    _require_room(tx, entry)
    last = max((position for (position,) in tx.queued.values("position", project=entry.project, state=OPEN)), default=0)
    return _changed(tx, tx.queued.add(entry.model_copy(update={"position": last + 1})))


def move(tx: Transaction, entry: QueuedRecord, position: int) -> None:
    """`position` counts those that are pending, from 1."""
    line = [other for other in open_entries(tx, entry.project) if other.state in WAITING and other.id != entry.id]
    places = [index for index, other in enumerate(line) if other.state == "pending"]
    line.insert(places[position - 1] if position <= len(places) else len(line), entry)
    for number, each in enumerate(line, 1):
        if each.position != number:
            tx.queued.update(each.id, position=number)
    _changed(tx, entry)


def skip(tx: Transaction, entry: QueuedRecord) -> None:
    _changed(tx, tx.queued.update(entry.id, state="skipped"))


def remove(tx: Transaction, entry: QueuedRecord) -> None:
    _changed(tx, tx.queued.update(entry.id, state="removed"))


def queue_again(tx: Transaction, entry: QueuedRecord) -> None:
    """One that was skipped has kept its place. One that has failed goes before those that may build on it."""
    if entry.state == "failed":
        _require_room(tx, entry)
        pending = [other for other in open_entries(tx, entry.project) if other.state == "pending"]
        move(tx, entry, next((n for n, other in enumerate(pending, 1) if other.id > entry.id), len(pending) + 1))
    put_back(tx, entry)


def take(tx: Transaction, entry: QueuedRecord, run: str, step: str, *, stops: bool) -> QueuedRecord:
    return tx.queued.update(
        entry.id, state="running", run=run, step=step, stop_on_failure=entry.stop_on_failure or stops
    )


def put_back(tx: Transaction, entry: QueuedRecord) -> None:
    _changed(tx, tx.queued.update(entry.id, state="pending", run=None, step=None, result=""))


def cut_short(tx: Transaction, entry: QueuedRecord, reason: str) -> None:
    """Its step has ended, after its agent may have heard the prompt. The queue is not paused for that."""
    result = f"cut short, since {reason}; see laneherd runs {entry.run}"
    _changed(tx, tx.queued.update(entry.id, state="failed", step=None, result=result))


def let_go(tx: Transaction, entry: QueuedRecord, reason: str) -> None:
    """Its step has ended while its lane builds it. Its board calls the lane off, for this reason."""
    _changed(tx, tx.queued.update(entry.id, step=None, result=reason))


def settle(tx: Transaction, entry: QueuedRecord, state: EntryState, result: str) -> None:
    """It no longer holds its slot."""
    _changed(tx, tx.queued.update(entry.id, state=state, step=None, result=one_line(result, MAX_RESULT)))
    is_new_failure = state == "failed" and entry.state in ("running", "landing")
    if is_new_failure and entry.stop_on_failure and _has_more_to_start(tx, entry.project):
        tx.projects.update(entry.project, queue_paused=True)
        text = f"The queue is paused, since entry {entry.id} has failed: {one_line(result, MAX_RESULT)}"
        key = f"{_notices(entry.project)}/{entry.id}"
        raise_notice(tx, Subject(entry.project), key, "queue.paused", f"{text}\nNext: laneherd queue resume")


def set_paused(tx: Transaction, project: str, paused: bool, by: str) -> None:
    if tx.projects.get(project).queue_paused != paused:
        tx.projects.update(project, queue_paused=paused)
        verb = "paused" if paused else "resumed"
        emit(tx, Subject(project), f"queue.{verb}", f"the queue is {verb} by {by}")
    if not paused:
        clear_notices(tx, _notices(project))
    _wake(tx, project)


def _has_more_to_start(tx: Transaction, project: str) -> bool:
    """An entry that lands may have been taken, and still wait for a free lane."""
    boards = tuple(board.id for board in open_boards(tx, project))
    unstarted = tx.works.values("id", board=boards, state="waiting", run=None)
    return bool(unstarted or tx.queued.values("id", project=project, state="pending"))


def _require_room(tx: Transaction, entry: QueuedRecord) -> None:
    others = tx.queued.values("id slot land", project=entry.project, state=OPEN)
    if len(others) >= MAX_QUEUED:
        raise Refusal(f"the queue has {MAX_QUEUED:,} entries, which is the limit", "laneherd run queue")
    if unlike := [id for id, slot, land in others if slot == entry.slot and bool(land) != entry.land]:
        how = "stays on a branch" if entry.land else "lands"
        raise Refusal(
            f"entry {unlike[0]} of the slot {entry.slot} {how}, so neither entry would see the other's changes",
            "give this one another slot",
        )


def _changed(tx: Transaction, entry: QueuedRecord) -> QueuedRecord:
    _wake(tx, entry.project)
    return entry


def _wake(tx: Transaction, project: str) -> None:
    wake_takers(tx, project)
    for board in open_boards(tx, project):
        tx.boards.update(board.id, due=True)


def _notices(project: str) -> str:
    return f"{project}/queue"
