"""queue.next: how a pipeline works off what `laneherd queue add` has collected."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from ..core.errors import Refusal
from ..core.pipelines.outcomes import Failed, Waiting
from ..core.text import one_line
from ..engine.agents.prompt import PromptArgs
from ..engine.lanes.agent_worktrees import AgentWorktree
from ..engine.runs.prompt_queue import open_entries
from ..engine.steps.call import Call
from ..engine.steps.registry import NoArguments, step
from ..journal.db.transaction import Transaction
from ..journal.due import TAKER, wake_takers
from ..journal.records.runs import QueuedRecord
from ..journal.runs import remember
from .agent import prompt


class QueueEntry(BaseModel):
    id: int
    slot: str
    prompt: str
    failed: bool
    message: str
    branch: str | None
    worktree: str | None


class Worked(BaseModel):
    entry: QueueEntry | None = Field(
        description="`id`, `slot`, `prompt`, `failed`, `message`, `branch` and `worktree`; null once none is left"
    )


@step("queue.next")
async def work(args: NoArguments, call: Call) -> Worked:
    """Give the first entry whose slot is free to an agent, in that slot's session and worktree, or wait for one."""
    with call.write() as tx:
        remember(tx, call.run.id, TAKER, lambda: True)
        anything_left = open_entries(tx, call.run.project)
    if anything_left and not call.recall("entry"):
        call.mind_budget(for_a_turn=True)
    if (id := call.remember("entry", lambda tx: _take(tx, call))) is None:
        return Worked(entry=None)
    with call.read() as tx:
        entry = tx.queued.get(id)
    asked = PromptArgs(prompt=entry.prompt, profile=entry.profile, session=entry.slot, worktree=True)
    try:
        message, failed = (await prompt(asked, call)).message, False
    except (Failed, Refusal) as error:
        message, failed = str(error), True
    claim = AgentWorktree.model_validate(claimed) if (claimed := call.recall("worktree")) else None
    with call.write() as tx:
        result = one_line(f"{claim.branch}: {message}" if claim else message, 500)
        tx.queued.update(id, state="failed" if failed else "done", result=result)
        wake_takers(tx, call.run.project)
    place = {"branch": claim and claim.branch, "worktree": claim and claim.path}
    return Worked(
        entry=QueueEntry(id=id, slot=entry.slot, prompt=entry.prompt, failed=failed, message=message, **place)
    )


def _take(tx: Transaction, call: Call) -> int | None:
    entries = open_entries(tx, call.run.project)
    if entry := _next_entry(entries):
        return tx.queued.update(entry.id, state="running", run=call.run.id, step=call.key).id
    if not any(entry.state == "pending" or entry.run == call.run.id for entry in entries):
        return None
    others = dict.fromkeys(str(entry.run) for entry in entries if entry.run not in (None, call.run.id))
    raise Waiting("waits for a slot of the queue" + (f", held by run {', '.join(others)}" if others else ""), held=True)


def _next_entry(entries: Sequence[QueuedRecord]) -> QueuedRecord | None:
    busy = {entry.slot for entry in entries if entry.state == "running"}
    for index, entry in enumerate(entries):
        if entry.state == "pending":
            if entry.barrier and index > 0:
                return None
            if entry.slot not in busy:
                return entry
    return None
