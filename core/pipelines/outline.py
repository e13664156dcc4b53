"""What a pipeline would run, as `run --dry-run` prints it."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..scheduling.budget import Budget
from ..scheduling.spending import dollars
from ..text import counted, plain, text_or_json
from .expression_types import ANY, Shape, check_expression
from .expressions import BadExpression, bare, evaluate, expressions_in, holds, paths_in, render, render_text, with_texts
from .pipeline import CALL, Definition, Pipeline, Step
from .triggers import Trigger


def outline(definition: Definition, inputs: Mapping[str, Any]) -> list[str]:
    pipeline = definition.pipeline
    known = _Known(definition, _with_defaults(pipeline, inputs))
    lines = [
        *_section("inputs", _settings(known.inputs)),
        *_section("triggers", (line for trigger in pipeline.triggers for line in _trigger(trigger))),
        *_budget(pipeline.budget),
        *_body(pipeline, known),
    ]
    return [line.rstrip() for line in lines]


@dataclass(frozen=True)
class _Known:
    """The inputs whose values are known before the run."""

    definition: Definition
    inputs: Mapping[str, Any]

    @property
    def scope(self) -> dict[str, Any]:
        return {"inputs": self.inputs}

    def decides(self, expression: str) -> bool:
        try:
            check_expression(expression, Shape({"inputs": Shape(dict.fromkeys(self.inputs, ANY))}))
            evaluate(expression, self.scope)
        except BadExpression:
            return False
        paths = paths_in(expression)
        return bool(paths) and all(len(path) > 1 for path in paths)

    def settles(self, value: Any) -> bool:
        return all(map(self.decides, expressions_in(value)))

    def fill(self, value: Any) -> Any:
        return with_texts(value, self._filled)

    def _filled(self, text: str) -> Any:
        with suppress(BadExpression):
            if self.settles(text):
                return render(text, self.scope)
        return "".join(self._pieces(text))

    def _pieces(self, text: str) -> Iterator[str]:
        position = 0
        for expression in expressions_in(text):
            start = text.index("${{", position)
            end = text.index("}}", text.index(expression, start + 3) + len(expression)) + 2
            written = text[start:end]
            filled = self.decides(expression) and evaluate(expression, self.scope) is not None
            yield text[position:start] + (render_text(written, self.scope) if filled else written)
            position = end
        yield text[position:]


def _with_defaults(pipeline: Pipeline, inputs: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in inputs.items() if value is not None}
    return {name: wanted.default for name, wanted in pipeline.inputs.items() if not wanted.required} | given


def _body(pipeline: Pipeline, known: _Known) -> Iterator[str]:
    yield from _section("steps", _steps(pipeline.steps, known))
    yield from _section("finally", _steps(pipeline.closing, known))
    yield from _section("outputs", _settings(known.fill(pipeline.outputs)))


def _steps(steps: Sequence[Step], known: _Known) -> Iterator[str]:
    for step in steps:
        title = " ".join(filter(None, [step.id, step.name and f"({step.name})"]))
        action = step.uses or "group"
        if step.run is not None:
            command = step.run if isinstance(step.run, str) else shlex.join(map(text_or_json, known.fill(step.run)))
            action = f"run {command.strip()}"
        first, *rest = plain(f"{title}: {action}" if title else action).split("\n")
        yield f"- {first}"
        yield from _indented(_indented(_indented(rest)))
        yield from _indented(_details(step, known))


def _details(step: Step, known: _Known) -> Iterator[str]:
    yield from _settings({name: value for name, value in _controls(step, known).items() if value is not None})
    yield from _section("env", _settings(known.fill(step.env)))
    yield from _section("with", _settings(known.fill(step.arguments)))
    yield from _steps(step.steps or (), known)
    if step.uses == CALL:
        yield from _call(step, known)
    yield from _section("before each further try", _steps(step.retry.repair if step.retry else (), known))


def _controls(step: Step, known: _Known) -> dict[str, Any]:
    items = known.fill(step.for_each) if not isinstance(step.for_each, str) else bare(step.for_each)
    if isinstance(step.for_each, str) and known.decides(items):
        items = json.dumps(evaluate(items, known.scope), ensure_ascii=False)
    repeat, retry = step.repeat, step.retry
    return {
        "barrier": "waits for all the steps before it" if step.barrier else None,
        "for each": items,
        "parallel": f"up to {step.width} at once" if step.parallel else None,
        "slot": known.fill(step.slot),
        "if": None if step.condition is True else _condition(step.condition, known),
        "repeat": repeat
        and f"until {_condition(repeat.until, known)}, at most {counted(repeat.max, 'round')}{_pause(repeat.every)}",
        "retry": retry and f"up to {counted(retry.max, 'time')}{_pause(retry.delay)}",
        "timeout": step.timeout and _duration(step.timeout),
        "on error": None if step.on_error == "stop" else step.on_error,
        "cwd": known.fill(step.cwd),
        "idempotent": step.idempotent or None,
    }


def _call(step: Step, known: _Known) -> Iterator[str]:
    called = known.definition.called[str(step.arguments["pipeline"])]
    written: Any = step.arguments.get("inputs") or {}
    given: dict[str, Any] = dict.fromkeys(called.inputs, written) if isinstance(written, str) else written
    unsettled = [name for name, value in given.items() if isinstance(written, str) or not known.settles(value)]
    values = _with_defaults(called, known.fill(given))
    inputs: dict[str, Any] = {}
    for name, value in values.items():
        with suppress(ValueError):
            if name not in unsettled:
                inputs[name] = None if value is None else called.inputs[name].accept(name, value)
    return _body(called, _Known(known.definition, inputs))


def _condition(condition: str | bool, known: _Known) -> str:
    if isinstance(condition, bool):
        return text_or_json(condition)
    expression = bare(condition).strip()
    return f"{expression} ({text_or_json(holds(condition, known.scope))})" if known.decides(expression) else expression


def _trigger(trigger: Trigger) -> Iterator[str]:
    if trigger.interval:
        yield f"- every {_duration(trigger.interval)}"
    else:
        yield f"- {trigger.kind} {' '.join(plain(trigger.cron or trigger.event or '').split())}"
    more = {"timezone": trigger.timezone, "filter": trigger.filter}
    yield from _indented(_settings({name: value for name, value in more.items() if value}))
    yield from _indented(_section("with", _settings(trigger.inputs)))


def _budget(budget: Budget | None) -> Iterator[str]:
    if budget:
        cost, time = budget.cost and dollars(budget.cost), budget.time and _duration(budget.time)
        limits = {"turns": budget.turns, "tokens": budget.tokens, "cost": cost, "time": time}
        yield from _section("budget", _settings({name: limit for name, limit in limits.items() if limit is not None}))


def _pause(seconds: float | None) -> str:
    return f", {_duration(seconds)} apart" if seconds else ""


def _duration(seconds: float) -> str:
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds / size:g}{unit}" for unit, size in units if seconds % size == 0), f"{seconds:g}s")


def _settings(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        first, *rest = plain(f"{name}: {text_or_json(value)}").rstrip("\n").split("\n")
        yield first
        yield from _indented(_indented(rest))


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = _indented(lines)
    return [f"{title}:", *body] if body else []


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
