"""Runs a pipeline against the journal. Entered again, it replays what is recorded and goes on from there."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from ..core.callers import FAILURE_ANSWERS, split_answer
from ..core.expressions import BadExpression, Scope, holds
from ..core.outcomes import Abandoned, Failed, Failure, Waiting
from ..core.pipeline import Pipeline, Retry, Step, identities
from ..core.text import one_line
from ..journal.leases import Lease
from ..journal.records import RunRecord
from ..tasks.call import waiting_for
from ..tasks.lane import Lane
from ..tasks.services import Services
from .leaf import Outputs, Perform, run_leaf


@dataclass(frozen=True)
class Frame:
    """What a step inherits from the steps around and before it."""

    steps: ChainMap[str, Any] = field(default_factory=ChainMap[str, Any])
    declared: frozenset[str] = frozenset()
    """The ids of the list that is running, which those of a group inside it do not replace."""
    env: Mapping[str, str] = field(default_factory=dict[str, str])
    failure: Failure | None = None
    hint: str = ""


@dataclass(frozen=True)
class Interpreter:
    services: Services
    lease: Lease
    run: RunRecord
    perform: Perform

    async def interpret(self) -> None:
        """Raises `Waiting`, `Failed` or `Abandoned` unless the pipeline reaches its end."""
        await self._sequence(Pipeline.model_validate(self.run.definition).steps, "", Frame())

    async def _sequence(self, steps: Sequence[Step], parent: str, outer: Frame) -> None:
        frame = replace(outer, steps=outer.steps.new_child(), declared=frozenset(s.id for s in steps if s.id))
        try:
            for step, identity in zip(steps, identities(steps), strict=True):
                # A key's level is identity:item:round:attempt.
                await self._step(step, f"{parent}{identity}:0:0", replace(frame, env={**frame.env, **step.env}))
        finally:
            outer.steps.update({id: seen for id, seen in frame.steps.maps[0].items() if id not in outer.declared})

    async def _step(self, step: Step, stem: str, frame: Frame) -> None:
        retry = step.retry or Retry(max=0)
        tries_left = retry.max
        to_repair: Failure | None = None
        for attempt in count():
            key = f"{stem}:{attempt}"
            try:
                if to_repair:
                    await self._repair(retry, key, frame, to_repair)
                    to_repair = None
                    frame = replace(frame, hint="")
                await self._attempt(step, stem, key, frame)
                return
            except Failed as error:
                failure = error.failure
            # A repair that broke off is still owed.
            to_repair = to_repair or (failure if failure.remedy == "repair" and retry.repair else None)
            if failure.remedy in ("repair", "again") and tries_left:
                tries_left -= 1
                self._delay(retry, key, frame)
                continue
            if (hint := self._escalate(step, key, frame, failure)) is None:
                return
            tries_left = retry.max
            frame = replace(frame, hint=hint)
            to_repair = to_repair or (failure if hint and retry.repair else None)

    async def _attempt(self, step: Step, stem: str, key: str, frame: Frame) -> None:
        if not self._applies(step, self._call(stem, frame)):
            return
        outputs: Outputs | None = {}
        try:
            if step.steps is None:
                outputs = await run_leaf(step, self._call(key, frame), self.perform)
            else:
                await self._sequence(step.steps, f"{key}/", frame)
        except Failed as error:
            outputs = error.failure.outputs
            raise
        finally:
            if step.id:
                frame.steps[step.id] = outputs

    def _applies(self, step: Step, call: Lane) -> bool:
        if isinstance(step.condition, bool):
            return step.condition
        try:
            verdict = call.remembers("if") or holds(step.condition, call.scope())
        except BadExpression as error:
            raise Failed(Failure(kind="expression", message=str(error), remedy="person", step=step.label)) from None
        return call.remember("if", lambda _: verdict)

    async def _repair(self, retry: Retry, key: str, frame: Frame, failure: Failure) -> None:
        call = self._call(key, frame)
        if call.remember("merged", lambda tx: tx.works.get(self.run.work).state == "merged"):
            return
        call.tell("repair", "lane.repair", f"{failure.step}: {one_line(failure.message)}")
        await self._sequence(retry.repair, f"{key}/repair/", replace(frame, failure=failure))

    def _delay(self, retry: Retry, key: str, frame: Frame) -> None:
        if delay := retry.delay:
            until = self._call(key, frame).remember("delay", lambda tx: tx.now + delay)
            if self.services.journal.clock() < until:
                raise Waiting("waits before its next try", until=until)

    def _escalate(self, step: Step, key: str, frame: Frame, failure: Failure) -> str | None:
        """The hint for another try, or None to go on with the next step."""
        if failure.remedy != "ask" and step.on_error == "stop":
            raise Failed(failure)
        if failure.remedy != "ask" and step.on_error == "continue":
            return None
        text = f"{self.run.name} cannot get past {failure.step}.\n{failure.message}"
        request = self._call(key, frame).request("failure", "failure", "step", text, options=FAILURE_ANSWERS)
        if request.state == "open":
            raise waiting_for(request)
        answer, hint = split_answer(request.answer if request.state == "answered" else "skip")
        if answer == "abandon":
            raise Abandoned(f"abandoned by {request.decided_by}" + (f": {hint}" if hint else ""))
        return hint if answer == "retry" else None

    def _call(self, key: str, frame: Frame) -> Lane:
        def scope() -> Scope:
            failure = frame.failure and frame.failure.model_dump(include={"step", "kind", "message"})
            return {"steps": dict(frame.steps), "failure": failure, **call.facts()}

        call = Lane(self.services, self.lease, self.run, key, frame.env, scope, frame.hint)
        return call
