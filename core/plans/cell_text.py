"""How people write names, remarks and "nothing" in headings and table cells."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

# Parentheses that touch a path, as in app/(shop)/page.tsx, are not a remark.
REMARK = re.compile(r"(?<![^\s`,;])\((?:[^()]|\([^()]*\))*\)(?![\w/])")
_NOTHING = re.compile(r"none|nothing|no|n/a|nil|tbd|keine[rs]?|nichts|nein|no dependenc(?:y|ies)|")


def fold(text: str) -> str:
    """Lower-case words, without accents, joined by hyphens."""
    letters = (char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))
    return "-".join(re.findall(r"[^\W_]+", "".join(letters)))


def without_remarks(text: str) -> str:
    return REMARK.sub("", text).strip()


def is_nothing(text: str) -> bool:
    """Whether a cell is empty, a dash or a word such as `none`."""
    return _NOTHING.fullmatch(without_remarks(text).strip(" \n.-‐‑‒–—―−_∅").casefold()) is not None


def model_name(text: str) -> str | None:
    name = re.split(r"\n| [-–—] ", without_remarks(text))[0].strip()
    return None if is_nothing(name) or fold(name) in ("", "default", "standard") else name


def columns_in(header: Sequence[str], roles: Mapping[str, str]) -> dict[str, int]:
    """By role, the first column whose name fits that role's pattern."""
    columns: dict[str, int] = {}
    for index, text in enumerate(header):
        name = fold(without_remarks(text))
        for role, pattern in roles.items():
            if re.fullmatch(pattern, name):
                columns.setdefault(role, index)
    return columns
