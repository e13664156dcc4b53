"""What is wrong with a pipeline, found before it runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from .errors import Invalid, Problem
from .expressions import BadExpression, bare, expressions_in, parse, secret_name
from .pipeline import Pipeline, Step
from .yaml_file import Document, Place, suggestion

ROOTS = ("inputs", "steps", "work", "lane", "item", "event", "failure", "config")
_RELATIVE_AFTER_FIRST = {
    "subexpression",
    "index_expression",
    "projection",
    "value_projection",
    "filter_projection",
    "pipe",
}


def read_pipeline(document: Document, arguments: Mapping[str, type[BaseModel]]) -> Pipeline:
    """`arguments` has the model of each step's `with`, by the step's name."""
    pipeline = document.read(Pipeline)
    problems: list[Problem] = []
    ids: set[tuple[Place, str]] = set()
    for place, step in pipeline.walk():
        if step.id and (place[:-1], step.id) in ids:
            problems.append(document.problem((*place, "id"), f'the id "{step.id}" is used twice in one list'))
        ids.add((place[:-1], step.id or ""))
        problems += [document.problem((*place, *at), message) for at, message in _expression_faults(step)]
        if step.uses is not None:
            problems += _argument_problems(document, place, step.uses, step.arguments, arguments)
    if problems:
        raise Invalid(problems)
    return pipeline


def _argument_problems(
    document: Document, place: Place, uses: str, given: dict[str, Any], arguments: Mapping[str, type[BaseModel]]
) -> list[Problem]:
    if uses not in arguments:
        return [document.problem((*place, "uses"), f'unknown step "{uses}"{suggestion(uses, arguments)}')]
    try:
        arguments[uses].model_validate(given)
    except ValidationError as error:
        # What an expression yields is checked when it is known.
        certain = [
            fault
            for fault in error.errors()
            if fault["type"] in ("missing", "extra_forbidden") or "${{" not in str(fault["input"])
        ]
        return document.explain(arguments[uses], certain, (*place, "with"))
    return []


def _expression_faults(step: Step) -> Iterator[tuple[Place, str]]:
    if isinstance(step.run, str) and "${{" in step.run:
        yield ("run",), 'an expression inside a shell string is refused; pass the value in "env" and use "$NAME"'
    values: dict[Place, Any] = {
        ("if",): step.condition,
        ("cwd",): step.cwd,
        ("run",): None if isinstance(step.run, str) else step.run,
        **{("with", name): value for name, value in step.arguments.items()},
        **{("env", name): value for name, value in step.env.items()},
    }
    for at, value in values.items():
        try:
            for expression in [bare(value)] if at == ("if",) and isinstance(value, str) else expressions_in(value):
                if not (at[0] == "env" and secret_name(expression)):
                    _check_roots(parse(expression))
        except BadExpression as error:
            yield at, str(error)


def _check_roots(node: dict[str, Any]) -> None:
    if node["type"] == "field":
        if node["value"] == "secrets":
            raise BadExpression('a secret is written exactly as ${{ secrets.NAME }}, and only in "env"')
        if node["value"] not in ROOTS:
            raise BadExpression(f'unknown name "{node["value"]}"{suggestion(node["value"], ROOTS)}')
    elif node["type"] != "expref":
        for child in node["children"][: 1 if node["type"] in _RELATIVE_AFTER_FIRST else None]:
            _check_roots(child)


@dataclass(frozen=True)
class Vocabulary:
    steps: Mapping[str, Any]
    run: type[BaseModel]


def faults(pipeline: Pipeline, called: Mapping[str, Pipeline], vocabulary: Vocabulary) -> Iterator[tuple[Place, str]]:
    for place, step in pipeline.walk():
        if step.uses and step.uses not in vocabulary.steps:
            yield (*place, "uses"), f'unknown step "{step.uses}"{suggestion(step.uses, vocabulary.steps)}'
