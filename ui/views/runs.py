"""Runs and wake-ups as the API gives them."""

import re
from typing import Any, Self

from pydantic import BaseModel

from ...core.pipelines.failure_causes import BEHIND_COMMANDS
from ...core.text import one_line
from ...core.times import timestamp
from ...journal import hosts
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AlarmRecord
from ...journal.records.runs import RunRecord, StepRecord


class StepView(BaseModel):
    key: str
    name: str
    occasion: str
    state: str
    message: str


class RunView(BaseModel):
    id: str
    name: str
    pipeline: str
    project: str
    state: str
    reason: str
    archived: bool
    pruned: bool
    """Only this much is left of it."""
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    started: str
    ended: str | None
    wakes_at: str | None
    url: str | None
    steps: list[StepView] | None = None

    @classmethod
    def of(cls, tx: Transaction, run: RunRecord, ui_url: str, with_steps: bool = False) -> Self:
        return cls(
            **run.model_dump(include={"id", "name", "pipeline", "state", "archived", "pruned", "inputs", "outputs"}),
            project=tx.projects.get(run.project).name,
            reason=_reason(tx, run),
            started=timestamp(run.started),
            ended=timestamp(run.ended) if run.ended else None,
            wakes_at=timestamp(run.wake_at) if run.wake_at else None,
            url=run.flow_run and f"{ui_url}/runs/flow-run/{run.flow_run}",
            steps=[_step_view(step) for step in tx.steps.all(run=run.id, is_leaf=True)] if with_steps else None,
        )


class WakeUpView(BaseModel):
    id: str
    run: str
    slot: str
    prompt: str
    time: str
    state: str

    @classmethod
    def of(cls, alarm: AlarmRecord) -> Self:
        return cls(
            **alarm.model_dump(include={"run", "slot", "prompt", "state"}), id=str(alarm.id), time=timestamp(alarm.at)
        )


def _reason(tx: Transaction, run: RunRecord) -> str:
    if run.ended is None and hosts.is_lost(tx, run.host):
        return f"its host {run.host} is lost"
    if run.state != "running" or (run.work and not (run.paused or run.cancels)):
        return str(run.reason)
    doing = "being cancelled" if run.cancels else "pausing" if run.paused else "running"
    steps = dict.fromkeys(step.label for step in tx.steps.all(run=run.id, state="started", is_leaf=True))
    return one_line(f"{doing}, at {', '.join(steps)}" if steps and run.pipeline not in BEHIND_COMMANDS else doing)


def _step_view(step: StepRecord) -> StepView:
    message = step.result["message"] if step.state == "failed" else ""
    return StepView(key=step.key, name=step.label, occasion=_occasion(step.key), state=step.state, message=message)


def _occasion(key: str) -> str:
    """Says nothing of the first of each."""
    levels = re.findall(r":(\d+):(\d+):(\d+)", key)
    parts = [
        f"{noun} {int(number) + 1}"
        for level in levels
        for noun, number in zip(("item", "round", "try"), level, strict=True)
        if number != "0"
    ]
    return ", ".join(parts)
