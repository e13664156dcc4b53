"""The API's routes for channels and digests."""

import asyncio
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from ...core.documents.cron_fields import local_zone
from ...core.documents.model_errors import suggestion
from ...core.errors import Refusal
from ...core.inbox.callers import refuse_lanes
from ...core.inbox.channels import Channel, named
from ...core.inbox.digest import digest_text
from ...core.times import timestamp
from ...engine.arrival import Arrival
from ...engine.inbox.chat import send
from ...engine.inbox.chat_messages import addressed
from ...engine.inbox.digests import Gatherer, put_digest, usual_start
from ...engine.projects.registry import only_project, projects_at, registered
from ...engine.services import Services
from ...journal import channels, events
from ...journal.records.reports import ChannelRecord
from .access import Calling, Engine
from .long_polling import wait_until

router = APIRouter()


class Testing(Arrival):
    name: str | None = None


class Digesting(Arrival):
    since: float | None = None
    send: bool = False


class Delivery(BaseModel):
    name: str
    delivered: bool
    problem: str | None


@router.post("/channels/test")
async def test(testing: Testing, caller: Calling, services: Engine) -> list[Delivery]:
    """Past the outbox and the quiet hours. A paused channel that takes it goes on."""
    refuse_lanes(caller, "send to a channel")
    project = (await registered(services, testing)).id
    known = _channels(services, project)
    if testing.name is not None and testing.name not in known:
        raise Refusal(f'there is no channel "{testing.name}"{suggestion(testing.name, known)}', "laneherd notify test")

    async def one(name: str) -> Delivery:
        with services.journal.read() as tx:
            message = addressed(tx, project, f"This is a test of the channel {name}.", {"kind": "notify.test"})
        if not (fault := await send(services, project, known[name], message)):
            with services.journal.write() as tx:
                channels.delivered(tx, channels.channel_id(project, name))
        return Delivery(name=name, delivered=not fault, problem=fault and str(fault))

    return await asyncio.gather(*map(one, [testing.name] if testing.name else known))


@router.post("/digest")
async def digest(asked: Digesting, caller: Calling, services: Engine) -> dict[str, Any]:
    refuse_lanes(caller, "read or send a digest")
    project = (
        await registered(services, asked) if asked.send else only_project(await projects_at(services, asked.directory))
    )
    known, pages = _channels(services, project.id) if asked.send else {}, services.pages(project.id)
    with services.journal.write() as tx:
        since = usual_start(tx, project.id) if asked.since is None else asked.since
        sections = Gatherer(tx, project.id, pages).sections(since)
        for name, channel in known.items():
            put_digest(tx, project.id, name, channel, pages, since)
        window, seq = {"since": timestamp(since), "until": timestamp(tx.now)}, events.latest(tx)
    return {
        "project": project.name,
        **window,
        **sections.model_dump(exclude={"kept"}),
        "text": digest_text(project.name, since, local_zone(), sections),
        "sent": await _deliveries(services, project.id, list(known), seq),
    }


def _channels(services: Services, project: str) -> dict[str, Channel]:
    if known := named(services.checkout(project).config().notify):
        return known
    raise Refusal("no channel is set up", 'add one under "notify" in .laneherd/config.yaml')


async def _deliveries(services: Services, project: str, names: list[str], seq: int) -> list[Delivery]:
    ids = [channels.channel_id(project, name) for name in names]

    def is_settled(channel: ChannelRecord) -> bool:
        return channel.seq >= seq or bool(channel.problem and channel.retry_at != 0)

    await wait_until(services.journal, lambda tx: all(is_settled(tx.channels.get(id)) for id in ids))
    with services.journal.read() as tx:
        records = [tx.channels.get(id) for id in ids]
    return [Delivery(name=each.name, delivered=each.seq >= seq, problem=each.problem) for each in records]
