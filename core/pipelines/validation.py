"""What is wrong with a pipeline, found before it runs."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, cast

from pydantic import BaseModel, ValidationError

from ..documents.model_errors import Fault, Place, explained, suggestion
from ..inbox.event_kinds import misspelt
from ..text import one_line
from .inputs import Input
from .pipeline import CALL, PROMPT, Pipeline, Step
from .references import References
from .step_signatures import Vocabulary


def faults(pipeline: Pipeline, called: Mapping[str, Pipeline], vocabulary: Vocabulary) -> Iterator[Fault]:
    steps = dict(pipeline.walk())
    ids: set[tuple[Place, str]] = set()
    for place, step in steps.items():
        if step.id and (place[:-1], step.id) in ids:
            yield (*place, "id"), f'the id "{step.id}" is used twice in one list'
        ids.add((place[:-1], step.id or ""))
        yield from _misplaced(step, place, steps.get(place[:-2]))
        yield from _step_faults(step, place, called, vocabulary)
    for index, trigger in enumerate(pipeline.triggers):
        if trigger.event and (meant := misspelt(trigger.event)):
            yield ("triggers", index, "event"), f'no event has the kind "{trigger.event}"{meant}'
        yield from _input_faults(pipeline.inputs, trigger.inputs, ("triggers", index, "with"))
    yield from References(called, vocabulary).in_pipeline(pipeline)


def faults_in_parts(data: Any, vocabulary: Vocabulary) -> Iterator[Fault]:
    """For a file that does not fit the format: what its readable steps get wrong, wherever they might stand."""
    for place, step in _readable_steps(data, ()):
        for at, inner in Pipeline(steps=(step,)).walk():
            yield from _step_faults(inner, (*place, *at[2:]), {}, vocabulary)
        yield from References({}, vocabulary).in_step(step, place)


def _readable_steps(data: Any, place: Place) -> Iterator[tuple[Place, Step]]:
    mapping = cast(dict[str, Any], data) if isinstance(data, dict) else {}
    for key in ("steps", "finally"):
        for index, item in enumerate(mapping[key] if type(mapping.get(key)) is list else ()):
            try:
                yield (*place, key, index), Step.model_validate(item)
            except ValidationError:
                yield from _readable_steps(item, (*place, key, index))


def _misplaced(step: Step, place: Place, group: Step | None) -> Iterator[Fault]:
    if group and group.parallel and group.for_each is None:
        return
    why = '; beside "for_each", "parallel" applies to the items' if group and group.parallel else ""
    if step.barrier:
        yield (*place, "barrier"), f'"barrier" goes on a step of a parallel group{why}'
    if step.slot is not None and not (step.parallel and step.for_each is not None):
        yield (*place, "slot"), f'"slot" goes on a step of a parallel group, or on a parallel "for_each"{why}'


def _step_faults(step: Step, place: Place, called: Mapping[str, Pipeline], vocabulary: Vocabulary) -> Iterator[Fault]:
    if "${{" in _shell_string(step.run):
        yield (*place, "run"), 'an expression inside a shell string is refused; pass the value in "env" and use "$NAME"'
    if step.uses is None:
        return
    if step.uses not in vocabulary.steps:
        yield (*place, "uses"), f'unknown step "{one_line(step.uses, 60)}"{suggestion(step.uses, vocabulary.steps)}'
        return
    for at, message in _argument_faults(vocabulary.steps[step.uses].arguments, step.arguments):
        yield (*place, "with", *at), message
    profile, profiles = step.arguments.get("profile"), vocabulary.profiles
    if step.uses == PROMPT and profiles and profile and not _waits_for_run(profile) and str(profile) not in profiles:
        yield (*place, "with", "profile"), f'there is no profile "{profile}"{suggestion(str(profile), profiles)}'
    name, given = step.arguments.get("pipeline"), step.arguments.get("inputs", {})
    if step.uses == CALL and _waits_for_run(name):
        yield (*place, "with", "pipeline"), '"pipeline" is a name or a path, and cannot hold an expression'
    elif step.uses == CALL and str(name) in called and type(given) is dict:
        yield from _input_faults(called[str(name)].inputs, cast(dict[str, Any], given), (*place, "with", "inputs"))


def _shell_string(run: str | tuple[str, ...] | None) -> str:
    """Also the script of `[sh, -c, script]`. The arguments after it are safe."""
    if isinstance(run, tuple) and run[0].rpartition("/")[2] in ("sh", "bash", "dash", "zsh"):
        return next((script for option, script in pairwise(run) if re.fullmatch(r"-[a-z]*c[a-z]*", option)), "")
    return run if isinstance(run, str) else ""


def _argument_faults(model: type[BaseModel], given: dict[str, Any]) -> Iterator[Fault]:
    try:
        model.model_validate(given)
    except ValidationError as error:
        yield from explained(model, error.errors(), given, undecided=_waits_for_run)


def _input_faults(declared: Mapping[str, Input], given: Mapping[str, Any], place: Place) -> Iterator[Fault]:
    for name, value in given.items():
        if name not in declared:
            yield (*place, name), f'unknown input "{one_line(name, 60)}"{suggestion(name, declared)}'
        elif value is not None and not (isinstance(value, str) and _waits_for_run(value)):
            try:
                declared[name].accept(name, value)
            except ValueError as error:
                yield (*place, name), f"the input {error}"
    for name, wanted in declared.items():
        if wanted.required and given.get(name) is None:
            yield place, f'the input "{name}" is missing'


def _waits_for_run(value: object) -> bool:
    return "${{" in str(value)
