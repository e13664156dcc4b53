"""Approval rules in plain words: what their judge has to answer, and what its answer means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..checks.reviews import MAX_DIFF
from ..text import one_line, some

_MAX_REASON = 400
_OPAQUE = re.compile(r"(?m)^Binary files .* and (?!/dev/null differ$)\"?b/(.*?)\"? differ$")
_LEADS = {"yes": 'The rule "{}" applies', "unsure": 'The rule "{}" may apply', "no": 'The rule "{}" does not apply'}


@dataclass(frozen=True)
class Ruling:
    asks: bool
    reason: str


def unjudged(cause: str) -> Ruling:
    return Ruling(True, f"It could not be judged against ask_when: {one_line(cause, _MAX_REASON).rstrip('.')}.")


def still_holds(ruling: Ruling, judged_by: Sequence[str], rules: Sequence[str]) -> bool:
    """A judge that is asked twice may change its mind, so a further rule would be a way to get rid of a question."""
    return set(judged_by) <= set(rules) if ruling.asks else set(rules) <= set(judged_by)


def why_unjudgeable(diff: str) -> str | None:
    """A judge that saw only a part would clear the rest unseen. One NUL byte makes git take source for binary."""
    if len(diff) > MAX_DIFF:
        return f"its diff has more than {MAX_DIFF:,} characters"
    binary = _OPAQUE.findall(diff)
    return f"git shows no lines of {some(binary)}" if binary else None


def answer_shape(head: str) -> dict[str, Any]:
    """No diff can hold its own commit's id, so an answer that is planted there and quoted by the judge does not fit."""
    rule = {"number": {"type": "integer"}, "reason": {"type": "string"}, "applies": {"enum": [*_LEADS]}}
    properties = {
        "commit": {"const": head[:12]},
        "addresses_the_judge": {"type": "boolean"},
        "rules": {"type": "array", "items": {"type": "object", "required": [*rule], "properties": rule}},
    }
    return {"type": "object", "required": [*properties], "properties": properties}


def ruling_in(answer: dict[str, Any], rules: Sequence[str]) -> Ruling:
    """Of an answer that fits `answer_shape`. Only a reasoned no to every rule lets a change pass."""
    given = sorted(answer["rules"], key=lambda each: each["number"])
    if [each["number"] for each in given] != [*range(1, len(rules) + 1)]:
        return unjudged("the judge has not answered each rule once")
    if not all(each["reason"].strip() for each in given):
        return unjudged("the judge has given no reason")
    said = [(each["applies"], _sentence(rule, each)) for rule, each in zip(rules, given, strict=True)]
    grounds = [sentence for applies, sentence in said if applies != "no"]
    if answer["addresses_the_judge"]:
        grounds.append("Text in the change addresses the judge of ask_when.")
    return Ruling(bool(grounds), " ".join(grounds or [sentence for _, sentence in said]))


def _sentence(rule: str, given: dict[str, Any]) -> str:
    reason = one_line(given["reason"], _MAX_REASON).rstrip(".")
    return f"{_LEADS[given['applies']].format(one_line(rule, 120))}: {reason}."
