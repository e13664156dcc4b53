"""What laneherd needs to know of a plan's format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Protocol

from ...documents.markdown import Block, read_blocks
from ...text import without_escapes
from ..plan import Plan
from ..status_marks import Mark


@dataclass(frozen=True)
class PlanText:
    """A file as the formats see it. It is parsed once for them all."""

    text: str
    """As saved, with its BOM and its line ends."""
    path: str
    settings: str = ""
    """The text of its tool's own config, where the format has `settings_files`."""

    @property
    def stem(self) -> str:
        return PurePosixPath(self.path).stem

    @cached_property
    def lines(self) -> list[str]:
        return re.split(r"\r\n|\r|\n", without_escapes(self.text.removeprefix("\ufeff")))

    @cached_property
    def blocks(self) -> list[Block]:
        """Of the text as Markdown, without its front matter."""
        return read_blocks(self.text)


class PlanFormat(Protocol):
    """A reader derives from this. The defaults are those of another tool's Markdown file with boxes."""

    name: str
    """For people, as in "read as NAME"."""
    places: tuple[str, ...] = ()
    """Where its tool keeps such files, as globs from the repository's root."""
    agent_ticks: bool = True
    """Whether the agent marks its progress in the file. Otherwise laneherd writes a status."""
    takes_decisions: bool = False
    """Whether laneherd may add its Decisions table to the file."""
    progress_rule: str = (
        "Tick each box of your phases in the plan file once its task is done, and no box of another phase. "
        "Change nothing else in that file: another tool reads it."
    )
    """What the brief tells the agent about marking its progress."""

    def claims(self, file: PlanText) -> bool:
        """Whether the text has this format, even if with faults. Neither the path nor any progress has a say."""
        ...

    def settings_files(self, path: str) -> Sequence[str]:
        """Where its tool may keep a config that says how such a file is read. The first that exists counts."""
        return ()

    def marks(self, file: PlanText) -> Sequence[Mark]:
        """Where its statuses stand, unless the agent ticks. Never raises: a text that cannot be read has none."""
        return ()

    def read(self, file: PlanText) -> Plan:
        """Never raises: what is wrong with the file is in `Plan.problems`."""
        ...
