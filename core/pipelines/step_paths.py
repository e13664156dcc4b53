"""A step's path is its key in the journal, less items, rounds and tries."""

import re
from collections.abc import Iterator, Sequence

from .pipeline import CALL, ROOT, Definition, Pipeline, Step, identities


def path_of(key: str) -> str:
    """Also of a key that goes on to something that the step has named."""
    return re.sub(r":\d+", "", key.partition("#")[0])


def steps_by_path(definition: Definition) -> dict[str, Step]:
    """With its calls spelled out."""
    return dict(_of_pipeline(definition, definition.pipeline, ROOT))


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
