"""Calls one `uses` or `run` step, and turns its exceptions into outcomes."""

import logging
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError

from ...adapters.http.api import Unreachable
from ...adapters.process.disk import is_full
from ...core.documents.yaml_file import Document
from ...core.errors import Refusal
from ...core.pipelines.expressions import BadExpression, expressions_in, render
from ...core.pipelines.outcomes import Failed, Failure, Interrupted, Waiting, failed
from ...core.pipelines.pipeline import Step
from ...core.text import one_line, plain
from ...journal import stacks
from ...journal.db.errors import JournalError
from ..agents.vetting import vet_questions
from ..forge.wait import until_confirmed
from ..lanes.repairs import with_state
from ..steps.call import Call
from ..steps.catalog import known_steps
from ..steps.forge_access import got_through, parked_by
from ..steps.lane import Lane
from ..steps.masks import mask_of_errors
from ..steps.obstacles import Parking, got_past, parking_of, stay_or_try_anew
from ..steps.programs import stop_children
from ..steps.registry import StepKind
from ..steps.run import RUN
from .frame import Frame, Outcome, Outputs

_LOOK_FOR_ROOM = 15
_log = logging.getLogger(__name__)


async def run_leaf(step: Step, key: str, frame: Frame) -> Outputs:
    call = frame.call(key)
    outcome = await frame.perform(step.label, partial(_outcome, step, call))
    if isinstance(outcome, Waiting):
        call.heed()
    elif not isinstance(outcome, Interrupted) and (step.uses or isinstance(outcome, Failed)):
        # After a restart it may end early, with a child that it had before.
        await stop_children(call)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def _outcome(step: Step, call: Call) -> Outcome:
    parking = parking_of(call)
    outcome = await _try(step, call, parking)
    is_open = isinstance(outcome, Waiting) or (isinstance(outcome, Failed) and outcome.failure.remedy == "again")
    if parking and parking.step != call.key and not is_open:
        got_past(call, parking)
    return outcome


async def _try(step: Step, call: Call, parking: Parking | None) -> Outcome:
    try:
        if parking:
            stay_or_try_anew(call, parking)
        kind = known_steps().get(step.uses) if step.uses else RUN
        if kind is None or kind.function is None:
            raise call.park(f'the step "{step.uses}" is no longer installed')
        if kind.needs_lane and not call.run.work:
            raise failed("error", f"{step.uses} needs a lane of a board.", "person")
        given = step.arguments if step.uses else {"run": step.run, "cwd": step.cwd}
        try:
            if isinstance(call, Lane):
                await until_confirmed(call)
                await vet_questions(call)
            result = await kind.function(_arguments(kind, given, call), call)
        except Unreachable as outage:
            raise parked_by(call, outage) from None
        except Waiting:
            got_through(call)
            raise
        return result.model_dump(mode="json", by_alias=True) if result else {}
    except (Waiting, Interrupted) as outcome:
        return outcome
    except JournalError:
        # The journal's trouble is not the step's. The run is dispatched again.
        raise
    except Exception as error:
        if is_full(error):
            # As after a crash, the step is entered again and finds its children.
            return call.park("the disk is full, and it goes on once there is room", call.now + _LOOK_FOR_ROOM)
        if not call.checkout.root.is_dir():
            # It is entered again in the new place, or parks until that is known.
            return Waiting("the repository has moved", until=call.now)
        failure = as_failure(error)
        if isinstance(call, Lane) and failure.remedy != "anew" and call.work.state == "started":
            with call.write() as tx:
                stacks.clear_green(tx, call.run.work)
        if failure.instruction and isinstance(call, Lane):
            failure = await with_state(call, failure)
        mask = mask_of_errors(call)
        shown = {"message": plain(mask.text(failure.message)), "gist": one_line(mask.text(failure.gist))}
        return Failed(failure.model_copy(update={"step": step.label, **shown}))


def _arguments(kind: StepKind, given: dict[str, Any], call: Call) -> BaseModel:
    public = {name: value for name, value in given.items() if name not in kind.secret}
    if any(expressions_in(public)):
        rendered = call.recall("arguments")
        if rendered is None:
            call.note("arguments", rendered := render(public, call.scope()))
        given = given | rendered
    try:
        return kind.arguments.model_validate(given)
    except ValidationError as error:
        problems = Document("").explain(kind.arguments, error.errors())
        raise BadExpression("; ".join(dict.fromkeys(problem.message for problem in problems))) from None


def as_failure(error: Exception) -> Failure:
    if isinstance(error, Failed):
        return error.failure
    if isinstance(error, BadExpression):
        return Failure(kind="expression", message=str(error), remedy="person")
    if isinstance(error, Refusal):
        return Failure(kind="error", message=f"{error.cause}\nNext: {error.next}", remedy="person")
    _log.error("a step raised", exc_info=error)
    return Failure(kind="error", message=f"{type(error).__name__}: {error} (see logs/engine.log)", remedy="person")
