"""Delivering the outbox to the channels. Each has its own cursor and task, so that none waits for another."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field

import httpx

from ..adapters.chat import Chat, Message, Outlet, Undelivered, Webhook
from ..core.channels import Channel, named
from ..core.errors import Refusal
from ..core.expressions import render_text
from ..journal import channels, events
from ..journal.report_records import ChannelRecord
from ..tasks.services import Services
from .messages import Round, addressed, next_round

PAUSES = (2, 4, 8, 16)
"""Between the tries of one message."""
LOOK_AGAIN = 900
"""A paused channel is tried once in so many seconds."""

_log = logging.getLogger(__name__)


def read_channels(services: Services, project: str) -> None:
    """While the config has an error, they stay as they were."""
    with suppress(Refusal):
        found = named(services.checkout(project).config().notify)
        with services.journal.write() as tx:
            channels.keep_in_step(tx, project, found)
            if found != services.channels.get(project):
                channels.try_again(tx, project)
            services.channels[project] = found


async def send(services: Services, project: str, channel: Channel, message: Message) -> Undelivered | None:
    try:
        await (await _outlet(services, project, channel)).send(message)
    except Undelivered as fault:
        return fault
    except Exception as error:
        # Its message may hold the URL.
        return Undelivered(f"sending met {type(error).__name__}")
    return None


async def _outlet(services: Services, project: str, channel: Channel) -> Outlet:
    try:
        secrets = {name: (await services.secret(project, name) or "").strip() for name in channel.secrets}
    except httpx.HTTPError:
        raise Undelivered("its secrets cannot be read while Prefect's server does not answer") from None
    if missing := [name for name, value in secrets.items() if not value]:
        raise Undelivered(f"the secret {missing[0]} is not set")
    url = render_text(channel.url, {}, secrets.__getitem__)
    return Webhook(url, render_text(channel.secret, {}, secrets.__getitem__)) if channel.secret else Chat(url)


@dataclass
class Courier:
    services: Services
    sending: dict[str, asyncio.Task[None]] = field(default_factory=dict[str, asyncio.Task[None]])

    async def keep_up(self) -> None:
        async for _ in self.services.journal.changes(1):
            self.look()

    def look(self) -> None:
        if not any(self.services.channels.values()):
            return
        with self.services.journal.read() as tx:
            records, latest, now = tx.channels.all(removed=None), events.latest(tx), tx.now
        for record in records:
            channel = self.services.channels.get(record.project, {}).get(record.name)
            if channel is None or record.id in self.sending:
                continue
            if record.kept and not (record.due or channel.digest or channel.is_quiet(now)):
                with self.services.journal.write() as tx:
                    tx.channels.update(record.id, due=True)
            if record.seq < latest and record.retry_at is not None and record.retry_at <= now:
                self.sending[record.id] = asyncio.create_task(self._serve(record, channel))

    async def _serve(self, record: ChannelRecord, channel: Channel) -> None:
        try:
            await self._deliver(record, channel)
        except Exception:
            _log.exception("the channel %s broke off, and is tried again", record.name)
            await asyncio.sleep(PAUSES[-1])
        finally:
            del self.sending[record.id]

    async def _deliver(self, record: ChannelRecord, channel: Channel) -> None:
        journal, endpoints = self.services.journal, self.services.home.endpoints()
        with journal.read() as tx:
            round = next_round(tx, record, channel, endpoints and endpoints.ui_url)
        fault = round.message and await send(self.services, record.project, channel, round.message)
        is_last = record.attempts >= len(PAUSES)
        # If the channel takes other words, it is this message that it refuses, and that must not block it for ever.
        if (
            fault
            and is_last
            and not fault.final
            and not await send(self.services, record.project, channel, self._stand_in(record, round))
        ):
            fault = None
        with journal.write() as tx:
            if fault and (is_last or fault.final or record.paused):
                channels.pause(tx, record.id, str(fault), None if fault.final else tx.now + LOOK_AGAIN)
            elif fault:
                retry_at = tx.now + PAUSES[record.attempts]
                tx.channels.update(record.id, attempts=record.attempts + 1, problem=str(fault), retry_at=retry_at)
            else:
                tx.channels.update(record.id, seq=round.seq, kept=[*tx.channels.get(record.id).kept, *round.kept])
                if round.message:
                    channels.delivered(tx, record.id)

    def _stand_in(self, record: ChannelRecord, round: Round) -> Message:
        what = ", ".join(f"{event.seq} ({event.kind})" for event in round.sent)
        text = f"This channel has refused the message about event {what}. laneherd watch has it."
        with self.services.journal.read() as tx:
            return addressed(
                tx, record.project, text, {"kind": "notify.refused", "data": {"seqs": [e.seq for e in round.sent]}}
            )
