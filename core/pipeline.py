"""The pipeline format."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Annotated, Any, Literal, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .fields import Duration, EnvName, Format, Word
from .yaml_file import Place

MAX_RETRIES = 100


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


class Retry(Format):
    max: int = Field(ge=0, le=MAX_RETRIES)
    """Further tries after the first."""
    delay: Duration | None = None
    repair: "tuple[Step, ...]" = ()


class Step(Format):
    id: Annotated[str, AfterValidator(_valid_id)] | None = None
    name: Word | None = None
    condition: bool | str = Field(default=True, alias="if")
    env: dict[EnvName, Word] = {}
    retry: Retry | None = None
    on_error: Literal["stop", "continue", "ask"] = "stop"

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
        if (self.cwd or self.idempotent) and self.run is None:
            raise ValueError('"cwd" and "idempotent" go with "run"')
        return self

    @property
    def label(self) -> str:
        return self.name or self.id or self.uses or ("run" if self.run else "group")


class Pipeline(Format):
    name: Word | None = None
    description: str | None = None
    steps: tuple[Step, ...]

    def journalled(self) -> dict[str, Any]:
        """What a run keeps. Reading it gives this pipeline again."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def identities(steps: Sequence[Step]) -> list[str]:
    """What names each step of one list in the journal: its id, else its definition's hash and occurrence."""
    seen: dict[str, int] = {}
    names: list[str] = []
    for step in steps:
        # Without defaults, a key that a later version adds to the format leaves the hash as it is.
        digest = sha256(step.model_dump_json(by_alias=True, exclude_defaults=True).encode()).hexdigest()[:10]
        seen[digest] = seen.get(digest, -1) + 1
        names.append(step.id or f"{digest}~{seen[digest]}")
    return names


def walk(steps: Sequence[Step], place: Place = ("steps",)) -> Iterator[tuple[Place, Step]]:
    for index, step in enumerate(steps):
        yield (*place, index), step
        yield from walk(step.steps or (), (*place, index, "steps"))
        yield from walk(step.retry.repair if step.retry else (), (*place, index, "retry", "repair"))
