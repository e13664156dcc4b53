"""queue.take and queue.finish: how a pipeline works off what `laneherd queue add` has collected."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from ..core.fields import Format, Word
from ..core.outcomes import Waiting
from ..core.text import one_line
from ..journal.records import QueuedRecord
from ..journal.runs import remember
from ..journal.transaction import Transaction
from ..journal.wakeups import TAKER, wake_takers
from .call import Call
from .registry import NoArguments, step


class Entry(BaseModel):
    id: int
    slot: str
    prompt: str
    profile: str | None


class Taken(BaseModel):
    entry: Entry | None = Field(description="`id`, `slot`, `prompt` and `profile`; null once the queue is worked off")


class FinishArgs(Format):
    id: int = Field(description="The entry's")
    failed: bool = Field(default=False, description="Whether it counts as failed")
    result: Word = Field(default="", description="What `laneherd queue list` says of it")


@step("queue.take")
async def take(args: NoArguments, call: Call) -> Taken:
    """Take the first entry whose slot is free and that no barrier holds back, or wait for one."""

    with call.write() as tx:
        remember(tx, call.run.id, TAKER, lambda: True)

    def claim(tx: Transaction) -> dict[str, object] | None:
        entries = open_entries(tx, call.run.project)
        if entry := next_entry(entries):
            return tx.queued.update(entry.id, state="running", run=call.run.id).model_dump()
        if entries:
            raise Waiting("waits for a slot of the queue", held=True)
        return None

    return Taken.model_validate({"entry": call.remember("entry", claim)})


@step("queue.finish")
async def finish(args: FinishArgs, call: Call) -> None:
    """Record how an entry has ended, which frees its slot."""
    with call.write() as tx:
        for entry in tx.queued.all(id=args.id, run=call.run.id):
            tx.queued.update(entry.id, state="failed" if args.failed else "done", result=one_line(args.result, 500))
        wake_takers(tx, call.run.project)


def open_entries(tx: Transaction, project: str) -> list[QueuedRecord]:
    return sorted(tx.queued.all(project=project, state=("pending", "running")), key=lambda entry: entry.position)


def next_entry(entries: Sequence[QueuedRecord]) -> QueuedRecord | None:
    busy = {entry.slot for entry in entries if entry.state == "running"}
    for index, entry in enumerate(entries):
        if entry.state == "pending":
            if entry.barrier and index > 0:
                return None
            if entry.slot not in busy:
                return entry
    return None
