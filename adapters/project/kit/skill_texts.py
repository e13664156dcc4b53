"""What `laneherd skill` prints: the built-in skills, and the supplements that extend them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from ....core.agents.profile_file import split_front_matter
from ....core.coordinator.skill_pointers import PREFIX
from ....core.documents.model_errors import suggestion
from ....core.errors import Refusal
from ..files import RECIPES, read_text

NAMES = ("start", "grill", "plan", "orchestrate", "implement", "follow", "pre-commit", "review", "diagnose")

_INCLUDE = re.compile(r"^<!-- include (\S+) -->$", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str

    def text(self) -> str:
        """With the prompts that it shares with the built-in pipelines."""
        return _INCLUDE.sub(lambda line: (RECIPES / line[1]).read_text("utf-8").strip(), self.body)


def built_in(asked: str) -> Skill:
    """By its name, also as an agent lists it: `/laneherd-plan`, `$laneherd-plan`, `/laneherd:plan`."""
    name = asked.lower().lstrip("/$").replace(":", "-").removeprefix(PREFIX)
    if name not in NAMES:
        raise Refusal(f'there is no skill "{asked}"{suggestion(name, NAMES)}', "laneherd skill")
    front_matter, body = split_front_matter((RECIPES / "skills" / f"{name}.md").read_text("utf-8"), name)
    return Skill(name, yaml.safe_load(front_matter)["description"], body)


def supplemented(skill: Skill, config_folders: Iterable[Path]) -> tuple[str, list[str]]:
    """Its text with the supplements in these folders, and their paths."""
    files = [folder / "skills" / f"{prefix}{skill.name}.md" for folder in config_folders for prefix in ("", PREFIX)]
    added = {str(file): text for file in files if (text := (read_text(file, str(file)) or "").strip())}
    head = "# Supplement from {}\n\nWhere this differs from the text above, it goes first.\n\n"
    return "\n\n".join([skill.text(), *(head.format(path) + text for path, text in added.items())]), [*added]
