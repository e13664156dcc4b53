"""Options that several commands take."""

import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option, prompt

from ....core.errors import Invalid

Json = Annotated[bool, Option("--json", help="Print JSON.")]
As = Annotated[str | None, Option("--as", metavar="NAME", help="Act as this coordinator; also LANEHERD_COORDINATOR.")]
Everywhere = Annotated[bool, Option("--all", help="Every project, not only this one.")]
Relay = Annotated[str | None, Option(metavar="TEXT", help="The owner's words, which a coordinator passes on.")]
Root = Annotated[Path | None, Option("--root", metavar="DIR", help="Where the task files are, if not around here.")]
Budget = Annotated[
    list[str] | None,
    Option("--budget", metavar="KEY=VALUE", help="Ask before going past turns=20, tokens=2M or time=4h."),
]
Until = Annotated[str | None, Option("--until", metavar="TIME", help="Ask before starting anything after, say, 07:00.")]


def ask_in_terminal(question: str, usual: str) -> str:
    return prompt(question, default=usual, show_default=bool(usual), err=True)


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


def limits(budget: list[str] | None, until: str | None) -> dict[str, object]:
    """The time is worked out here, since the engine's time zone may not be the caller's."""
    from ....core.documents.yaml_file import Document
    from ....core.scheduling.budget import Budget
    from ....core.times import moment

    with usage_of("--until"):
        end = moment(until, time.time()) if until else None
    if end is not None and end <= time.time():
        raise BadParameter(f"{until} is in the past", param_hint="--until")
    amounts = pairs((part for each in budget or [] for part in each.split(",")), "--budget")
    try:
        Document("", amounts).read(Budget)
    except Invalid as invalid:
        cause = f"{invalid.problems[0].message}; write it like turns=20,tokens=2M,time=4h"
        raise BadParameter(cause, param_hint="--budget") from None
    return {"until": end, "budget": amounts}
