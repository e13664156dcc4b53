"""An agent's dialogs as requests, and the decisions as its replies."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ...adapters.agents.protocol import Agent, Dialog, Reply
from ...adapters.process.children import Child
from ...adapters.terminals.seating import Keyboard
from ...core.agents.permission_rules import covers, rule_for
from ...core.errors import Refusal
from ...core.inbox.callers import Decision
from ...journal.db.conditions import Condition, other_than, under
from ...journal.events import about_run
from ...journal.records.agents import AgentRecord
from ...journal.records.inbox import RequestRecord
from ...journal.requests import record_decision, record_unasked, ref_of, settle_in_pane, withdraw
from ...journal.vetting import put_vetted
from ..steps.call import Call, waiting_for
from ..steps.programs import environment

TOPICS = ("dialog", "screen")
_TOO_LATE = Decision("rejected", "Nobody answered in time. Find another way.", "deny_after", route="timeout")
_NOBODY = Reply(False, "Nobody is here to allow or answer this. Go by what you can read.")


def own_keys(call: Call) -> Condition:
    """Of the requests that this step has raised."""
    return under(f"{call.run.id}/{call.key}")


async def settle(call: Call, record: AgentRecord, agent: Agent, name: str, dialogs: Sequence[Dialog]) -> None:
    """Pass on what has been decided. Wait once the agent needs nothing but decisions."""
    patience = record.choice and record.choice.profile.permissions.deny_after
    waiting: list[RequestRecord] = []
    rules = _rules(call) if dialogs else ()
    for dialog in dialogs:
        if call.is_unattended and dialog.kind != "screen":
            await asyncio.to_thread(agent.reply, dialog.id, _NOBODY)
            continue
        key = f"{call.run.id}/{call.key}#{name}/{dialog.id}"
        with call.read() as tx:
            request = tx.requests.find(key=key)
        rule = next((rule for rule in rules if covers([rule], dialog.tool, dialog.subject)), None)
        if rule and request is None:
            text, commit = _shown((await environment(call)).mask.text(dialog.text)), await _commit(call)
            with call.write() as tx:
                record_unasked(tx, about_run(tx, call.run), key, text, _allowed_by(rule), commit)
            await asyncio.to_thread(agent.reply, dialog.id, Reply(True))
            continue
        request = request or await _raise(call, record, name, dialog)
        if rule:
            request = await _decide(call, request, _allowed_by(rule))
        elif patience and request.topic == "dialog" and call.now >= request.opened + patience:
            request = await _decide(call, request, _TOO_LATE)
        if request.state == "open":
            waiting.append(request)
        elif dialog.kind != "screen":
            granted = request.state in ("approved", "answered")
            await asyncio.to_thread(
                agent.reply, dialog.id, Reply(granted, "" if request.state == "approved" else request.answer)
            )
    await _close_others(call, record, waiting)
    if waiting and len(waiting) == len(dialogs):
        wait = waiting_for(waiting[0])
        if patience:
            wait.until = min((r.opened + patience for r in waiting if r.topic == "dialog"), default=None)
        raise wait


async def _close_others(call: Call, record: AgentRecord, waiting: Sequence[RequestRecord]) -> None:
    """An agent that has gone on without our reply has had a person's, if one has typed."""
    with call.read() as tx:
        left = tx.requests.all(
            key=own_keys(call), id=other_than(tuple(each.id for each in waiting)), topic=TOPICS, state="open"
        )
        turn = tx.agents.get(record.id).turn
    if not left:
        return
    typed = Keyboard(Child(Path(turn))).last_used() if turn and record.terminal != "headless" else None
    commit = await _commit(call) if typed else None
    with call.write() as tx:
        for request in tx.requests.all(id=tuple(request.id for request in left), state="open"):
            if typed is not None and typed >= request.opened:
                settle_in_pane(tx, request.id, commit)
            else:
                withdraw(tx, "the agent no longer waits for it", id=request.id)


async def _decide(call: Call, request: RequestRecord, decision: Decision) -> RequestRecord:
    """Unless a person was first."""
    commit = await _commit(call)
    with call.write() as tx:
        request = tx.requests.get(request.id)
        return record_decision(tx, request.id, decision, commit) if request.state == "open" else request


def _allowed_by(rule: str) -> Decision:
    return Decision("approved", "", f"rule {rule}", route="rule")


async def _commit(call: Call) -> str | None:
    with call.read() as tx:
        ref = ref_of(tx, about_run(tx, call.run))
    return await call.checkout.git.resolve(ref)


def _shown(text: str) -> str:
    # Removing an escape sequence would hide what a shell finds inside it.
    return text.replace("\x1b", "␛")


async def _raise(call: Call, record: AgentRecord, name: str, dialog: Dialog) -> RequestRecord:
    env, key = await environment(call), f"{name}/{dialog.id}"
    text = env.mask.text(dialog.text)
    if dialog.kind == "screen":
        return call.request(key, "question", "screen", f"{text}\nGo to its pane: laneherd agent attach {record.name}")
    # A rule with a masked secret in it would cover nothing.
    subject = env.mask.text(dialog.subject)
    rule = rule_for(dialog.tool, subject, record.directory if record.lane else None)
    rule = rule if dialog.kind == "permission" else None
    options = [env.mask.text(option) for option in dialog.options]
    if dialog.kind == "question" and call.config.vet_questions and not call.reviewer:
        with call.write() as tx:
            whole = f"{call.run.id}/{call.key}#{key}"
            return put_vetted(tx, call.run, call.key, whole, "question", "dialog", _shown(text), options=options)
    return call.request(key, dialog.kind, "dialog", _shown(text), options=options, rule=rule)


def _rules(call: Call) -> Sequence[str]:
    """Read anew, since a rule may have been added during the turn."""
    try:
        return call.checkout.config().agents.allow
    except Refusal:
        return ()
