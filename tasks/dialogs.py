"""An agent's dialogs as requests, and the decisions as its replies."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import ColumnElement

from ..adapters.agents.protocol import Agent, Dialog, Reply
from ..core.errors import Refusal
from ..core.permission_rules import covers, rule_for
from ..journal import schema
from ..journal.records import AgentRecord, RequestRecord
from ..journal.requests import withdraw
from ..journal.transaction import under
from .call import Call, waiting_for
from .programs import environment, masked

TOPICS = ("dialog", "screen")


def own_requests(call: Call) -> ColumnElement[bool]:
    return under(schema.requests.c.key, f"{call.run.id}/{call.key}")


async def settle(call: Call, record: AgentRecord, agent: Agent, name: str, dialogs: Sequence[Dialog]) -> None:
    """Pass on what has been decided. Wait once the agent needs nothing but decisions."""
    patience = record.choice and record.choice.profile.permissions.deny_after
    waiting: list[RequestRecord] = []
    rules = _rules(call) if dialogs else ()
    for dialog in dialogs:
        with call.read() as tx:
            request = tx.requests.find(key=f"{call.run.id}/{call.key}#{name}/{dialog.id}")
        if (request is None or request.state == "open") and covers(rules, dialog.tool, dialog.subject):
            await asyncio.to_thread(agent.reply, dialog.id, Reply(True))
            continue
        request = request or await _raise(call, record, name, dialog)
        if patience and request.topic == "dialog" and call.now >= request.opened + patience:
            with call.write() as tx:
                withdraw(tx, "Nobody answered in time. Find another way.", id=request.id)
                request = tx.requests.get(request.id)
        if request.state == "open":
            waiting.append(request)
        elif dialog.kind != "screen":
            granted = request.state in ("approved", "answered")
            await asyncio.to_thread(
                agent.reply, dialog.id, Reply(granted, "" if request.state == "approved" else request.answer)
            )
    with call.write() as tx:
        gone = schema.requests.c.id.not_in([request.id for request in waiting])
        withdraw(tx, "the agent no longer waits for it", own_requests(call), gone, topic=TOPICS)
    if waiting and len(waiting) == len(dialogs):
        wait = waiting_for(waiting[0])
        if patience:
            wait.until = min((r.opened + patience for r in waiting if r.topic == "dialog"), default=None)
        raise wait


async def _raise(call: Call, record: AgentRecord, name: str, dialog: Dialog) -> RequestRecord:
    env, key = await environment(call), f"{name}/{dialog.id}"
    text = masked(dialog.text, env)
    if dialog.kind == "screen":
        return call.request(key, "question", "screen", f"{text}\nGo to its pane: laneherd agent attach {record.name}")
    # Removing an escape sequence would hide what a shell finds inside it.
    text = text.replace("\x1b", "␛")
    # A rule with a masked secret in it would cover nothing.
    rule = rule_for(dialog.tool, masked(dialog.subject, env)) if dialog.kind == "permission" else None
    options = [masked(option, env) for option in dialog.options]
    return call.request(key, dialog.kind, "dialog", text, options=options, rule=rule)


def _rules(call: Call) -> Sequence[str]:
    """Read anew, since a rule may have been added during the turn."""
    try:
        return call.checkout.config().agents.allow
    except Refusal:
        return ()
