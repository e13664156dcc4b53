"""Whether an edited pipeline may replace the one that a run has."""

import re
from collections.abc import Iterator, Sequence

from .pipeline import CALL, ROOT, Definition, Pipeline, Step, identities


def frozen_change(old: Definition, new: Definition, fixed: Sequence[tuple[str, str]]) -> str | None:
    """What the edit does to a step that has run. `fixed` has the key and state of each such step."""
    before, after = dict(_of_pipeline(old, old.pipeline, ROOT)), dict(_of_pipeline(new, new.pipeline, ROOT))
    for key, state in fixed:
        path = re.sub(r":\d+:\d+:\d+", "", key)
        if (was := before.get(path)) is None:
            continue
        now = after.get(path)
        if now is None or _essence(now) != _essence(was):
            how = "has succeeded" if state == "succeeded" else "has started"
            return f'the step "{was.label}" {how}, and the edited file changes, moves or removes it'
        # The steps around it name it in the journal, and a loop among them has its items and rounds already.
        for outer in (path[: found.start()] for found in re.finditer("/", path)):
            if outer in before and _loop(before[outer]) != _loop(after[outer]):
                return f'the step "{before[outer].label}" has started, and the edited file changes its loop'
    return None


def _essence(step: Step) -> object:
    return step.digest, [_essence(inner) for inner in step.steps or ()]


def _loop(step: Step) -> object:
    return step.for_each, step.repeat is None


def _of_pipeline(definition: Definition, pipeline: Pipeline, parent: str) -> Iterator[tuple[str, Step]]:
    yield from _of_steps(definition, pipeline.steps, f"{parent}/+steps")
    yield from _of_steps(definition, pipeline.closing, f"{parent}/+finally")


def _of_steps(definition: Definition, steps: Sequence[Step], parent: str) -> Iterator[tuple[str, Step]]:
    for step, identity in zip(steps, identities(steps), strict=True):
        yield (path := f"{parent}/{identity}"), step
        yield from _of_steps(definition, step.steps or (), path)
        yield from _of_steps(definition, step.retry.repair if step.retry else (), f"{path}/+repair")
        if step.uses == CALL:
            yield from _of_pipeline(definition, definition.called[step.arguments["pipeline"]], path)
