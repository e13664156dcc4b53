"""The pipeline format."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..documents.fields import Duration, EnvName, Format, Word
from ..documents.model_errors import Place
from ..hashes import short_hash
from ..scheduling.budget import Budget
from ..text import one_line
from .expressions import secrets_in
from .inputs import Input
from .triggers import Trigger

MAX_RETRIES = 100
MAX_ROUNDS = 10_000
MAX_ITEMS = 10_000
MAX_PARALLEL = 100
CALL = "pipeline.call"
PROMPT = "agent.prompt"
ROOT = "run"
"""Where the key of every step begins."""


def _valid_id(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and name == name.lower()):
        raise ValueError(f'"{name}" is no id: use lower-case letters, digits and _, and no digit first')
    return name


def _command(value: Any) -> Any:
    if type(value) is list:
        if not value or any(isinstance(part, list | dict | None) for part in cast(list[object], value)):
            raise ValueError('"run" as a list is a program and its arguments, each as text')
    elif isinstance(value, dict):
        raise ValueError('"run" must be text or a list; put a command that holds ": " in quotes')
    return cast(Any, value)


def _parallel(value: object) -> object:
    if not isinstance(value, bool) and not (isinstance(value, int) and 1 <= value <= MAX_PARALLEL):
        raise ValueError(f'"parallel" is true, or a limit from 1 to {MAX_PARALLEL}')
    return value


def _items(value: object) -> object:
    if type(value) not in (str, list):
        raise ValueError('"for_each" is an expression or a list')
    return value


def _condition(value: object) -> object:
    if not isinstance(value, str | bool):
        raise ValueError("a condition is an expression, true or false")
    return value


Id = Annotated[str, AfterValidator(_valid_id)]
Condition = Annotated[bool | str, BeforeValidator(_condition)]


class Retry(Format):
    max: int = Field(ge=0, le=MAX_RETRIES, description="Further tries after the first")
    delay: Duration | None = None
    repair: "tuple[Step, ...]" = Field(default=(), description="Steps that run before each further try")


class Repeat(Format):
    until: Condition = Field(description="An expression, judged after each round")
    max: int = Field(ge=1, le=MAX_ROUNDS, description="The step fails after this many rounds")
    every: Duration | None = Field(default=None, description="The pause between rounds")

    @model_validator(mode="before")
    @classmethod
    def _bounded(cls, given: Any) -> Any:
        if type(given) is dict and "max" not in given:
            raise ValueError('an unbounded loop: "repeat" needs "max"')
        return cast(Any, given)


class Step(Format):
    id: Id | None = None
    name: Word | None = None
    condition: Condition = Field(default=True, alias="if")
    env: dict[EnvName, Word] = {}
    timeout: Annotated[Duration, Field(gt=0)] | None = None
    retry: Retry | None = None
    on_error: Literal["stop", "continue", "ask"] = "stop"
    for_each: Annotated[str | list[Any], BeforeValidator(_items)] | None = None
    repeat: Repeat | None = None
    parallel: Annotated[bool | int, BeforeValidator(_parallel)] = False
    slot: Word | None = None
    barrier: bool = False
    sandbox: bool | None = None

    uses: str | None = None
    arguments: dict[str, Any] = Field(default={}, alias="with")

    run: Annotated[Word | tuple[Word, ...] | None, BeforeValidator(_command)] = None
    cwd: Word | None = None
    idempotent: bool = False

    steps: "tuple[Step, ...] | None" = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.uses, self.run, self.steps].count(None) != 2:
            raise ValueError('a step has exactly one of "uses", "run" and "steps"')
        if self.arguments and self.uses is None:
            raise ValueError('"with" goes with "uses"')
        if self.cwd and self.run is None:
            raise ValueError('"cwd" goes with "run"')
        if self.idempotent and self.run is None and self.uses != "http":
            raise ValueError('"idempotent" goes with "run" and "uses: http"')
        if self.parallel and self.steps is None and self.for_each is None:
            raise ValueError('"parallel" goes with "steps" or "for_each"')
        return self

    @property
    def label(self) -> str:
        command = self.run if isinstance(self.run, str) else " ".join(self.run or ())
        return self.name or self.id or self.uses or (f"run: {one_line(command, 40)}" if self.run else "group")

    @property
    def labels(self) -> list[str]:
        """What `laneherd skip` can call it, the most telling last."""
        return [label for label in (self.uses, self.name, self.id) if label]

    @property
    def width(self) -> int:
        """How many branches run at once: the items if there is a `for_each`, else the group's steps."""
        return MAX_PARALLEL if self.parallel is True else int(self.parallel) or 1

    @cached_property
    def digest(self) -> str:
        """Of the step less the steps inside it, which can be edited while it runs."""
        # Without defaults, a key that a later version adds to the format leaves the hash as it is.
        own = self.model_dump_json(by_alias=True, exclude_defaults=True, exclude={"steps": True, "retry": {"repair"}})
        return short_hash(own, 10)


class Pipeline(Format):
    name: Word | None = None
    description: str | None = None
    inputs: dict[Id, Input] = {}
    outputs: dict[Id, Any] = {}
    triggers: tuple[Trigger, ...] = ()
    budget: Budget | None = None
    steps: tuple[Step, ...]
    closing: tuple[Step, ...] = Field(default=(), alias="finally")

    def walk(self) -> Iterator[tuple[Place, Step]]:
        yield from _walk(self.steps, ("steps",))
        yield from _walk(self.closing, ("finally",))


class Definition(Format):
    """What a run keeps: its pipeline, and every pipeline that it can call."""

    pipeline: Pipeline
    called: dict[str, Pipeline] = {}

    def journalled(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def steps(self) -> Iterator[Step]:
        return (step for pipeline in (self.pipeline, *self.called.values()) for _, step in pipeline.walk())

    def guards(self, step: Step) -> bool:
        """Whether leaving out this step could leave out an approval that no gate asks for again."""
        return not self._used_by(step).isdisjoint(("ask.approval", "plan.approve"))

    def guards_review(self, step: Step) -> bool:
        """Whether work could go on unreviewed without this step. It cannot if its way to the merge is left out too."""
        inside = {id(each) for _, each in _walk([step], ())}
        goes_on = any(each.uses in ("pr.publish", "merge.wait") and id(each) not in inside for each in self.steps())
        return goes_on and "lane.review" in self._used_by(step)

    def _used_by(self, step: Step) -> set[str | None]:
        used = {each.uses for _, each in _walk([step], ())}
        called = self.called.values() if CALL in used else ()
        return used | {each.uses for pipeline in called for _, each in pipeline.walk()}

    @cached_property
    def plans_first(self) -> bool:
        return any(step.uses == "plan.approve" for step in self.steps())

    @cached_property
    def secrets(self) -> frozenset[str]:
        return frozenset(secrets_in([[step.env, step.arguments] for step in self.steps()]))


def identities(steps: Sequence[Step]) -> list[str]:
    """What names each step of one list in the journal: its id, else its definition's hash and occurrence."""
    seen: dict[str, int] = {}
    names: list[str] = []
    for step in steps:
        seen[step.digest] = seen.get(step.digest, -1) + 1
        names.append(step.id or f"{step.digest}~{seen[step.digest]}")
    return names


def _walk(steps: Sequence[Step], place: Place) -> Iterator[tuple[Place, Step]]:
    for index, step in enumerate(steps):
        yield (*place, index), step
        yield from _walk(step.steps or (), (*place, index, "steps"))
        yield from _walk(step.retry.repair if step.retry else (), (*place, index, "retry", "repair"))
