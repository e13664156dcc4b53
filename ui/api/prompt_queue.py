"""The API's routes for the queue of prompts and for wake-ups."""

from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...core.documents.fields import Duration
from ...core.errors import Refusal
from ...core.inbox.callers import refuse_lanes
from ...core.text import plain
from ...engine.agents import wake_ups
from ...engine.arrival import Arrival
from ...engine.projects.registry import project_ids_at, registered
from ...engine.steps.masks import mask_for
from ...journal.db.transaction import Transaction
from ...journal.due import wake_takers
from ...journal.records.runs import QueuedRecord
from ...tasks.queue import open_entries
from ..views.runs import WakeUpView
from .access import Calling, Engine

MAX_PROMPT = 100_000
MAX_QUEUED = 1000
_FINISHED_SHOWN = 20

router = APIRouter()


class Addition(Arrival):
    prompt: str = Field(min_length=1, max_length=MAX_PROMPT)
    slot: str = Field(pattern=r"^[\w.-]{1,40}$")
    profile: str | None
    barrier: bool


class QueueChange(BaseModel):
    directory: Path
    id: int | None = Field(default=None, lt=2**60)
    position: int | None = None
    """Among those that are pending, from 1. None removes the entry."""


class EntryView(BaseModel):
    id: str
    position: int | None
    slot: str
    prompt: str
    profile: str | None
    barrier: bool
    state: str
    run: str | None
    result: str


class Alarm(BaseModel):
    step: str
    delay: Duration
    prompt: str = Field(min_length=1, max_length=MAX_PROMPT)


@router.post("/queue/add")
async def add(entry: Addition, caller: Calling, services: Engine) -> EntryView:
    refuse_lanes(caller, "change the queue")
    project = (await registered(services, entry)).id
    if entry.profile:
        services.checkout(project).config().agents.profile(entry.profile)
    with services.journal.write() as tx:
        ahead = open_entries(tx, project)
        if len(ahead) >= MAX_QUEUED:
            raise Refusal(f"the queue has {MAX_QUEUED:,} entries, which is the limit", "laneherd run queue")
        given = entry.model_dump(include={"slot", "prompt", "profile", "barrier"})
        tx.queued.add(QueuedRecord(project=project, position=ahead[-1].position + 1 if ahead else 1, **given))
        wake_takers(tx, project)
        return _listing(tx, project)[-1]


@router.post("/queue")
async def change(asked: QueueChange, caller: Calling, services: Engine) -> list[EntryView]:
    """Without an id it only lists."""
    refuse_lanes(caller, "use the queue")
    projects = await project_ids_at(services, asked.directory)
    with services.journal.write() as tx:
        if asked.id is not None:
            _rearrange(tx, projects, asked.id, asked.position)
        return [entry for project in projects for entry in _listing(tx, project)]


@router.post("/wake-ups")
async def wake(alarm: Alarm, caller: Calling, services: Engine) -> WakeUpView:
    prompt = plain((await mask_for(services, caller)).text(alarm.prompt))
    with services.journal.write() as tx:
        return WakeUpView.of(
            wake_ups.arm(tx, caller.name if caller.kind == "lane" else "", alarm.step, alarm.delay, prompt)
        )


@router.post("/wake-ups/{id}/cancel")
async def cancel(id: int, caller: Calling, services: Engine) -> WakeUpView:
    with services.journal.write() as tx:
        alarm = tx.alarms.find(id=min(id, 2**60), state="pending")
        if alarm is None or (caller.kind == "lane" and alarm.run != caller.name):
            raise Refusal(f"no wake-up {id} is pending", "laneherd status")
        return WakeUpView.of(wake_ups.disarm(tx, alarm, str(caller)))


def _rearrange(tx: Transaction, projects: tuple[str, ...], id: int, position: int | None) -> None:
    entry = tx.queued.find(id=id, project=projects)
    if entry is None or entry.state != "pending":
        raise Refusal(
            f"entry {id} is {entry.state}" if entry else f"the queue has no entry {id}", "laneherd queue list"
        )
    others = [other for other in open_entries(tx, entry.project) if other.id != id]
    pending = [other for other in others if other.state == "pending"]
    if position is None:
        tx.queued.update(id, state="removed")
    else:
        pending.insert(position - 1, entry)
    for number, each in enumerate([*(other for other in others if other.state == "running"), *pending], 1):
        tx.queued.update(each.id, position=number)
    wake_takers(tx, entry.project)


def _listing(tx: Transaction, project: str) -> list[EntryView]:
    entries = [*tx.queued.all(project=project, state=("done", "failed"))[-_FINISHED_SHOWN:], *open_entries(tx, project)]
    places = {entry.id: place for place, entry in enumerate((e for e in entries if e.state == "pending"), 1)}
    shown = {"slot", "prompt", "profile", "barrier", "state", "run", "result"}
    return [EntryView(id=str(e.id), position=places.get(e.id), **e.model_dump(include=shown)) for e in entries]
