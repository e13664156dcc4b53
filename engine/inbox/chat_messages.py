"""What a channel is sent for an event."""

from dataclasses import dataclass
from typing import Any

from ...adapters.http.chat import Message
from ...core.inbox.channels import ADDRESSED, Channel, needs_owner
from ...core.inbox.chat_text import message
from ...core.inbox.reports import how_to_decide
from ...core.times import timestamp
from ...journal import events
from ...journal.db.conditions import above
from ...journal.db.transaction import Transaction
from ...journal.integration_branches import board_landed_by
from ...journal.nights import is_of_a_night
from ...journal.records.inbox import ChannelRecord, EventRecord
from ...journal.skipping import answers_to

TOGETHER = 1800
"""Events that wait at the same time share a chat message of up to so many characters."""


@dataclass(frozen=True)
class Round:
    """What is done about the events up to `seq`."""

    seq: int
    sent: list[EventRecord]
    kept: list[int]
    message: Message | None = None


def next_round(tx: Transaction, record: ChannelRecord, channel: Channel, pages: str | None, alone: bool) -> Round:
    """With `alone`, it has one event at most."""
    end = events.latest(tx)
    fresh = tx.events.all(seq=above(record.seq), project=record.project, limit=events.PAGE)
    sent, kept, texts, fields = list[EventRecord](), list[int](), list[str](), dict[str, Any]()
    for event in fresh:
        facts, request = events.described_event(tx, event), tx.requests.find(id=event.request or 0)
        # A program gets every entry of a source, and a person what the report shows.
        left_out = event.kind == "source.more" if channel.secret else event.unlisted and event.kind not in ADDRESSED
        # Only one that was withdrawn is ever pruned.
        state = request.state if request else "withdrawn" if event.request else None
        is_for_the_owner = needs_owner(event.kind, event.wakes, state)
        is_for_the_owner = is_for_the_owner and not is_of_a_night(tx, event)
        run = tx.runs.find(id=event.run or "")
        if run and (landed := board_landed_by(tx, run.work)):
            facts["board"] = landed.name
        if left_out or not channel.wants(record.name, facts, is_for_the_owner):
            continue
        if channel.is_quiet(tx.now) and not (event.kind in ADDRESSED and event.data.get("urgent")):
            kept.append(event.seq)
            continue
        link = link_to(pages, event.request, event.run)
        how = (
            how_to_decide(str(request.id), request.kind, answers_to(tx, request))
            if request and request.state == "open"
            else None
        )
        text = event.text if channel.secret else message(facts, how, link)
        if sent and (channel.secret or alone or sum(map(len, [*texts, text])) > TOGETHER):
            end = event.seq - 1
            break
        sent, texts = [*sent, event], [*texts, text]
        fields = facts | {"request": request and str(request.id), "link": link}
    else:
        end = fresh[-1].seq if len(fresh) == events.PAGE else end
    return Round(end, sent, kept, addressed(tx, record.project, "\n\n".join(texts), fields) if sent else None)


def addressed(tx: Transaction, project: str, text: str, fields: dict[str, Any]) -> Message:
    name = tx.projects.get(project).name
    usual = dict.fromkeys(["seq", "board", "lane", "run", "data", "request", "link"]) | {"time": timestamp(tx.now)}
    return Message(f"laneherd: {name}", text, {"project": name, **usual, **fields})


def link_to(pages: str | None, request: int | None, run: str | None) -> str | None:
    """A page of the dashboard."""
    path = f"/requests/{request}" if request else run and f"/runs/{run}"
    return pages and path and pages + path
