"""Runs a pipeline against the journal. Entered again, it replays what is recorded and goes on from there.

A step's key has, per level, `identity:item:round:attempt`.
"""

import asyncio
import json
from collections import ChainMap
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, cast

from ...core.agents.escalation import FAILED_REPAIRS, repair_has_failed
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.inbox.night import cause_in
from ...core.merge.gate import RESTACKED
from ...core.pipelines.expressions import BadExpression, Scope, bare, evaluate, holds, paths_in, render, render_text
from ...core.pipelines.failure_causes import cause_of, what_failed
from ...core.pipelines.inputs import resolve_inputs
from ...core.pipelines.outcomes import Failed, Failure, Interrupted, Waiting
from ...core.pipelines.pipeline import CALL, MAX_ITEMS, PROMPT, Pipeline, Retry, Step, identities
from ...core.text import counted, one_line
from ..agents.reassign import escalate
from ..steps.call import Call
from ..steps.parallel import ParallelBranch, run_branches
from ..steps.programs import let_go
from .frame import Frame, Outputs
from .recording import recorded, timed
from .recovery import GoOn, after_failure, judged, red_checks, sleep
from .step_call import run_leaf


async def run_pipeline(pipeline: Pipeline, key: str, frame: Frame) -> Outputs:
    """Raises `Waiting`, `Failed` or `Interrupted` unless it reaches its end."""
    main = frame.call(f"{key}/+steps")
    ending: Failed | Interrupted | None = None

    def outputs() -> Outputs:
        if not pipeline.outputs:
            return {}
        return judged(Step(name="outputs", steps=()), f"{main.key}/+outputs", frame, partial(render, pipeline.outputs))

    if main.recall("interrupted") is None:
        try:
            await _block(pipeline.steps, main.key, frame, outputs)
        except Failed as error:
            ending = error
        except Interrupted as stop:
            await let_go(main, stop.reason)
            main.note("interrupted", [stop.kind, stop.reason, stop.key, dict(frame.steps)])
    if stopped := main.recall("interrupted"):
        ending = Interrupted(*stopped[:3])
        frame.show(stopped[3])
    if pipeline.closing:
        await _finally(pipeline.closing, key, frame, ending)
    if ending:
        raise ending
    return outputs()


async def _finally(steps: Sequence[Step], key: str, frame: Frame, ending: Failed | Interrupted | None) -> None:
    with frame.services.journal.read() as tx:
        main = tx.steps.find(run=frame.run.id, key=f"{key}/+steps")
    # After `laneherd retry` the steps end a second time, and so this runs a second time.
    call = frame.call(f"{key}/+finally:0:0:{main.reopened if main else 0}")
    cancels = call.remember("cancels", lambda tx: max(1, tx.runs.get(frame.run.id).cancels))
    failure = Failure(kind=ending.kind, message=ending.reason) if isinstance(ending, Interrupted) else None
    failure = ending.failure if isinstance(ending, Failed) else failure
    frame = replace(frame, failure=failure, is_handled=frame.is_handled or ending is not None)
    try:
        await _block(steps, call.key, frame.setting_with(labels=(), timer=None, closing=True, cancels=cancels))
    except Waiting as waiting:
        waiting.closing = True
        raise
    except Failed as error:
        if ending is None:
            raise
        call.tell("failed", "run.finally_failed", f"{frame.run.name}: {error.failure.message}", wakes=True)


async def _block(steps: Sequence[Step], key: str, frame: Frame, conclude: Callable[[], object] = dict) -> None:
    """A pipeline's `steps` or `finally`. A failure in `conclude` counts as theirs."""

    def heed_cancel() -> None:
        """One that came during the last step still counts, however that step has ended."""
        with frame.services.journal.read() as tx:
            cancels = tx.runs.get(frame.run.id).cancels
        if cancels > frame.setting.cancels:
            frame.call(key).heed()

    async def body() -> Outputs:
        try:
            yields = await _sequence(steps, key, frame)
        except Failed:
            heed_cancel()
            raise
        heed_cancel()
        try:
            conclude()
        except Failed as error:
            raise Failed(error.failure.model_copy(update={"outputs": yields})) from None
        return yields

    try:
        frame.show(await recorded(frame.call(key), key.rpartition("+")[2], body))
    except Failed as error:
        frame.show(error.failure.outputs or {})
        raise


async def _sequence(steps: Sequence[Step], key: str, outer: Frame, width: int = 1) -> Outputs:
    """Yields what its steps yield, by their ids. So does its failure."""
    frame = replace(outer, steps=outer.steps.new_child(), declared=frozenset(step.id for step in steps if step.id))
    stems = [(step, f"{key}/{identity}") for step, identity in zip(steps, identities(steps), strict=True)]
    try:
        if width == 1 and not any(step.slot for step in steps):
            for step, stem in stems:
                await _step(step, stem, frame)
        else:
            branches: list[ParallelBranch] = []
            for step, stem in stems:
                slot = None if step.for_each and step.parallel else _slot(step, stem, frame)
                branches.append(
                    ParallelBranch(stem, partial(_step, step, stem, _in_slot(frame, slot, stem)), slot, step.barrier)
                )
            await run_branches(outer.call(key), branches, width)
    except Failed as error:
        raise Failed(error.failure.model_copy(update={"outputs": dict(frame.steps.maps[0])})) from None
    finally:
        outer.show(frame.steps.maps[0])
    return dict(frame.steps.maps[0])


async def _step(step: Step, stem: str, frame: Frame) -> None:
    labels = (*frame.setting.labels, *((label, stem) for label in step.labels))
    sandbox = frame.setting.sandbox if step.sandbox is None else step.sandbox
    frame = frame.setting_with(labels=labels, idempotent=step.idempotent, sandbox=sandbox)
    per_item = step.for_each is not None and _reads_item(step.condition)
    try:
        if not (per_item or _applies(step, stem, frame)):
            _yield(step, frame, None)
        elif step.for_each is None:
            await _rounds(step, f"{stem}:0", frame)
        else:
            _yield(step, frame, {"results": await _for_each(step, stem, frame, per_item)})
    except GoOn:
        _yield(step, frame, None)
    except Interrupted as stop:
        if (stop.kind, stop.key) != ("skip", stem):
            raise
        frame.show(frame.call(stem).remember("left", lambda _: frame.inside(step)))
        await let_go(frame.call(stem), "its step was skipped")
        _yield(step, frame, None)


async def _for_each(step: Step, stem: str, outer: Frame, per_item: bool) -> list[Any]:
    items = judged(step, f"{stem}#items/{short_hash(str(step.for_each))}", outer, partial(_items, step.for_each))
    results: list[Any] = [None] * len(items)

    async def one(index: int, frame: Frame) -> None:
        frame = replace(frame, steps=frame.steps.new_child({step.id: None} if step.id else {}), item=items[index])
        with suppress(GoOn):
            if not per_item or _applies(step, f"{stem}:{index}", frame):
                results[index] = await _rounds(step, f"{stem}:{index}", frame)

    branches: list[ParallelBranch] = []
    for index, item in enumerate(items):
        if step.parallel:
            slot = _slot(step, key := f"{stem}:{index}", replace(outer, item=item))
            branches.append(ParallelBranch(key, partial(one, index, _in_slot(outer, slot, key)), slot))
        else:
            await one(index, outer)
    if branches:
        await run_branches(outer.call(stem), branches, step.width)
    return results


async def _rounds(step: Step, stem: str, frame: Frame) -> Outputs | None:
    if (repeat := step.repeat) is None:
        return await _tries(step, f"{stem}:0", frame)
    call = frame.call(stem)
    reached = call.recall("round") or 0
    # A round sees only the one before it, so no earlier one is replayed.
    for round in count(max(0, reached - 1)):
        if round > reached:
            call.note("round", round)
        outputs = await _tries(step, key := f"{stem}:{round}", frame)
        if judged(step, f"{key}#until", frame, partial(holds, repeat.until)):
            return outputs
        if (round + 1) % repeat.max == 0:
            message = f"`{one_line(str(repeat.until))}` does not hold after {counted(repeat.max, 'round')}."
            failure = Failure(kind="repeat", message=message, step=step.label, outputs=outputs)
            _yield(step, frame, outputs := _with_error(failure))
            if after_failure(step, key, frame, failure) is None:
                return outputs
        sleep(frame.call(key), repeat.every, "waits for its next round")
        await asyncio.sleep(0)
    return None


async def _tries(step: Step, stem: str, frame: Frame) -> Outputs | None:
    retry = step.retry or Retry(max=0)
    tries_left, repairs, failed_repairs = retry.max, 0, 0
    to_repair: Failure | None = None
    repaired, repaired_in = None, ""
    for attempt in count():
        key, is_stuck = f"{stem}:{attempt}", False
        try:
            if to_repair:
                await _repair(retry, key, _with_env(step, key, frame), to_repair)
                repaired, repaired_in, to_repair, frame = to_repair, key, None, frame.setting_with(hint="")
                repairs += 1
            return await _attempt(step, key, frame)
        except Failed as error:
            failure = error.failure
        if failure.remedy == "anew" or (failure.kind == RESTACKED and step.retry and step.steps):
            continue
        if repaired and failure.state and failure.state == repaired.state:
            is_stuck = any(each.uses == PROMPT for each in retry.repair)
        if repaired and repaired_in and not to_repair and failure.remedy == "repair":
            failed_repairs += (has_failed := repair_has_failed(step, repaired, failure))
            why = "a repair has changed nothing" if is_stuck else f"{counted(failed_repairs, 'repair')} have failed"
            is_due = has_failed and (is_stuck or failed_repairs >= FAILED_REPAIRS)
            if is_due and escalate(frame.call(repaired_in), why):
                tries_left, is_stuck, failed_repairs = max(tries_left, 1), False, 0
            repaired_in = ""
        # A repair that broke off is still owed.
        to_repair = to_repair or (failure if failure.remedy == "repair" and retry.repair else None)
        if is_stuck:
            tries_left = 0
        # Remembered, since a reload may change `retry.max`.
        if (failure.remedy in ("repair", "again") and tries_left > 0) or frame.call(key).recall("again"):
            frame.call(key).note("again", True)
            tries_left -= 1
            sleep(frame.call(key), retry.delay, "waits before its next try")
            continue
        if (hint := after_failure(step, key, frame, failure, is_stuck, repairs)) is None:
            _yield(step, frame, outputs := _with_error(failure))
            return outputs
        tries_left, frame = retry.max, frame.setting_with(hint=hint)
        to_repair = to_repair or (failure if hint and retry.repair else None)
    return None


async def _attempt(step: Step, key: str, frame: Frame) -> Outputs:
    async def body(frame: Frame) -> Outputs:
        frame = _with_env(step, key, frame)
        if step.retry or step.on_error != "stop":
            frame = replace(frame, is_handled=True)
        if step.steps is not None:
            return await _sequence(step.steps, key, frame, 1 if step.for_each is not None else step.width)
        return await (_call if step.uses == CALL else run_leaf)(step, key, frame)

    is_group = step.steps is not None
    leaf = None if is_group or step.uses == CALL else step
    try:
        outputs = await recorded(frame.call(key), step.label, partial(timed, step, key, frame, body), leaf)
    except Failed as error:
        frame.show((is_group and error.failure.outputs) or {})
        _yield(step, frame, _with_error(error.failure))
        raise
    frame.show(outputs if is_group else {})
    _yield(step, frame, outputs)
    return outputs


async def _call(step: Step, key: str, frame: Frame) -> Outputs:
    pipeline = frame.definition.called[step.arguments["pipeline"]]

    def inputs(scope: Scope) -> dict[str, Any]:
        given = render(step.arguments.get("inputs", {}), scope)
        if not isinstance(given, dict):
            raise BadExpression('"inputs" must be keys with values')
        return resolve_inputs(pipeline.inputs, cast(dict[str, Any], given))

    inner = replace(frame, steps=ChainMap[str, Any](), declared=frozenset[str](), item=None, failure=None)
    inner = replace(inner, inputs=judged(Step(name=step.label, steps=()), f"{key}/+inputs", frame, inputs))
    try:
        return {"outputs": await run_pipeline(pipeline, key, inner)}
    except Failed as error:
        raise Failed(error.failure.model_copy(update={"outputs": None})) from None


async def _repair(retry: Retry, key: str, frame: Frame, failure: Failure) -> None:
    call = frame.call(key)
    if frame.run.work:
        if call.remember("merged", lambda tx: tx.works.get(frame.run.work).state == "merged"):
            return
        red = red_checks(call)
        data = {"kind": failure.kind, "cause": cause_of(failure, red), "head": await _branch_head(call)}
        text = f"{what_failed(failure, red)}: {cause_in(failure.gist or failure.message)}"
        call.tell("repair", "lane.repair", text, data=data)
    await _sequence(retry.repair, f"{key}/+repair", replace(frame, failure=failure, is_handled=True))


async def _branch_head(call: Call) -> str | None:
    """From it the owner is shown what a repair has changed."""
    with call.read() as tx:
        branch = tx.works.get(call.run.work).branch
    with suppress(Refusal):
        return branch and await call.checkout.git.branch_head(branch)


def _applies(step: Step, key: str, frame: Frame) -> bool:
    if isinstance(step.condition, bool):
        return step.condition
    return judged(step, f"{key}#if/{short_hash(step.condition)}", frame, partial(holds, step.condition))


def _reads_item(condition: str | bool) -> bool:
    try:
        return isinstance(condition, str) and any(path[:1] in ((), ("item",)) for path in paths_in(bare(condition)))
    except BadExpression:
        # Judging it makes that the step's failure.
        return False


def _items(for_each: str | list[Any] | None, scope: Scope) -> list[Any]:
    items = evaluate(bare(for_each), scope) if isinstance(for_each, str) else render(for_each, scope)
    if not isinstance(items, list):
        raise BadExpression(
            f'"for_each" needs a list, and {one_line(str(for_each))} is {one_line(json.dumps(items), 60)}'
        )
    if len(cast(list[Any], items)) > MAX_ITEMS:
        raise BadExpression(f'"for_each" has more than the limit of {MAX_ITEMS:,} items')
    return cast(list[Any], items)


def _slot(step: Step, key: str, frame: Frame) -> str | None:
    if step.slot is None or "${{" not in step.slot:
        return step.slot
    return judged(Step(name=step.label, steps=()), f"{key}#slot", frame, partial(render_text, step.slot))


def _with_env(step: Step, key: str, frame: Frame) -> Frame:
    """The expressions in it see what this step sees, also when a step inside it uses them."""
    scope = frame.call(key).scope
    return frame.setting_with(env={**frame.setting.env, **{name: (text, scope) for name, text in step.env.items()}})


def _in_slot(frame: Frame, slot: str | None, key: str) -> Frame:
    """Branches that run at once never share an agent's session."""
    outer = frame.setting.slot
    return frame.setting_with(slot=(f"{outer}/{slot}" if outer else slot) if slot else key, slot_name=slot or "")


def _yield(step: Step, frame: Frame, outputs: Outputs | None) -> None:
    if step.id:
        frame.steps[step.id] = outputs


def _with_error(failure: Failure) -> Outputs:
    return {**(failure.outputs or {}), "error": failure.model_dump(include={"kind", "message"})}
