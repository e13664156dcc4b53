"""One `uses` or `run` step: its intent is written before its effect, and its result after."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from ..core.errors import Refusal
from ..core.expressions import BadExpression, expressions_in, render
from ..core.outcomes import Abandoned, Failed, Failure, Waiting
from ..core.pipeline import Step
from ..core.text import plain
from ..core.yaml_file import Document
from ..journal.leases import release
from ..journal.records import StepRecord
from ..tasks.catalog import STEPS
from ..tasks.lane import Lane
from ..tasks.registry import StepKind
from ..tasks.run import run_command

Outputs = dict[str, Any]
Outcome = Outputs | Failed | Waiting | Abandoned
Perform = Callable[[str, Callable[[], Awaitable[Outcome]]], Awaitable[Outcome]]
"""Runs a step's body under a label. The lane flow makes a Prefect task of it."""

_RUN = StepKind.of(run_command)
_log = logging.getLogger(__name__)


async def run_leaf(step: Step, call: Lane, perform: Perform) -> Outputs:
    with call.read() as tx:
        record = tx.steps.find(run=call.run.id, key=call.key)
    if record is None:
        call.mind_stop()
        with call.write() as tx:
            record = tx.steps.add(StepRecord(run=call.run.id, key=call.key, label=step.label, started=tx.now))
    if record.state == "failed":
        raise Failed(Failure.model_validate(record.result))
    if record.state == "succeeded":
        return record.result
    id = record.id
    outcome = await perform(step.label, lambda: _act_and_record(step, call, id))
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def _act_and_record(step: Step, call: Lane, id: int) -> Outcome:
    try:
        outputs = await _act(step, call)
    except (Waiting, Abandoned) as outcome:
        return outcome
    except SQLAlchemyError:
        # The journal's trouble is not the step's. The run is dispatched again.
        raise
    except Exception as error:
        failure = as_failure(error)
        failure = failure.model_copy(update={"step": step.label, "message": plain(failure.message)})
        with call.write() as tx:
            release(tx, f"{call.run.id}/{call.key}")
            tx.steps.update(id, state="failed", result=failure.model_dump(mode="json"), ended=tx.now)
        return Failed(failure)
    with call.write() as tx:
        release(tx, f"{call.run.id}/{call.key}")
        tx.steps.update(id, state="succeeded", result=outputs, ended=tx.now)
    return outputs


async def _act(step: Step, call: Lane) -> Outputs:
    kind = STEPS[step.uses] if step.uses else _RUN
    given = step.arguments if step.uses else {"run": step.run, "cwd": step.cwd, "idempotent": step.idempotent}
    if any(expressions_in(given)):
        rendered = None if call.remembers("arguments") else render(given, call.scope())
        given = call.remember("arguments", lambda _: rendered)
    try:
        arguments = kind.arguments.model_validate(given)
    except ValidationError as error:
        problems = Document("").explain(kind.arguments, error.errors())
        raise BadExpression("; ".join(problem.message for problem in problems)) from None
    result = await kind.function(arguments, call)
    return result.model_dump(mode="json", by_alias=True) if result else {}


def as_failure(error: Exception) -> Failure:
    if isinstance(error, Failed):
        return error.failure
    if isinstance(error, BadExpression):
        return Failure(kind="expression", message=str(error), remedy="person")
    if isinstance(error, Refusal):
        return Failure(kind="error", message=f"{error.cause}\nNext: {error.next}", remedy="person")
    _log.error("a step raised", exc_info=error)
    return Failure(kind="error", message=f"{type(error).__name__}: {error} (see logs/engine.log)", remedy="person")
