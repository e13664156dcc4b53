"""The SKILL.md that stands for a skill in an agent's directory, and how one that nobody has edited is known."""

import json
import re
from typing import Literal

from ..hashes import short_hash

PREFIX = "laneherd-"

State = Literal["current", "outdated", "edited", "missing"]

# Each file carries its own checksum, so a clone or a later version needs no record to judge it.
_SEAL = re.compile(r"(.*)\n\n<!-- laneherd pointer ([0-9a-f]{12}) -->", re.DOTALL)
_POINTER = """\
---
name: {prefix}{name}
description: {description}
---

Run `laneherd skill {name}`, read all that it prints, and follow it. If the command is not found, say that laneherd has
to be installed, and stop.

To add instructions, write `.laneherd/skills/{name}.md` and leave this file as it is."""


def pointer(name: str, description: str) -> str:
    text = _filled(PREFIX, name, description)
    return f"{text}\n\n<!-- laneherd pointer {short_hash(text, 12)} -->\n"


def plugin_pointer(name: str, description: str) -> str:
    """Claude Code puts the plugin's name before the skill's."""
    return _filled("", name, description) + "\n"


def is_untouched(found: str | None) -> bool:
    """Whether it is as some version of laneherd wrote it."""
    sealed = _SEAL.fullmatch(_tidy(found or ""))
    return sealed is not None and sealed[2] == short_hash(sealed[1], 12)


def state_of(found: str | None, wanted: str) -> State:
    """A file of the user's own counts as edited."""
    if found is None:
        return "missing"
    if _tidy(found) == _tidy(wanted):
        return "current"
    return "outdated" if is_untouched(found) else "edited"


def _filled(prefix: str, name: str, description: str) -> str:
    return _POINTER.format(prefix=prefix, name=name, description=json.dumps(description, ensure_ascii=False))


def _tidy(text: str) -> str:
    """Without what git and editors change by themselves."""
    return "\n".join(line.rstrip() for line in text.removeprefix("\ufeff").splitlines()).strip()
