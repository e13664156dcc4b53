"""The front matter of tasks and goals. It looks like YAML, and is read a line at a time and as text."""

import json
import re
from dataclasses import dataclass

from ..errors import Invalid, Problem
from ..text import one_line

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')"""
_LIST = rf"\[(?:\s*+(?:{_QUOTED}\s*+|[^,\]]*+),)*+\s*+(?:{_QUOTED}\s*+|[^,\]]*+)\]"
_VALUE = re.compile(rf"(?:{_QUOTED}|{_LIST})(?=\s*+$|\s++#)|(?:[^\s#]\S*+(?:\s++[^\s#]\S*+)*+)?")
_KEY = re.compile(r"([\w-]+)[ \t]*:\s*")
_ITEM = re.compile(r"\s*-\s+")


@dataclass(frozen=True)
class Field:
    line: int
    written: str
    """Without its comment."""
    column: int
    comment: str
    block: list[str]
    """The items on the lines below it."""

    @property
    def text(self) -> str:
        return _scalar(self.written)

    @property
    def items(self) -> list[str]:
        listed = re.fullmatch(_LIST, self.written)
        inline = re.findall(rf"\s*+({_QUOTED}(?=\s*(?:,|$))|[^,]+)", self.written[1:-1]) if listed else [self.written]
        return list(dict.fromkeys(filter(None, (_scalar(each.strip()) for each in [*inline, *self.block]))))


@dataclass(frozen=True)
class FrontMatter:
    fields: dict[str, Field]
    end: int
    """The line that closes it."""
    body: str


def front_matter(text: str, file: str) -> FrontMatter | None:
    """None for a file that has none."""
    lines = _lines(text)
    if not lines or lines[0].removeprefix("\ufeff").rstrip() != "---":
        return None
    fields: dict[str, Field] = {}
    latest: Field | None = None
    for number, line in enumerate(map(str.rstrip, lines[1:]), 2):
        if line == "---":
            return FrontMatter(fields, number, "".join(lines[number:]))
        if not line or line.lstrip().startswith("#"):
            continue
        if (item := _ITEM.match(line)) and latest and not latest.written:
            latest.block.append(_value(line, item.end()))
        elif (key := _KEY.match(line)) and key[1] not in fields:
            written = _value(line, key.end())
            latest = fields[key[1]] = Field(number, written, key.end(), line[key.end() + len(written) :], [])
        elif key:
            raise Invalid([Problem(file, number, f'duplicate key "{key[1]}", first on line {fields[key[1]].line}')])
        elif any(each.rstrip() == "---" for each in lines[number:]):
            shapes = '"key: value", nor "- item" below a key; a value stays on one line'
            raise Invalid([Problem(file, number, f'"{one_line(line, 60)}" is neither {shapes}')])
    raise Invalid([Problem(file, 1, "the front matter has no closing ---")])


def with_field(text: str, file: str, key: str, value: str) -> str:
    """Only that key's line differs, and it keeps its comment."""
    lines, matter = _lines(text), _required(text, file)
    if (field := matter.fields.get(key)) is None:
        lines.insert(matter.end - 1, f"{key}: {written(value)}{_newline(text)}")
    elif field.block:
        raise Invalid([Problem(file, field.line, f'"{key}" takes one value, and no list')])
    elif field.text != value:
        lines[field.line - 1] = _replaced(lines[field.line - 1], field, written(value))
    return "".join(lines)


def with_list_item(text: str, file: str, key: str, item: str) -> str:
    """In the way that the list is written."""
    lines, matter = _lines(text), _required(text, file)
    if (field := matter.fields.get(key)) is None:
        lines.insert(matter.end - 1, f"{key}: {inline([item])}{_newline(text)}")
    elif item not in field.items and field.block:
        following = min([other.line for other in matter.fields.values() if other.line > field.line] + [matter.end])
        last, dash = [(n, found[0]) for n in range(field.line, following - 1) if (found := _ITEM.match(lines[n]))][-1]
        lines.insert(last + 1, f"{dash}{written(item)}{_newline(text)}")
    elif item not in field.items:
        lines[field.line - 1] = _replaced(lines[field.line - 1], field, inline([*field.items, item]))
    return "".join(lines)


def has_note(text: str, note: str) -> bool:
    return (note + "\n").replace("\n", _newline(text)) in text


def with_note(text: str, heading: str, note: str) -> str:
    """At the end of that section, which is added if the file has none. A note that is there is not added again."""
    if has_note(text, note):
        return text
    newline, lines = _newline(text), _lines(text)
    note = (note + "\n").replace("\n", newline)
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += newline
    if (span := _section(lines, heading)) is None:
        gap = newline if lines and lines[-1].strip() else ""
        return "".join([*lines, gap, f"## {heading}", newline * 2, note])
    start, end = span
    last = max(index for index in range(start, end) if lines[index].strip())
    return "".join([*lines[: last + 1], newline if last == start else "", note, *lines[last + 1 :]])


def section(text: str, heading: str) -> str:
    start, end = _section(lines := _lines(text), heading) or (0, 0)
    return "".join(lines[start + 1 : end]).strip()


def written(value: str) -> str:
    """So that a YAML parser reads the same."""
    is_plain = re.fullmatch(r"[^\W\d_][\w./()'-]*( [\w./()'-]+)*", value)
    return value if is_plain and value != "null" else json.dumps(value, ensure_ascii=False)


def inline(items: list[str]) -> str:
    return f"[{', '.join(map(written, items))}]"


def _required(text: str, file: str) -> FrontMatter:
    if matter := front_matter(text, file):
        return matter
    raise Invalid([Problem(file, 1, "it does not begin with front matter between two lines of ---")])


def _replaced(line: str, field: Field, value: str) -> str:
    before, after = line[: field.column], line[field.column + len(field.written) :]
    if before.endswith(":"):
        before += " "
    return f"{before}{value} {after}" if after.startswith("#") else before + value + after


def _section(lines: list[str], heading: str) -> tuple[int, int] | None:
    start, fenced = None, False
    for index, line in enumerate(lines):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if fenced or not re.match(r"##?\s", line):
            continue
        if start is not None:
            return start, index
        if re.fullmatch(rf"##\s+{heading}( notes)?\s*", line, re.IGNORECASE):
            start = index
    return None if start is None else (start, len(lines))


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _newline(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def _value(line: str, start: int) -> str:
    found = _VALUE.match(line, start)
    return found[0] if found else ""


def _scalar(value: str) -> str:
    if not re.fullmatch(_QUOTED, value):
        return "" if value in ("null", "~") else value
    try:
        return json.loads(value, strict=False) if value[0] == '"' else value[1:-1].replace("''", "'")
    except ValueError:
        return value[1:-1]
