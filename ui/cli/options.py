"""Options that several commands take, and the parsing of their values."""

import inspect
import re
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from ...core.errors import Invalid
from ...core.times import moment
from .client import Client
from .output import AS_JSON

_Json = Annotated[bool, Option("--json", help="Print JSON.")]
_As = Annotated[
    str | None, Option("--as", metavar="NAME", help="Act as this coordinator. Or set LANEHERD_COORDINATOR.")
]
_BETWEEN_AMOUNTS = re.compile(r",(?!\d)")
"""The comma of 12,50 stays in its amount, to be refused there."""
_PRINT_NO_DATA = ("attach", "hook", "report")

Everywhere = Annotated[bool, Option("--all", help="Every project, not only this one.")]
Relay = Annotated[
    str | None, Option(metavar="TEXT", help="For a coordinator: the owner's own words that authorise this.")
]
Root = Annotated[
    Path | None, Option("--root", metavar="DIR", help="The directory with the task files; by default this repository.")
]
Budget = Annotated[
    list[str] | None,
    Option("--budget", metavar="KEY=VALUE", help="Limits, such as turns=20, tokens=2M, cost=20 (dollars) or time=4h."),
]
Until = Annotated[
    str | None, Option("--until", metavar="TIME", help="Start nothing unasked after this time, such as 07:00.")
]


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --json, which `show` heeds. A command with a parameter `client` also gets --as, and that caller's client."""
    own = dict(inspect.signature(command).parameters)
    takes_client = own.pop("client", None) is not None

    def run(coordinator: str | None = None, as_json: bool = False, **given: Any) -> None:
        if takes_client:
            given["client"] = Client(coordinator)
        before = AS_JSON.set(as_json)
        try:
            command(**given)
        finally:
            AS_JSON.reset(before)

    keyword = inspect.Parameter.KEYWORD_ONLY
    if takes_client:
        own["coordinator"] = inspect.Parameter("coordinator", keyword, default=None, annotation=_As)
    if command.__name__ not in _PRINT_NO_DATA:
        own["as_json"] = inspect.Parameter("as_json", keyword, default=False, annotation=_Json)
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {name: each.annotation for name, each in own.items()}
    run.__dict__["__signature__"] = inspect.Signature(list(own.values()))
    return run


def comma_separated(given: Iterable[str] | None) -> list[str]:
    """The values of an option that may repeat, and may have several each time."""
    return [word.strip() for each in given or () for word in each.split(",")]


def pairs(given: Iterable[str], option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for key, equals, value in (each.partition("=") for each in given):
        if not equals or key.strip() in found:
            raise BadParameter(f'"{key}" is given twice' if equals else f'"{key}" is not KEY=VALUE', param_hint=option)
        found[key.strip()] = value
    return found


@contextmanager
def usage_of(option: str | None = None) -> Generator[None]:
    """A ValueError in it is wrong usage."""
    try:
        yield
    except ValueError as error:
        raise BadParameter(str(error), param_hint=option) from None


def duration(text: str, option: str) -> float:
    """In seconds."""
    from ...core.documents.fields import seconds

    with usage_of(option):
        return seconds(text)


def time_until(text: str) -> float:
    """The value of --until. It is worked out here, since the engine's time zone may not be the caller's."""
    with usage_of("--until"):
        return moment(text, time.time())


def limits(budget: list[str] | None, until: str | None) -> dict[str, Any]:
    from ...core.documents.yaml_file import Document
    from ...core.scheduling.budget import Budget

    end = time_until(until) if until else None
    if end is not None and end <= time.time():
        raise BadParameter(f"{until} is in the past", param_hint="--until")
    amounts = pairs((part for each in budget or [] for part in _BETWEEN_AMOUNTS.split(each)), "--budget")
    try:
        Document("", amounts).read(Budget)
    except Invalid as invalid:
        cause = f"{invalid.problems[0].message}; write it like turns=20,tokens=2M,cost=12.50,time=4h"
        raise BadParameter(cause, param_hint="--budget") from None
    return {"until": end, "budget": amounts}
