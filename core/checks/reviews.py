"""Who reviews a change, what they are shown of it, and what they answer."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal

from pydantic import BaseModel

from ..config.check_section import Reviewer
from ..documents.patterns import matching
from ..text import beginning, one_line, quoted

BUILT_IN = ("plan", "design", "security", "operations")
MAX_DIFF = 120_000
MAX_TASK = 30_000
MAX_FINDINGS = 50
_BINARY = "\nBinary files "

ANSWER: dict[str, Any] = {
    "type": "object",
    "required": ["findings"],
    "properties": {
        "findings": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["file", "severity", "text"],
                "properties": {
                    "file": {"type": "string"},
                    "line": {"type": ["integer", "null"]},
                    "severity": {"enum": ["blocking", "minor"]},
                    "text": {"type": "string"},
                },
            },
        }
    },
}


class Routed(BaseModel):
    name: str
    why: str
    profile: str | None
    model: str | None
    files: list[str]


class ReviewFinding(BaseModel):
    reviewer: str
    file: str
    line: int | None = None
    severity: Literal["blocking", "minor"]
    text: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{self.reviewer}: " + ": ".join(filter(None, [place, self.text]))


@dataclass(frozen=True)
class Excerpt:
    diff: str
    left_out: list[str]
    """The files that are missing from it, or cut short."""
    binary: list[str]
    """Those of which git shows no line. An attribute or one NUL byte makes it take source for binary."""


def routed(routes: Sequence[Reviewer], changed: Sequence[str]) -> list[Routed]:
    """Several routes to one name make one reviewer, with the first profile and model that they give."""
    found: dict[str, list[tuple[Reviewer, Sequence[str]]]] = {}
    for route in routes:
        if files := matching(changed, route.paths) if route.paths else changed:
            found.setdefault(route.name, []).append((route, files))
    return [
        Routed(
            name=name,
            why="; ".join(dict.fromkeys(route.why.strip() for route, _ in hits if route.why.strip())),
            profile=next((route.profile for route, _ in hits if route.profile), None),
            model=next((route.model for route, _ in hits if route.model), None),
            files=sorted({path.encode(errors="replace").decode() for _, files in hits for path in files}),
        )
        for name, hits in found.items()
    ]


def findings_in(reviewer: str, answer: dict[str, Any]) -> list[ReviewFinding]:
    """Of an answer that fits `ANSWER`. The blocking ones come first, and so are never those that are dropped."""
    found = [
        ReviewFinding(
            reviewer=reviewer,
            file=one_line(each["file"]),
            line=line if 0 < (line := int(each.get("line") or 0)) < 10**9 else None,
            severity=each["severity"],
            text=one_line(each["text"], 2000),
        )
        for each in answer["findings"]
    ]
    return sorted(found, key=lambda finding: finding.severity)[:MAX_FINDINGS]


def describe_blocking(findings: Sequence[ReviewFinding]) -> str:
    text = "\n".join(f"- {finding}" for finding in findings)
    return f"The review has blocking findings. They are, quoted:\n{quoted(beginning(text, MAX_TASK), 2 * MAX_TASK)}"


def fingerprint(diff: str) -> str:
    """The same for a change that has only moved, since the base branch has changed other lines."""
    parts = (part if _BINARY in part else re.sub(r"(?m)^(?:index |@@ ).*$", "", part) for part in _by_file(diff))
    return sha256("".join(parts).encode(errors="replace")).hexdigest()


def excerpt(diff: str, first: Collection[str]) -> Excerpt:
    """The files in `first` go before the others, and short ones before long ones."""
    parts = [(part.partition("\n")[0].rpartition(" b/")[2], part) for part in _by_file(diff)]
    room, shown, left_out = MAX_DIFF, list[str](), list[str]()
    for path, part in sorted(parts, key=lambda pair: (pair[0] not in first, len(pair[1]))):
        if len(part) > room:
            left_out.append(path)
            part = part[: part.rfind("\n", 0, room // 2) + 1] if room > 2000 else ""
        shown.append(part)
        room -= len(part)
    return Excerpt("".join(shown), left_out, [path for path, part in parts if _BINARY in part])


def task_in(brief: str) -> str:
    """What a lane's brief asks for, without the rules that are meant for its builder."""
    work = brief.partition("# Your work\n")[2] or brief
    return beginning((work.rpartition("\n# Rules\n")[0] or work).strip(), MAX_TASK)


def _by_file(diff: str) -> list[str]:
    return re.split(r"(?m)^(?=diff --git )", diff)[1:]
