"""The queue of prompts that `laneherd queue` fills, and that the step `queue.next` works off."""

from pydantic import BaseModel, Field

from ...core.errors import Refusal
from ...journal.db.transaction import Transaction
from ...journal.due import wake_takers
from ...journal.records.runs import QueuedRecord
from ..services import Services

MAX_PROMPT = 100_000
MAX_QUEUED = 1000


class NewEntry(BaseModel):
    prompt: str = Field(min_length=1, max_length=MAX_PROMPT)
    slot: str = Field(pattern=r"^[\w.-]{1,40}$")
    profile: str | None
    barrier: bool


def open_entries(tx: Transaction, project: str) -> list[QueuedRecord]:
    return sorted(tx.queued.all(project=project, state=("pending", "running")), key=lambda entry: entry.position)


def add_entry(services: Services, project: str, entry: NewEntry) -> None:
    if entry.profile:
        services.checkout(project).config().agents.profile(entry.profile)
    with services.journal.write() as tx:
        ahead = open_entries(tx, project)
        if len(ahead) >= MAX_QUEUED:
            raise Refusal(f"the queue has {MAX_QUEUED:,} entries, which is the limit", "laneherd run queue")
        tx.queued.add(QueuedRecord(project=project, position=ahead[-1].position + 1 if ahead else 1, **dict(entry)))
        wake_takers(tx, project)


def move_entry(services: Services, projects: tuple[str, ...], id: int, position: int | None) -> None:
    """`position` counts those that are pending, from 1. None removes the entry."""
    with services.journal.write() as tx:
        entry = tx.queued.find(id=id, project=projects)
        if entry is None or entry.state != "pending":
            cause = f"entry {id} is {entry.state}" if entry else f"the queue has no entry {id}"
            raise Refusal(cause, "laneherd queue list")
        others = [other for other in open_entries(tx, entry.project) if other.id != id]
        pending = [other for other in others if other.state == "pending"]
        if position is None:
            tx.queued.update(id, state="removed")
        else:
            pending.insert(position - 1, entry)
        for number, each in enumerate([*(other for other in others if other.state == "running"), *pending], 1):
            tx.queued.update(each.id, position=number)
        wake_takers(tx, entry.project)
