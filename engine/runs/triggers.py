"""Keeping the journal's triggers in step with a project's files, and starting their runs."""

from typing import Any

from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.pipelines.expressions import render
from ...core.pipelines.inputs import resolve_inputs
from ...core.pipelines.triggers import MAX_DEPTH, Trigger
from ...core.text import plain, slug, unused
from ...journal import events, hosts
from ...journal.db.conditions import above, at_least
from ...journal.db.transaction import Transaction
from ...journal.events import Subject, described_event, emit
from ...journal.records.inbox import EventRecord
from ...journal.records.runs import LIVE, RunRecord, TriggerRecord
from ...journal.runs import remember
from ..services import Services
from ..steps.launch import PipelineLaunch
from ..steps.loading import load_definition, project_pipelines

MAX_LIVE = 20
"""Runs of one event trigger at once. Further events wait their turn."""


def read_triggers(services: Services, project: str) -> None:
    """A file with an error keeps the triggers that it had."""
    checkout = services.checkout(project)
    found: dict[str, tuple[Trigger, ...] | Refusal] = {}
    for name in project_pipelines(checkout):
        try:
            found[name] = load_definition(checkout, name).definition.pipeline.triggers
        except Refusal as refusal:
            found[name] = refusal
    with services.journal.write() as tx:
        gone = {record.id: record for record in tx.triggers.all(project=project)}
        for name, triggers in found.items():
            if isinstance(triggers, Refusal):
                for record in [record for record in gone.values() if record.pipeline == name]:
                    _complain(tx, gone.pop(record.id), triggers)
                continue
            kinds: list[str] = []
            for trigger in triggers:
                kinds.append(unused(trigger.kind, kinds))
                stem = name if slug(name) == name else f"{slug(name)}-{short_hash(name)[:6]}".lstrip("-")
                id, label = f"{project}/{name}/{kinds[-1]}", f"{stem}.{kinds[-1]}"
                if known := gone.pop(id, None):
                    # A new schedule has missed nothing.
                    same = known.trigger.model_copy(update={"inputs": trigger.inputs}) == trigger
                    tx.triggers.update(id, trigger=trigger, since=known.since if same else tx.now)
                else:
                    new = TriggerRecord(
                        id=id,
                        project=project,
                        pipeline=name,
                        name=label,
                        trigger=trigger,
                        since=tx.now,
                        seq=events.latest(tx),
                    )
                    tx.triggers.add(new)
        tx.triggers.delete(id=tuple(gone))


def fire_on_schedule(services: Services, id: str, due: float, flow_run: str | None = None) -> RunRecord | None:
    """None when this time is covered: by a run that began after it, or by one that has not ended."""
    with services.journal.write() as tx:
        record = tx.triggers.find(id=id)
        # Prefect also schedules the beginning of an interval.
        if record is None or due <= max(record.fired, record.since + 1):
            return None
        if live := tx.runs.find(trigger=id, state=LIVE, archived=False):
            text = f"{record.pipeline} does not start while its run {live.id} has not ended"
            remember(tx, live.id, "overlap", lambda: emit(tx, Subject(record.project), "trigger.skipped", text))
            tx.triggers.update(id, fired=tx.now)
            return None
    launch = _prepared(services, record, {})
    with services.journal.write() as tx:
        tx.triggers.update(id, fired=tx.now)
        return launch and launch.start(tx, record.project, trigger=id, flow_run=flow_run)


def catch_up(services: Services) -> None:
    """One run for all that a schedule has missed. Prefect plans only a few ahead, and none while it is down."""
    with services.journal.read() as tx:
        due = {
            record.id: record.trigger.next_time(record.since, max(record.since, record.fired))
            for record in tx.triggers.all(project=hosts.scheduled_here(tx))
        }
    for id, time in due.items():
        if time is not None and time <= services.journal.clock():
            fire_on_schedule(services, id, time)


def fire_on_events(services: Services) -> None:
    """A run and the cursor behind its event commit together, so each event starts one run per trigger."""
    with services.journal.read() as tx:
        records = [record for record in tx.triggers.all(project=hosts.scheduled_here(tx)) if record.trigger.event]
    for record in records:
        with services.journal.read() as tx:
            fresh = tx.events.all(seq=above(record.seq), project=record.project, limit=events.PAGE)
            described = [described_event(tx, event) for event in fresh]
            latest = events.latest(tx)
        # Past the events of other projects, though not with a write for each.
        seen = latest if not fresh and latest > record.seq + events.PAGE else record.seq
        for event, facts in zip(fresh, described, strict=True):
            if not _consider(services, record, event, facts):
                break
            seen = event.seq
        if seen != record.seq:
            with services.journal.write() as tx:
                tx.triggers.update(record.id, seq=max(seen, tx.triggers.get(record.id).seq))


def _consider(services: Services, record: TriggerRecord, event: EventRecord, facts: dict[str, Any]) -> bool:
    """False when the event has to wait."""
    try:
        if not record.trigger.wants(facts):
            return True
    except ValueError as error:
        with services.journal.write() as tx:
            _complain(tx, record, Refusal(str(error), "correct its filter"))
        return True
    with services.journal.read() as tx:
        cause = tx.runs.find(id=event.run)
        if len(tx.runs.all(trigger=record.id, state=LIVE, archived=False)) >= MAX_LIVE:
            return False
    depth = (cause.depth if cause else 0) + 1
    if depth > MAX_DEPTH:
        with services.journal.write() as tx:
            text = f"event {event.seq} does not start {record.pipeline}: the limit is {MAX_DEPTH} runs in a chain"
            emit(tx, Subject(record.project), "trigger.stopped", text, wakes=True)
            tx.triggers.update(record.id, seq=event.seq)
        return True
    try:
        load_definition(services.checkout(record.project), record.pipeline)
    except Refusal:
        # It is being edited. The owner has been told, and the event is not lost.
        return False
    if launch := _prepared(services, record, {"event": facts}):
        with services.journal.write() as tx:
            if not hosts.schedules(tx, record.project):
                return False
            launch.start(tx, record.project, trigger=record.id, event=event.seq, depth=depth)
            tx.triggers.update(record.id, seq=event.seq)
    return True


def _prepared(services: Services, record: TriggerRecord, scope: dict[str, Any]) -> PipelineLaunch | None:
    try:
        loaded = load_definition(services.checkout(record.project), record.pipeline)
        return PipelineLaunch(
            loaded, resolve_inputs(loaded.definition.pipeline.inputs, render(record.trigger.inputs, scope))
        )
    except Refusal as error:
        refusal = error
    except ValueError as error:
        event = f"for event {scope['event']['seq']}, " if scope else ""
        refusal = Refusal(f"{event}{error}", 'correct the trigger\'s "with"')
    with services.journal.write() as tx:
        _complain(tx, record, refusal)
    return None


def _complain(tx: Transaction, record: TriggerRecord, refusal: Refusal) -> None:
    """Not twice in a row in the same words."""
    text = f"{record.pipeline} cannot be triggered:\n{refusal.cause}\nNext: {refusal.next}"
    last = tx.runs.newest(1, order="started", trigger=record.id)
    since = max([record.since, *(run.started for run in last)])
    if not tx.events.find(time=at_least(since), project=record.project, kind="trigger.invalid", text=plain(text)):
        emit(tx, Subject(record.project), "trigger.invalid", text, wakes=True)
