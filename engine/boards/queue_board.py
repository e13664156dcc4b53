"""The board on which entries of the queue of prompts are built and merged, each in a lane of its own.

`queue.next` opens it and adds its rows. It ends when all of them have, and the next entry opens a new one.
"""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from ...core.config.model import Config
from ...core.forge.house_rules import facts_of
from ...core.scheduling.schedule import Wait
from ...core.scheduling.work import Work
from ...core.text import listed, one_line, slug, unused
from ...journal import budgets, orders, prompt_queue, runs, stacks, works
from ...journal.boards import free_ports, rows_of, unmerged_rows
from ...journal.closing_words import hand_back_note
from ...journal.db.conditions import below, ends_with
from ...journal.db.transaction import Transaction
from ...journal.events import about_board, emit
from ...journal.leases import Lease
from ...journal.records.boards import BoardRecord, LaneRecord, WorkRecord
from ...journal.records.runs import LIVE, EntryState, QueuedRecord
from ...journal.work_status import status_of
from ..forge.selection import forge_for_start, use_forge
from ..projects.settings_review import accept_at_start, may_accept, settings_in_files
from ..services import Services
from ..steps.loading import load_for_work
from .briefs import entry_brief
from .scheduler import Limits, end_board
from .start_work import Assignment
from .upkeep import requeue_held

_MAX_TITLE = 72


def row_for(entry: QueuedRecord) -> Work:
    return Work(
        key=prompt_queue.work_key(entry),
        lane=f"{slug(entry.slot) or 'entry'}-{entry.id}",
        title=one_line(entry.prompt.strip().partition("\n")[0], _MAX_TITLE),
        plan="",
        phases=(),
        # So that `drop` takes no later entry of its slot along.
        states_needs=True,
        model=entry.model,
        model_from="entry",
        effort=entry.effort,
        profile=entry.profile,
        entry=entry.id,
    )


def facts_for(row: Work, board: str, base: str) -> dict[str, Any]:
    return facts_of(row, None, board, base, row.title)


async def open_board(services: Services, project: str) -> None:
    """Unless one is open. Since a trigger may have started the queue, it accepts no more than a coordinator could."""
    checkout = services.checkout(project)
    base = await checkout.base_branch(checkout.config())
    site, settings = await forge_for_start(services, project, base), settings_in_files(services, project)
    with services.journal.write() as tx:
        if prompt_queue.open_boards(tx, project):
            return
        use_forge(tx, project, site)
        if may_accept(tx, project, caller_is_owner=False):
            accept_at_start(tx, project, settings)
        place = {"base": base, "hosted": site is not None, "forked": bool(site and site.fork)}
        # An entry that is tried again goes on where its branch is, and those that follow it have to be there too.
        former = tuple(id for (id,) in tx.queued.values("board", project=project, state="pending") if id)
        if board := tx.boards.find(id=former, **place):
            tx.boards.update(board.id, state="running", round=board.round + 1)
            return
        name = unused("queue", (word for pair in tx.boards.values("name path", project=project) for word in pair))
        board = tx.boards.add(
            BoardRecord.model_validate({"project": project, "name": name, "path": name, "kind": "queue", **place})
        )
        budgets.grant(tx, budgets.of_board(board.id), None, None)
        emit(tx, about_board(board), "board.started", f"{name}, for the entries of the queue that land")


def add_row(tx: Transaction, entry: QueuedRecord, boards: Sequence[BoardRecord]) -> None:
    """For an entry that has just been taken. One that has failed before goes on with its branch.

    Several `boards` run when a retry, a `drop` or a `redo` has brought back one that had ended.
    """
    if (earlier := prompt_queue.work_of(tx, entry)) and earlier.state in ("failed", "abandoned"):
        orders.run_anew(tx, earlier)
        return
    if earlier and earlier.state in ("waiting", "started", "merged"):
        # It has been tried again by other means meanwhile.
        tx.boards.update(earlier.board, due=True)
        return
    if earlier and earlier.state != "removed":
        works.remove(tx, earlier)
    # Work stacks only within a board.
    unmerged = tx.queued.values("board", project=entry.project, slot=entry.slot, state="landing")
    board, row = next((each for each in reversed(boards) if (each.id,) in unmerged), boards[-1]), row_for(entry)
    lane = tx.lanes.find(board=board.id, name=row.lane) or tx.lanes.add(
        LaneRecord(board=board.id, name=row.lane, host=tx.here, port=next(free_ports(tx)))
    )
    position = len(tx.works.values("id", board=board.id))
    tx.works.add(WorkRecord(board=board.id, key=row.key, lane=lane.id, position=position, definition=row))
    tx.boards.update(board.id, due=True, asked_only=False)
    tx.queued.update(entry.id, board=board.id)


def state_by_work(tx: Transaction, entry: QueuedRecord, work: WorkRecord) -> EntryState:
    """Of an entry that has been taken."""
    if work.has_landed:
        return "done"
    if _has_failed(tx, work):
        return "failed"
    return "running" if entry.state == "running" and not _is_handed_in(tx, work) else "landing"


@dataclass
class QueueBoard:
    services: Services
    board: BoardRecord
    _config: Config = field(init=False)

    def looking(self, lease: Lease) -> AbstractAsyncContextManager[object]:
        """Entries follow their work also while the board is stopped, or cannot start anything."""
        with self.services.journal.write(lease) as tx:
            _follow_entries(tx, self.board)
        return nullcontext()

    def note_merges(self) -> None:
        """It reads nothing from the base branch."""

    async def read(self, lease: Lease, config: Config) -> bool:
        self._config = config
        with self.services.journal.write(lease) as tx:
            requeue_held(tx, self.board)
        return True

    def match(self, tx: Transaction, board: BoardRecord) -> Limits:
        _follow_entries(tx, board)
        for work in tx.works.all(board=board.id, state="merged", digest=None):
            tx.works.update(work.id, digest="")
        rows = [work for work in unmerged_rows(tx, board.id) if work.definition.entry]
        slots = dict(tx.queued.values("id slot", board=board.id))
        for work in rows:
            # The scheduler stacks a row on the one before it that has the same `home`.
            slot = slots.get(work.definition.entry)
            home = f"slot {slot}" if slot and _can_carry(tx, board, work) else None
            if home != work.definition.home:
                tx.works.update(work.id, definition=work.definition.model_copy(update={"home": home}))
        is_paused, pause = tx.projects.get(board.project).queue_paused, Wait(prompt_queue.PAUSED, "outside")
        return Limits(set(), {work.key: pause for work in rows if is_paused and work.run is None}, ranked=True)

    def assign(self, tx: Transaction, work: WorkRecord) -> Assignment:
        checkout, row = self.services.checkout(self.board.project), work.definition
        pipeline = load_for_work(checkout, self._config.lanes.pipeline_for(row))
        facts = facts_for(row, self.board.name, self.board.base)
        # A `redo` may come after the entry has been pruned.
        entry = tx.queued.find(id=row.entry)
        earlier = _earlier_in_slot(tx, entry, work) if entry else []
        carried = {each.id for each in stacks.unmerged_below(tx, work)}
        missing = listed([each.definition.title for each in earlier if not (each.has_landed or each.id in carried)])
        landed = [each for each in earlier if each.has_landed and each.run][-1:]
        notes = {each.definition.title: note for each in landed if (note := hand_back_note(tx, str(each.run)))}
        told = {"prompt": entry and entry.prompt, "missing": missing, "handed_back": notes}
        brief = entry_brief(row, checkout, self._config, tx.lanes.get(work.lane).port, **told)
        # An entry's prompt never changes.
        return Assignment(brief, facts, pipeline, task=row.key)

    async def claim(self, lease: Lease, chosen: Sequence[WorkRecord]) -> None:
        """Taking an entry from the queue was its claim."""

    async def conclude(self, lease: Lease) -> None:
        project = self.board.project
        with self.services.journal.write(lease) as tx:
            _follow_entries(tx, self.board)
            # Between two entries the accepted settings stay in force.
            expects_more = tx.queued.values("id", project=project, land=True, state="pending")
            if expects_more and prompt_queue.takers(tx, project):
                return
            if not tx.queued.values("id", board=self.board.id, state="running"):
                # Each entry tells of its own failure, and no `start` would try it again.
                end_board(tx, self.board, lambda tx, work: False)


def _earlier_in_slot(tx: Transaction, entry: QueuedRecord, work: WorkRecord) -> list[WorkRecord]:
    """The slot's work before it on its board. The slot's first there gets the latest of an earlier board."""
    slot = {id for (id,) in tx.queued.values("id", board=work.board, slot=entry.slot)}
    if rows := [w for w in rows_of(tx, work.board) if w.definition.entry in slot and w.position < work.position]:
        return rows
    latest = tx.queued.newest(
        1, project=entry.project, slot=entry.slot, board=below(work.board), state=("landing", "done", "failed")
    )
    return [row for each in latest if (row := prompt_queue.work_of(tx, each))]


def _follow_entries(tx: Transaction, board: BoardRecord) -> None:
    for entry in tx.queued.all(board=board.id, state=("running", "landing", "done", "failed")):
        if (work := prompt_queue.work_of(tx, entry)) is None:
            continue
        state = state_by_work(tx, entry, work)
        if state == "running" and entry.step is None:
            _call_off(tx, entry, work)
        elif state != entry.state:
            prompt_queue.settle(tx, entry, state, str(status_of(tx, board, work)[1]))


def _call_off(tx: Transaction, entry: QueuedRecord, work: WorkRecord) -> None:
    """The run that took it no longer waits for it, and so no budget would hold its agent back."""
    run, reason = tx.runs.find(id=work.run or "", state=LIVE), f"the queue's run has let it go: {entry.result}"
    if run and tx.memos.find(run=run.id, key=ends_with(runs.TURN_BEGUN)):
        if not run.cancels:
            orders.cancel(tx, run, reason, now=tx.runs.get(entry.run).hurried)
        prompt_queue.cut_short(tx, entry, entry.result)
        return
    if run:
        runs.end_run(tx, run.id, "cancelled", reason)
    elif work.run:
        works.abandon(tx, work, reason)
    else:
        works.remove(tx, work)
    prompt_queue.put_back(tx, entry)


def _has_failed(tx: Transaction, work: WorkRecord) -> bool:
    """Also while its lane asks what to do about the failure, or is being cancelled."""
    if work.state != "started":
        return work.state != "waiting"
    return bool(tx.runs.get(work.run).cancels or tx.requests.find(work=work.id, kind="failure", state="open"))


def _is_handed_in(tx: Transaction, work: WorkRecord) -> bool:
    """Its agent is done, and it waits for a person: for an approval, a hold's end, or an answer about work below."""
    if work.state != "started" or tx.runs.get(work.run).state == "running":
        return False
    if tx.requests.find(work=work.id, kind="approval", state="open"):
        return True
    is_green = work.green is not None and not tx.merges.find(run=work.run, state="queued")
    return is_green or (tx.runs.get(work.run).state == "waiting" and _stands_on_a_failure(tx, work))


def _stands_on_a_failure(tx: Transaction, work: WorkRecord) -> bool:
    return any(_has_failed(tx, lower) for lower in stacks.unmerged_below(tx, work))


def _can_carry(tx: Transaction, board: BoardRecord, work: WorkRecord) -> bool:
    """Whether the next entry of its slot is to build on it. Otherwise that starts without it, and waits for nobody."""
    if work.state == "waiting":
        return True
    if _has_failed(tx, work) or _stands_on_a_failure(tx, work):
        return False
    return not _is_handed_in(tx, work) or (work.green is not None and not board.forked)
