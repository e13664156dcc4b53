"""queue.next: how a pipeline works off what `laneherd queue add` has collected."""

from pydantic import BaseModel, Field

from ..core.documents.fields import Format
from ..core.errors import Refusal
from ..core.pipelines.outcomes import Failed, Waiting
from ..engine.agents.prompt import PromptArgs
from ..engine.boards.queue_board import add_row, open_board
from ..engine.lanes.agent_worktrees import AgentWorktree
from ..engine.steps.call import Call
from ..engine.steps.registry import step
from ..journal import prompt_queue
from ..journal.db.transaction import Transaction
from ..journal.due import TAKER
from ..journal.records.runs import QueuedRecord
from ..journal.runs import remember
from ..journal.work_status import stopped_reason
from .agent import prompt


class NextArgs(Format):
    stop_on_failure: bool = Field(default=False, description="Pause the queue when the entry fails, whatever it says")


class QueueEntry(BaseModel):
    id: int
    slot: str
    prompt: str
    failed: bool
    landing: bool = False
    message: str
    branch: str | None
    worktree: str | None


class Worked(BaseModel):
    entry: QueueEntry | None = Field(
        description="`id`, `slot`, `prompt`, `failed`, `landing` (it waits to be merged), `message`, `branch` and "
        "`worktree`; null once none is left"
    )


class _NoBoard(Exception):
    """Nothing can start but entries that land, and they have no board."""


@step("queue.next")
async def work(args: NextArgs, call: Call) -> Worked:
    """Give the first entry whose slot is free to that slot's agent, or to a lane if it lands; or wait for one."""
    if (id := call.recall("entry") or await _next(args, call)) is None:
        return Worked(entry=None)
    with call.read() as tx:
        entry = tx.queued.get(id)
    if not call.recall("outcome") and _holds(call, entry):
        if entry.land:
            raise Waiting(f"waits for the lane of entry {id}", held=True)
        await _prompt(call, entry)
    return Worked.model_validate({"entry": call.remember("outcome", lambda tx: _outcome(tx, id).model_dump())})


def _holds(call: Call, entry: QueuedRecord) -> bool:
    """A step that is entered again may have lost its entry meanwhile, which must not run twice."""
    return (entry.state, entry.run, entry.step) == ("running", call.run.id, call.key)


async def _next(args: NextArgs, call: Call) -> int | None:
    project, obstacle = call.run.project, None
    with call.write() as tx:
        remember(tx, call.run.id, TAKER, lambda: True)
        pending = tx.queued.values("land", project=project, state="pending")
        needs_a_board = any(land for (land,) in pending) and not prompt_queue.open_boards(tx, project)
    if pending:
        call.mind_budget(for_a_turn=True)
    try:
        if needs_a_board:
            await open_board(call.services, project)
    except Refusal as refusal:
        obstacle = refusal
    try:
        return call.remember("entry", lambda tx: _take(tx, call, args))
    except _NoBoard:
        if obstacle:
            raise call.park(f"entries that land cannot start: {obstacle.cause}; {obstacle.next}") from None
        raise Waiting("opens the queue's board", until=call.now) from None


def _take(tx: Transaction, call: Call, args: NextArgs) -> int | None:
    entries, boards = prompt_queue.open_entries(tx, call.run.project), prompt_queue.open_boards(tx, call.run.project)
    pending, running = ([entry for entry in entries if entry.state == state] for state in ("pending", "running"))
    if not pending and all(entry.run != call.run.id for entry in running):
        return None
    if tx.projects.get(call.run.project).queue_paused:
        raise Waiting(prompt_queue.PAUSED, held=True)
    stopped = next((board for board in boards if board.state == "stopped"), None)
    if entry := prompt_queue.next_entry(entries, can_land=bool(boards) and not stopped):
        entry = prompt_queue.take(tx, entry, call.run.id, call.key, stops=args.stop_on_failure)
        if entry.land:
            add_row(tx, entry, boards)
        return entry.id
    if prompt_queue.next_entry(entries, can_land=True):
        raise Waiting(str(stopped_reason(stopped)), held=True) if stopped else _NoBoard()
    if not running:
        landing = ", ".join(str(entry.id) for entry in entries if entry.state == "landing")
        raise Waiting(f"entry {pending[0].id} is a barrier, and waits for the merge of entry {landing}", held=True)
    others = dict.fromkeys(str(entry.run) for entry in running if entry.run != call.run.id)
    raise Waiting("waits for a slot of the queue" + (f", held by run {', '.join(others)}" if others else ""), held=True)


async def _prompt(call: Call, entry: QueuedRecord) -> None:
    settings = entry.model_dump(include={"prompt", "profile", "model", "effort", "fresh"})
    try:
        message, failed = (await prompt(PromptArgs(**settings, session=entry.slot, worktree=True), call)).message, False
    except (Failed, Refusal) as error:
        message, failed = str(error), True
    claim = AgentWorktree.model_validate(claimed) if (claimed := call.recall("worktree")) else None
    told = {"message": message, "branch": claim and claim.branch, "worktree": claim and claim.path}

    def settle(tx: Transaction) -> object:
        result = f"{claim.branch}: {message}" if claim else message
        prompt_queue.settle(tx, tx.queued.get(entry.id), "failed" if failed else "done", result)
        return _outcome(tx, entry.id).model_dump() | told

    call.remember("outcome", settle)


def _outcome(tx: Transaction, id: int) -> QueueEntry:
    work = prompt_queue.work_of(tx, entry := tx.queued.get(id))
    return QueueEntry(
        **entry.model_dump(include={"id", "slot", "prompt"}),
        failed=entry.state not in ("done", "landing"),
        landing=entry.state == "landing",
        message=entry.result or "It is back in the queue.",
        branch=work and work.branch,
        worktree=work and work.worktree,
    )
