"""Where each channel stands in the outbox, and its health."""

from collections.abc import Mapping

from ..core.inbox.channels import Channel
from ..core.text import quoted
from . import events
from .db.transaction import Transaction
from .events import Subject, emit
from .records.inbox import ChannelRecord
from .requests import clear_notices, raise_notice

ABSENCE = 3600
"""A channel that returns to the config sooner goes on where it was, as after a switch of branches."""


def channel_id(project: str, name: str) -> str:
    return f"{project}/{name}"


def keep_in_step(tx: Transaction, project: str, channels: Mapping[str, Channel]) -> None:
    """A new one gets nothing of what has happened before, unless it takes the place of one whose messages wait."""
    gone = {record.name: record for record in tx.channels.all(project=project)}
    added = [name for name in channels if name not in gone]
    dropped = [record for name, record in gone.items() if name not in channels and not record.removed]
    if len(added) == len(dropped) == 1:
        old, id = dropped[0], channel_id(project, added[0])
        place = {"seq": old.seq, "kept": old.kept, "digested": old.digested}
        gone[added[0]] = tx.channels.add(
            ChannelRecord.model_validate({"id": id, "project": project, "name": added[0]} | place)
        )
    for name, channel in channels.items():
        id, known = channel_id(project, name), gone.pop(name, None)
        if known is None or (known.removed and tx.now > known.removed + ABSENCE):
            tx.channels.put(ChannelRecord(id=id, project=project, name=name, seq=events.latest(tx), digested=tx.now))
        tx.channels.update(id, cron=channel.digest, zone=channel.zone, removed=None)
    for record in gone.values():
        tx.channels.update(record.id, removed=record.removed or tx.now, due=False)
        clear_notices(tx, _notices(record))


def try_again(tx: Transaction, project: str, name: str | None = None) -> None:
    for record in tx.channels.all(project=project):
        if record.problem and name in (None, record.name):
            tx.channels.update(record.id, retry_at=0)


def pause(tx: Transaction, id: str, problem: str, until: float | None) -> None:
    record = tx.channels.update(id, paused=tx.channels.get(id).paused or tx.now, problem=problem, retry_at=until)
    text = f"the channel {record.name} is paused, and its messages wait: {problem}; laneherd notify test tries it"
    data = {"channel": record.name}
    raise_notice(tx, Subject(record.project), f"{_notices(record)}/paused", "notify.paused", text, data)


def refused(tx: Transaction, record: ChannelRecord, seq: int, message: str) -> None:
    """The inbox keeps what the channel will not take."""
    text = f"the channel {record.name} has refused this message, quoted:\n{quoted(message)}"
    raise_notice(
        tx, Subject(record.project), f"refused/{record.id}/{seq}", "notify.refused", text, {"channel": record.name}
    )


def delivered(tx: Transaction, id: str) -> None:
    record = tx.channels.get(id)
    tx.channels.update(id, attempts=0, retry_at=0, problem=None, paused=None)
    if record.paused:
        clear_notices(tx, _notices(record))
        text = f"the channel {record.name} works again"
        emit(tx, Subject(record.project), "notify.resumed", text, data={"channel": record.name})


def _notices(record: ChannelRecord) -> str:
    return f"{record.project}/channel/{record.name}"
