"""The file of a tracker board, and what it makes of a ticket."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from ..documents.fields import Duration, Format, Names, Word, at_least
from ..documents.model_errors import Fault
from ..documents.yaml_file import Document
from ..errors import Invalid
from ..pipelines.expressions import secrets_in
from ..sources.source_file import checked_inputs
from ..sources.source_format import Recipe
from ..text import is_among, one_line
from .status_updates import LABEL, Stage
from .ticket import Blocker, Ticket
from .trust import MIXED, is_mixed, is_trusted

Kind = Literal["jira", "linear", "github-issues"]
KINDS: tuple[Kind, ...] = get_args(Kind)
CANCELLED = ("Canceled", "Cancelled", "Declined", "Duplicate", "Rejected", "Won't Do", "Won't Fix")


@dataclass(frozen=True)
class Habits:
    """What differs between trackers before any request is made."""

    query: tuple[str, ...]
    """The keys of `with` that choose tickets."""
    key: str
    example: str
    statuses: dict[Stage, str]


_PREFIXED = r"[A-Z][A-Z0-9_]*-[0-9]{1,9}"
HABITS: dict[Kind, Habits] = {
    "jira": Habits(("jql",), _PREFIXED, "SHOP-12", {"started": "In Progress", "merged": "Done", "released": "To Do"}),
    "linear": Habits(
        ("team", "filter"), _PREFIXED, "ENG-12", {"started": "In Progress", "merged": "Done", "released": "Todo"}
    ),
    "github-issues": Habits(("labels",), "[1-9][0-9]{0,8}", "12", {"merged": "closed"}),
}


def kind_named(name: object) -> object:
    return {"github": "github-issues"}.get(name.lower(), name.lower()) if isinstance(name, str) else name


class Statuses(Format):
    """Where each stage moves a ticket. Null leaves it where it is."""

    started: Word | None = None
    published: Word | None = None
    merged: Word | None = None
    released: Word | None = None


class Lint(Format):
    sections: Names = ()
    title_max: int = Field(default=80, ge=1)


class TrackerFile(Format):
    tracker: Annotated[Kind, BeforeValidator(kind_named)]
    given: dict[str, Any] = Field(default={}, alias="with")
    root: Word | None = Field(default=None, description="The ticket under which all others are")
    ready_label: Word | None = Field(default="ready", min_length=1)
    hold_labels: Names = ("on-hold",)
    trust: Names | None = Field(default=None, description='"all", or authors')
    statuses: Statuses = Statuses()
    cancelled: Names = Field(default=CANCELLED, description="Statuses and resolutions that mean so in Jira")
    every: Annotated[Duration, at_least("10s")] = 60
    keep_running: bool = Field(default=False, description="Wait for further tickets when none is left")
    lint: Lint = Lint()


@dataclass(frozen=True)
class TrackerBoard:
    file: TrackerFile
    given: Mapping[str, Any]
    """With the recipe's defaults."""
    trust: tuple[str, ...]

    @property
    def secrets(self) -> list[str]:
        return list(dict.fromkeys(secrets_in(dict(self.given))))

    @property
    def root(self) -> str | None:
        return self.file.root and self.key(self.file.root)

    @property
    def statuses(self) -> dict[Stage, str]:
        written: dict[Any, Any] = self.file.statuses.model_dump(exclude_unset=True)
        return {stage: name for stage, name in (HABITS[self.file.tracker].statuses | written).items() if name}

    def key(self, typed: str) -> str | None:
        """None unless it can be a key of this tracker."""
        key = typed.strip().upper().removeprefix("#")
        if self.file.tracker == "github-issues":
            key = key.removeprefix("ISSUE-")
        return key if re.fullmatch(HABITS[self.file.tracker].key, key) else None

    def trusts(self, author: str) -> bool:
        return is_trusted(author, self.trust)

    def means_merged(self, status: str) -> bool:
        """A status such as QA is not closed, and yet the work is there to build on."""
        others = [name for stage, name in self.statuses.items() if stage != "merged"]
        return is_among(status, [self.statuses.get("merged", "")]) and not is_among(status, others)

    def judged(self, ticket: Ticket) -> Ticket:
        trusted, ready = self.trusts(ticket.author), self.file.ready_label
        holds = [each for each in ticket.labels if is_among(each, self.file.hold_labels)]
        reasons = [
            not trusted and f"its author, {one_line(ticket.author, 40) or 'who is unknown'}, is not under trust",
            ticket.has_children and "it has tickets under it",
            holds and f"it has the label {one_line(holds[0], 60)}",
            ticket.held,
        ]
        taken = ticket.state == "unstarted" and next((each for each in ticket.labels if each.startswith(LABEL)), None)
        if taken:
            ticket = replace(ticket, state="started", status=f"{ticket.status}, with the label {taken}", by_label=True)
        return replace(
            ticket,
            state="done" if not ticket.is_closed and self.means_merged(ticket.status) else ticket.state,
            trusted=trusted,
            description=ticket.description if trusted else "",
            offered=ready is None or is_among(ready, ticket.labels),
            held=next((reason for reason in reasons if isinstance(reason, str)), None),
            blockers=tuple(Blocker(b.key, b.met or self.means_merged(b.status), b.status) for b in ticket.blockers),
        )


def board_recipe(kind: Kind, recipe: Recipe) -> Recipe:
    """The source recipe's keys, less those that say what to report. With a root, no query is needed."""
    optional = {"default": None, "ask": False}
    inputs = {
        name: wanted.model_copy(update=optional) if name in HABITS[kind].query else wanted
        for name, wanted in recipe.inputs.items()
        if name not in ("fields", "states")
    }
    return recipe.model_copy(update={"inputs": inputs})


def read_tracker_board(document: Document, recipes: Mapping[str, Callable[[], Recipe]]) -> TrackerBoard:
    file = document.read(TrackerFile)
    faults, habits = list[Fault](), HABITS[file.tracker]
    recipe = board_recipe(file.tracker, recipes[file.tracker]())
    trust = recipe.trust if file.trust is None else file.trust
    board = TrackerBoard(file, checked_inputs(recipe, file.given, faults), trust)
    query = [name for name in habits.query if file.given.get(name)]
    if file.root and not board.root:
        faults.append((("root",), f'"root" is the key of a ticket, such as {habits.example}'))
    elif file.root and query:
        faults.append((("root",), f'a board has "root" or "{query[0]}", not both'))
    elif not (file.root or query or file.tracker == "github-issues"):
        faults.append(((), f'a board needs "root", or "{habits.query[0]}" under "with"'))
    if not trust:
        faults.append((("trust",), '"trust" has to say whose text agents may read: a list of authors, or all'))
    elif is_mixed(trust):
        faults.append((("trust",), MIXED))
    if faults:
        raise Invalid(document.problems(faults))
    return board


def findings(ticket: Ticket, rules: Lint) -> list[str]:
    found: list[str] = []
    if (length := len(ticket.title.strip())) > rules.title_max:
        found.append(f"its title has {length} characters; shorten it to {rules.title_max}")
    names = [name.strip("#*: ") for name in rules.sections]
    # A heading, or a label at the start of a line, in bold or not.
    start = rf"^[ \t>#*_-]*({'|'.join(map(re.escape, names))})[*_ \t]*(?:[:.][*_ \t]*|$)"
    _, *parts = re.split(start, ticket.description.replace("\r", ""), flags=re.IGNORECASE | re.MULTILINE)
    for name in names:
        own = [index for index in range(0, len(parts), 2) if parts[index].casefold() == name.casefold()]
        if not own:
            found.append(f'it lacks the section "{name}"')
        elif not "".join(part for part in parts[own[0] + 1 :: 2]).strip():
            found.append(f'its section "{name}" is empty')
    return found
