"""What the formats share whose tasks are entries of data, each with an id and a status."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ...documents.located import Value, located_json
from ...errors import Invalid, Problem
from ...text import one_line
from ..status_marks import Mark, State
from .protocol import PlanText

MAX_ID = 100

_OBJECT = re.compile(r"""(?://[^\r\n]*+\s*+)*\{\s*+(?:["'“]|//|\w++\s*+:)""")
_STATES: dict[State, tuple[str, ...]] = {
    "open": ("", "pending", "in-progress", "todo", "to-do", "not-started", "open", "false"),
    "done": ("done", "completed", "complete", "true"),
    "blocked": ("blocked",),
    "left out": ("cancelled", "canceled", "deferred", "review", "in-review", "skipped"),
}
_STATE_OF: dict[str, State] = {word: state for state, words in _STATES.items() for word in words}


@dataclass(frozen=True)
class EntryTask:
    title: str
    line: int
    mark: Mark


@dataclass(frozen=True)
class Entry:
    own: EntryTask
    text: str
    needs: Sequence[tuple[str, int]] | None
    """Ids, each with its line. None where the entry has no such field."""
    subtasks: Sequence[EntryTask] = ()
    tag: str = ""

    @property
    def id(self) -> str:
        return self.own.mark.phase

    @property
    def state(self) -> State:
        return self.own.mark.state


@dataclass
class EntryListing:
    title: str
    about: str = ""
    entries: list[Entry] = field(default_factory=list[Entry])
    """In the order in which their tool would take them."""
    problems: list[Problem] = field(default_factory=list[Problem])


@dataclass(frozen=True)
class StatusField:
    key: str
    done: str
    open: str
    expected: str
    """The words that its tool knows, for a message."""
    quote: str = ""
    is_json: bool = True


@dataclass(frozen=True)
class EntryReader:
    """Reads the fields of one file's entries, and notes what is wrong with them in the listing."""

    file: PlanText
    listing: EntryListing
    noun: str
    status: StatusField

    def fault(self, value: Value, message: str) -> None:
        self.listing.problems.append(Problem(self.file.path, value.line, message))

    def id_of(self, entry: Value) -> str | None:
        id = as_id(entry.text_of("id"))
        if not id:
            self.fault(entry, f'this {self.noun} has no "id"; give it one of letters, digits and hyphens')
        elif len(id) > MAX_ID:
            self.fault(entry, f"an id may have {MAX_ID} characters; shorten this one")
        return id if 0 < len(id) <= MAX_ID else None

    def needs_of(self, entry: Value, *keys: str) -> list[tuple[str, int]] | None:
        """Under the first of these keys that it has."""
        if (key := next((key for key in keys if key in entry.fields), None)) is None:
            return None
        for item in (items := entry.items_of(key)):
            if not as_id(item.text):
                self.fault(item, f'"{key}" is a list of ids')
        return [(id, item.line) for item in items if (id := as_id(item.text))]

    def task(self, entry: Value, title: str, phase: str, part: str = "") -> EntryTask:
        title = one_line(title, 2000)
        return EntryTask(title, entry.line, replace(self._mark(entry, phase, part), title=title))

    def _mark(self, entry: Value, phase: str, part: str) -> Mark:
        text, status = self.file.text, self.status
        if (value := entry.fields.get(status.key)) is None:
            at, before = self._room_for_a_status(entry)
            return Mark(
                phase, part, at, at, None, "open", status.done, before + status.quote, status.quote, status.open
            )
        word = value.text.strip()
        state = _STATE_OF.get(re.sub(r"[_ ]", "-", word.lower()))
        if state is None or value.kind in ("list", "mapping"):
            self.fault(value, f'unknown {status.key} "{one_line(word, 40)}"; write {status.expected}')
        mark = Mark(phase, part, value.start, value.end, word or None, state or "left out", status.done)
        if word and (at := text.rfind(word, value.start, value.end)) >= 0:
            # Its quotes stay as they are.
            return replace(mark, start=at, end=at + len(word))
        gap = " " if value.start == value.end else ""
        return replace(mark, before=gap + status.quote, after=status.quote, open_word=status.open)

    def _room_for_a_status(self, entry: Value) -> tuple[int, str]:
        """After its id, and on a line of its own if that has one."""
        text, id = self.file.text, entry.fields["id"]
        line_start = max(text.rfind("\n", 0, id.start), text.rfind("\r", 0, id.start)) + 1
        newline = "\r\n" if text.endswith("\r\n", 0, line_start) else text[line_start - 1 : line_start]
        margin = re.split(r"[^\s-]", text[line_start : id.start])[0].replace("-", " ")
        if self.status.is_json or text[entry.start] == "{":
            gap = newline + margin if line_start > entry.start else " "
            quote = '"' if self.status.is_json else ""
            return id.end, f",{gap}{quote}{self.status.key}{quote}: "
        column = entry.start - max(text.rfind("\n", 0, entry.start), text.rfind("\r", 0, entry.start)) - 1
        line_end = re.compile(r"[^\r\n]*").match(text, id.end - 1)
        return line_end.end() if line_end else id.end, f"{newline}{' ' * column}{self.status.key}: "


def as_id(text: str) -> str:
    """As a phase's number may be spelled."""
    return re.sub(r"[^\w.-]+|\.\.+", "-", text).strip(".-")


def field_texts(entry: Value, headings: Mapping[str, str]) -> list[str]:
    """The text or the list under each key, after its heading."""
    found: list[str] = []
    for key, heading in headings.items():
        items = [
            item.text.strip() or ", ".join(each.text for each in item.fields.values()) for item in entry.items_of(key)
        ]
        if items and entry.fields[key].kind == "list":
            found.append("\n".join([f"{heading}:", *(f"- {item}" for item in items)]))
        elif items:
            found.append(f"{heading}: {items[0]}")
    return found


def other_fields(entry: Value, known: Sequence[str]) -> dict[str, str]:
    """Headings for the fields that people add, which may say as much about the work as the usual ones."""
    return {
        key: key[:1].upper() + re.sub(r"(?=[A-Z])|_", " ", key[1:]).lower() for key in entry.fields if key not in known
    }


@lru_cache(maxsize=4)
def json_root(file: PlanText) -> Value | Invalid | None:
    """None for a text that is not meant as a JSON object. A fence around all of it is a fault, like a comment."""
    text = file.text.removeprefix("\ufeff").strip()
    if text.startswith("```") and text.find("```", 3) == len(text) - 3:
        text = text.partition("\n")[2].lstrip()
    if not _OBJECT.match(text):
        return None
    try:
        return located_json(file.text, file.path)
    except Invalid as invalid:
        return invalid
