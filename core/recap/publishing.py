"""Finds and replaces the texts of a recap that is to be published, and takes local paths out of a text."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from .model import Recap

_OURS = frozenset({"state", "kind", "severity", "id", "head", "start", "end"})
"""The fields that hold one of our own words, or a commit's id. Any other may hold anything."""
_BEFORE = r"(?:(?<![\w.:/~-])|(?<=file://)|(?<=:)(?!//))"
_LOCAL = re.compile(_BEFORE + r"/(?:home|Users|root|tmp|var|private|mnt|Volumes)/[^\s'\"`:;,()<>]+")


def texts_in(recap: Recap) -> list[str]:
    """All that an agent, a ticket or a command's output may have written, once each."""
    found: dict[str, str] = {}
    _mapped(recap.model_dump(), lambda text: found.setdefault(text, text))
    return [text for text in found if text]


def with_texts(recap: Recap, replacements: Mapping[str, str]) -> Recap:
    return Recap.model_validate(_mapped(recap.model_dump(), lambda text: replacements.get(text, text)))


def without_local_paths(text: str, checkouts: Sequence[str], homes: Sequence[str]) -> str:
    """A path in one of the `checkouts` becomes relative. Of any other local one, only the last name is left.

    In a checkout's path, `*` stands for any one name."""
    for root in sorted(checkouts, key=len, reverse=True):
        pattern = re.escape(root).replace(r"\*", r"[\w.-]+")
        text = re.sub(_BEFORE + pattern + r"(/|(?![\w.-]))", lambda found: "" if found[1] else ".", text)
    for home in (each for each in homes if each.strip("/")):
        text = re.sub(_BEFORE + re.escape(home) + r"(?![\w.-])[^\s'\"`:;,()<>]*", _last_name, text)
    return _LOCAL.sub(_last_name, text)


def _last_name(found: re.Match[str]) -> str:
    # The second name of a path is often the user's.
    names = found[0].strip("/").split("/")
    return f"…/{names[-1]}" if len(names) > 2 else "…"


def _mapped(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _mapped(item, change, name) for name, item in cast(dict[str, Any], value).items()}
    if isinstance(value, list):
        return [_mapped(item, change, key) for item in cast(list[Any], value)]
    return change(value) if isinstance(value, str) and key not in _OURS else value
