"""The API's routes for reports, chat channels and digests."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from ...core.documents.cron_fields import local_zone
from ...core.inbox.digest import digest_text
from ...core.times import timestamp
from ...engine.inbox import digests, reports
from ...engine.inbox.chat import ChatDelivery, try_channels
from ...engine.projects.registry import boards_named, only_project, registered
from ...engine.start_request import StartRequest
from ...journal.db.errors import JournalUnavailable
from ...journal.db.transaction import Transaction
from ..views.status import EventView
from .access import Calling, Engine, Json, Project, ProjectIds, Projects, Sent, not_for_lanes

_READER = not_for_lanes("read the reports")

router = APIRouter()


class Watching(BaseModel):
    directory: Path
    board: str | None = None
    everything: bool
    seconds: float = Field(ge=0, le=60)


class StatusBlock(BaseModel):
    digest: int = Field(ge=0, lt=2**31)
    printed: bool


class Digesting(StartRequest):
    since: float | None = None
    send: bool = False


@router.post("/reports", dependencies=_READER)
async def watch(watching: Watching, projects: Projects, caller: Calling, services: Engine) -> list[EventView]:
    """Waits for a report. It is given again until it is acknowledged."""
    ids, named = [project.id for project in projects], None
    if watching.board is not None:
        with services.journal.read() as tx:
            boards = boards_named(tx, projects, watching.directory, watching.board)
        named = [*((board.project, board.id) for board in boards), *((id, None) for id in ids)]
    # A full disk must not keep the report of it from anybody.
    with suppress(JournalUnavailable):
        reports.arrive(services, caller, ids, named)

    def pending(tx: Transaction) -> list[EventView]:
        return [EventView.of(tx, event) for event in reports.pending(tx, caller, ids, named, watching.everything)]

    # A project that is not known yet has to be looked up again soon.
    return await services.journal.read_when(pending, seconds=watching.seconds if projects else min(watching.seconds, 1))


@router.post("/reports/acknowledge", dependencies=_READER)
async def acknowledge(seqs: list[int], caller: Calling, services: Engine) -> None:
    reports.acknowledge(services, caller, seqs)


@router.post("/reports/status", dependencies=_READER)
async def status_block(block: StatusBlock, projects: ProjectIds, caller: Calling, services: Engine) -> bool:
    return reports.is_last_status(services, caller, projects, block.digest, block.printed)


@router.post("/progress")
async def progress(
    text: Annotated[str, Body(embed=True, max_length=reports.MAX_PROGRESS)], caller: Calling, services: Engine
) -> None:
    await reports.report_progress(services, caller, text)


@router.post("/channels/test", dependencies=not_for_lanes("send to a channel"))
async def test(project: Project, services: Engine, name: Sent[str | None] = None) -> list[ChatDelivery]:
    return await try_channels(services, project.id, name)


@router.post("/digest", dependencies=not_for_lanes("read or send a digest"))
async def digest(asked: Digesting, projects: Projects, services: Engine) -> Json:
    project = await registered(services, asked) if asked.send else only_project(projects)
    pages = services.pages(project.id)
    with services.journal.read() as tx:
        since = digests.usual_start(tx, project.id) if asked.since is None else asked.since
        sections = digests.Gatherer(tx, project.id, pages).sections(since)
    return {
        "project": project.name,
        "since": timestamp(since),
        "until": timestamp(tx.now),
        **sections.model_dump(exclude={"kept"}),
        "text": digest_text(project.name, since, local_zone(), sections),
        "sent": await digests.send_to_all(services, project.id, since) if asked.send else [],
    }
