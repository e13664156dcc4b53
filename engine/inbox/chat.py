"""Delivering the outbox to the channels. Each has its own cursor and task, so that none waits for another."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel
from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from ...adapters.http.api import Unreachable
from ...adapters.http.chat import Chat, Message, Outlet, Undelivered, Webhook
from ...core.documents.model_errors import suggestion
from ...core.errors import Refusal
from ...core.inbox.channels import Channel, named
from ...core.pipelines.expressions import render_text
from ...journal import channels, events, hosts
from ...journal.db.errors import JournalUnavailable
from ...journal.db.transaction import Transaction
from ...journal.events import Subject
from ...journal.records.inbox import ChannelRecord
from ...journal.requests import clear_notices, raise_notice
from ..services import Services
from .chat_messages import Round, addressed, next_round

PAUSES = (2, 4, 8, 16)
"""Between the tries of one message."""
LOOK_AGAIN = 900
"""A paused channel is tried once in so many seconds."""
WRITE_AGAIN = 2

_log = logging.getLogger(__name__)


class ChatDelivery(BaseModel):
    name: str
    delivered: bool
    problem: str | None


def read_channels(services: Services, project: str) -> None:
    """While the config has an error, they stay as they were. After a restart nothing is known of them."""
    stem = f"{project}/channels"
    try:
        found = named(services.checkout(project).config().notify)
    except Refusal as refusal:
        with services.journal.write() as tx:
            if project not in services.channels and tx.channels.find(project=project, removed=None):
                text = f"messages to chat wait until the config can be read:\n{refusal.cause}"
                raise_notice(tx, Subject(project), f"{stem}/unread", "notify.paused", text, {"channel": None})
        return
    with services.journal.write() as tx:
        clear_notices(tx, stem)
        channels.keep_in_step(tx, project, found)
        if found != services.channels.get(project):
            channels.try_again(tx, project)
        services.channels[project] = found


def required_channels(services: Services, project: str) -> dict[str, Channel]:
    if known := named(services.checkout(project).config().notify):
        return known
    raise Refusal("no channel is set up", 'add one under "notify" in .laneherd/config.yaml')


async def try_channels(services: Services, project: str, name: str | None) -> list[ChatDelivery]:
    """Sends a test past the outbox and the quiet hours. A paused channel that takes it goes on."""
    known = required_channels(services, project)
    if name is not None and name not in known:
        raise Refusal(f'there is no channel "{name}"{suggestion(name, known)}', "laneherd notify test")

    async def one(name: str) -> ChatDelivery:
        with services.journal.read() as tx:
            message = addressed(tx, project, f"This is a test of the channel {name}.", {"kind": "notify.test"})
        if not (fault := await send(services, project, known[name], message)):
            with services.journal.write() as tx:
                channels.delivered(tx, channels.channel_id(project, name))
        return ChatDelivery(name=name, delivered=not fault, problem=fault and str(fault))

    return await asyncio.gather(*map(one, [name] if name else known))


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
    except Unreachable as outage:
        raise Undelivered(outage.cause) from None
    if missing := [name for name, value in secrets.items() if not value]:
        raise Undelivered(f"the secret {missing[0]} is not set")
    url = render_text(channel.url, {}, secrets.__getitem__)
    return Webhook(url, render_text(channel.secret, {}, secrets.__getitem__)) if channel.secret else Chat(url)


@dataclass
class ChatSender:
    services: Services
    sending: dict[str, asyncio.Task[None]] = field(default_factory=dict[str, asyncio.Task[None]])

    def look(self) -> None:
        if not any(self.services.channels.values()):
            return
        with self.services.journal.read() as tx:
            records, latest, now = tx.channels.all(removed=None), events.latest(tx), tx.now
            records = [record for record in records if hosts.reports(tx, record.project)]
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
        journal, pages = self.services.journal, self.services.pages(record.project)
        is_last = record.attempts >= len(PAUSES)
        with journal.read() as tx:
            round = next_round(tx, record, channel, pages, alone=is_last and not record.taken)

        async def attempt(taken: Sequence[str]) -> Undelivered | None:
            message = round.message and replace(round.message, taken=taken)
            return message and await send(self.services, record.project, channel, message)

        fault, given_up = await attempt(record.taken), False
        # A message that fails both before and after one that arrives is itself the cause, and must not block the rest.
        is_suspect = fault and fault.refused and is_last
        if fault and is_suspect and not await send(self.services, record.project, channel, self._probe(record, round)):
            fault = await attempt(fault.taken)
            given_up = bool(fault and fault.refused)
        # Were the round begun anew, the channel would get its message again for as long as the disk is full.
        patiently = AsyncRetrying(retry=retry_if_exception_type(JournalUnavailable), wait=wait_fixed(WRITE_AGAIN))
        await patiently(self._record, record, round, fault, given_up)

    async def _record(self, record: ChannelRecord, round: Round, fault: Undelivered | None, given_up: bool) -> None:
        with self.services.journal.write() as tx:
            # Another host has gone on from there while this one slept.
            if tx.channels.get(record.id).seq != record.seq:
                return
            if fault and not given_up:
                _note_failure(tx, record, fault)
                return
            kept = [*tx.channels.get(record.id).kept, *round.kept]
            tx.channels.update(record.id, seq=round.seq, kept=kept, attempts=0, taken=())
            if round.message:
                channels.delivered(tx, record.id)
            if round.message and given_up:
                channels.refused(tx, record, round.seq, round.message.text)

    def _probe(self, record: ChannelRecord, round: Round) -> Message:
        what = ", ".join(f"{event.seq} ({event.kind})" for event in round.sent)
        text = f"The message about event {what} has not got through. Unless it follows now, laneherd inbox has it."
        with self.services.journal.read() as tx:
            return addressed(
                tx, record.project, text, {"kind": "notify.refused", "data": {"seqs": [e.seq for e in round.sent]}}
            )


def _note_failure(tx: Transaction, record: ChannelRecord, fault: Undelivered) -> None:
    tx.channels.update(record.id, attempts=record.attempts + 1, taken=fault.taken or record.taken)
    if record.attempts >= len(PAUSES) or fault.final or record.paused:
        channels.pause(tx, record.id, str(fault), None if fault.final else tx.now + LOOK_AGAIN)
    else:
        tx.channels.update(record.id, problem=str(fault), retry_at=tx.now + PAUSES[record.attempts])
