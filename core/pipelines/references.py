"""What each expression of a pipeline can see, and those that ask for something else."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..config.model import Config
from ..documents.model_errors import Fault, Place, suggestion
from ..text import one_line
from .expression_types import (
    ANY,
    BY_JSON_TYPE,
    SCALAR,
    Shape,
    check_expression,
    list_of,
    model_shape,
    record,
    schema_shape,
)
from .expressions import BadExpression, bare, expressions_in, paths_in, secret_name, texts_in
from .pipeline import CALL, PROMPT, Pipeline, Step
from .step_signatures import Vocabulary

Names = dict[str, Shape]

EVENT = record("seq", "time", "kind", "board", "lane", "run", "text", data=ANY)
FAILURE = record("step", "kind", "message")
FACTS = {
    "work": record("title", "plan", "model", "brief", "ticket", phases=list_of(SCALAR), writes=list_of(SCALAR)),
    "lane": record("name", "port", "worktree", "branch", "base", "last"),
    "event": EVENT,
    "config": model_shape(Config),
}
_ERROR = {"error": record("kind", "message")}
_ELSEWHERE = {
    "item": '"item" exists only under "for_each": not in the list itself, and in a "slot" only with "parallel"',
    "failure": '"failure" exists only in "retry.repair" and "finally"',
    "secrets": 'a secret is written exactly as ${{ secrets.NAME }}, and only in "env" and in arguments declared secret',
}


@dataclass(frozen=True)
class _View:
    roots: Names
    steps: ChainMap[str, Shape]

    def given(self, **roots: Shape) -> "_View":
        return replace(self, roots=self.roots | roots)

    def seeing(self, *layers: Names) -> "_View":
        return replace(self, steps=ChainMap(*layers, *self.steps.maps))


class References:
    def __init__(self, called: Mapping[str, Pipeline], vocabulary: Vocabulary) -> None:
        self._called = called
        self._vocabulary = vocabulary
        self._inner: dict[int, Names] = {}
        self._rounds: dict[int, Shape] = {}
        self._out_of_sight: dict[str, str] = {}
        """Why each id cannot be read, should it be asked for where it is not visible."""

    def in_pipeline(self, pipeline: Pipeline) -> Iterator[Fault]:
        self._out_of_sight = {step.id: "has not run yet" for _, step in pipeline.walk() if step.id}
        inputs = Shape(
            {name: BY_JSON_TYPE.get(wanted.type, ANY) for name, wanted in pipeline.inputs.items()},
            lacks=lambda name: (
                f'unknown input "{name}"' + (suggestion(name, pipeline.inputs) or '; declare it under "inputs"')
            ),
        )
        view = _View({"inputs": inputs, **FACTS}, ChainMap())
        yield from self._list(pipeline.steps, ("steps",), view)
        view = view.seeing(self._names(pipeline.steps))
        yield from _value(pipeline.outputs, ("outputs",), self._scope(view))
        yield from self._list(pipeline.closing, ("finally",), view.given(failure=FAILURE))
        scope = Shape({"event": EVENT}, lacks=lambda name: f'a trigger sees only "event", not "{name}"')
        for index, trigger in enumerate(pipeline.triggers):
            yield from _condition(trigger.filter, ("triggers", index, "filter"), scope)
            yield from _value(trigger.inputs, ("triggers", index, "with"), scope)

    def in_step(self, step: Step, place: Place) -> Iterator[Fault]:
        """For a step whose surroundings could not be read."""
        view = _View({**dict.fromkeys(["inputs", "steps", "item", "failure"], ANY), **FACTS}, ChainMap())
        return self._step(step, place, view)

    def _list(self, steps: Sequence[Step], place: Place, view: _View, parallel: bool = False) -> Iterator[Fault]:
        declared = {step.id for step in steps}
        done: Names = {}
        running: Names = {}
        slots: defaultdict[str | None, Names] = defaultdict(dict)
        for index, step in enumerate(steps):
            if step.barrier:
                done |= running
                running.clear()
            # A slot with an expression may turn out to be any other. None holds the steps of all slots.
            slot = None if _items_in_parallel(step) else "${{" if "${{" in (step.slot or "") else step.slot
            mates = [slots[None]] if slot == "${{" else [slots[slot], slots["${{"]] if slot else []
            here = view.seeing(*mates, done)
            yield from self._step(step, (*place, index), here)
            names = _or(self._leaves_behind(step, declared), here.steps)
            if step.id:
                names[step.id] = self._yield(step)
            if not parallel:
                done |= names
                continue
            running |= names
            if slot:
                slots[slot] |= names
                slots[None] |= names
            reason = 'runs in parallel and may not have run yet; give both one "slot", or put a "barrier" between them'
            self._out_of_sight |= dict.fromkeys(names, reason)

    def _step(self, step: Step, place: Place, view: _View) -> Iterator[Fault]:
        outside = self._scope(view)
        if step.for_each is not None:
            check = partial(_condition, listing=True) if isinstance(step.for_each, str) else _value
            yield from check(step.for_each, (*place, "for_each"), outside)
            view = view.given(item=ANY)
        yield from _condition(step.condition, (*place, "if"), self._scope(view))
        yield from _value(step.slot, (*place, "slot"), self._scope(view) if _items_in_parallel(step) else outside)
        if step.repeat or step.retry:
            view = view.seeing(_or(self._inside(step), view.steps))
            view = view.seeing(_or({step.id: self._round(step)} if step.id else {}, view.steps))
        scope = self._scope(view)
        kind = self._vocabulary.steps.get(step.uses or "")
        for name, value in step.arguments.items():
            yield from _value(value, (*place, "with", name), scope, secrets=not kind or name in kind.secret)
        yield from _value(step.env, (*place, "env"), scope, secrets=True)
        yield from _value(step.cwd, (*place, "cwd"), scope)
        if not isinstance(step.run, str):
            yield from _value(step.run, (*place, "run"), scope)
        yield from self._list(
            step.steps or (), (*place, "steps"), view, step.parallel is not False and step.for_each is None
        )
        if step.retry:
            yield from self._list(step.retry.repair, (*place, "retry", "repair"), view.given(failure=FAILURE))
        if step.repeat:
            yield from _condition(step.repeat.until, (*place, "repeat", "until"), scope)
        if step.for_each is not None:
            reason = f'ran once for each item; read it from the "results" of "{step.label}"'
            self._out_of_sight |= dict.fromkeys(self._inside(step), reason)

    def _scope(self, view: _View) -> Shape:
        def no_step(id: str) -> str:
            if id in self._out_of_sight:
                return f'the step "{id}" {self._out_of_sight[id]}'
            return f'there is no step with the id "{id}"{suggestion(id, view.steps)}'

        def no_root(name: str) -> str:
            if name in _ELSEWHERE:
                return _ELSEWHERE[name]
            owners = [owner for owner in ("steps", "inputs") if name in (roots[owner].fields or ())]
            hint = f"; write {owners[0]}.{name}" if owners else suggestion(name, roots)
            return f'unknown name "{name}"{hint}' + (f", or write '{name}' for text" if "; choose" in hint else "")

        roots = {"steps": Shape(view.steps, lacks=no_step), **view.roots}
        return Shape(roots, lacks=no_root)

    def _yield(self, step: Step) -> Shape:
        return self._round(step) if step.for_each is None else Shape({"results": list_of(self._round(step)), **_ERROR})

    def _round(self, step: Step) -> Shape:
        """The yield for one item."""
        if id(step) not in self._rounds:
            self._rounds[id(step)] = self._result(step)
        return self._rounds[id(step)]

    def _result(self, step: Step) -> Shape:
        kind = self._vocabulary.run if step.uses is None else self._vocabulary.steps.get(step.uses)
        if kind is None:
            return ANY
        fields = self._inside(step) if step.steps is not None else model_shape(kind.result).fields
        if fields is None:
            return ANY
        if step.uses == CALL and (called := self._called.get(str(step.arguments.get("pipeline")))):
            fields = {**fields, "outputs": Shape(dict.fromkeys(called.outputs, ANY))}
        if step.uses == PROMPT:
            fields = {**fields, **_answer(step.arguments)}
        return Shape({**fields, **_or(_ERROR, fields)})

    def _inside(self, step: Step) -> Names:
        if id(step) not in self._inner:
            inner = self._names(step.steps or ())
            self._inner[id(step)] = inner | _or(self._names(step.retry.repair if step.retry else ()), inner)
        return self._inner[id(step)]

    def _leaves_behind(self, step: Step, declared: set[str | None]) -> Names:
        inside = self._inside(step) if step.for_each is None else {}
        return {name: shape for name, shape in inside.items() if name not in declared}

    def _names(self, steps: Sequence[Step]) -> Names:
        """What is visible once the whole list has run."""
        declared = {step.id for step in steps}
        names = {step.id: self._yield(step) for step in steps if step.id}
        for step in steps:
            names |= _or(self._leaves_behind(step, declared), names)
        return names


def _answer(arguments: Mapping[str, Any]) -> Names:
    """What an agent's step yields depends on its arguments."""
    no_data = Shape({}, lacks=lambda name: f'"data" has no "{name}": it is null unless the step has a "schema"')
    return {"data": schema_shape(arguments["schema"]) if "schema" in arguments else no_data}


def _items_in_parallel(step: Step) -> bool:
    """Then its slot is each item's, and not its own in the group around it."""
    return step.for_each is not None and bool(step.parallel)


def _or(names: Names, others: Mapping[str, Shape]) -> Names:
    """`names`, with nothing known of those that may mean one of the others, depending on what ran."""
    return {name: shape if others.get(name, shape) is shape else ANY for name, shape in names.items()}


def _condition(condition: object, place: Place, scope: Shape, listing: bool = False) -> Iterator[Fault]:
    try:
        if isinstance(condition, str):
            list(expressions_in(condition))
            if (kind := check_expression(bare(condition), scope).kind) and listing:
                is_output = any("stdout" in path for path in paths_in(bare(condition)))
                hint = "; have the command print JSON, and read its json" if is_output else ""
                yield place, f'"for_each" needs a list, and {one_line(bare(condition), 60)} is {kind}{hint}'
    except BadExpression as error:
        yield place, str(error)


def _value(value: Any, place: Place, scope: Shape, secrets: bool = False) -> Iterator[Fault]:
    for at, text in texts_in(value, place):
        try:
            expressions = dict.fromkeys(expressions_in(text))
        except BadExpression as error:
            expressions = {}
            yield at, str(error)
        for expression in expressions:
            try:
                if not (secrets and secret_name(expression)):
                    check_expression(expression, scope)
            except BadExpression as error:
                yield at, str(error)
