"""The new files of `source add` and `tracker add`. What would not be valid raises ValueError, and is not written."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ...adapters.project.checkout import Checkout
from ...adapters.project.files import yaml_file
from ...core.documents.model_errors import suggestion
from ...core.documents.yaml_file import Document, read_yaml
from ...core.errors import Invalid, Refusal
from ...core.sources.source_file import read_source
from ...core.sources.source_format import Recipe
from ...core.text import one_line
from ...core.tickets.tracker_board import HABITS, Kind, read_tracker_board
from ...sources.files import project_sources, recipes


def recipe_named(name: str) -> Recipe:
    if name not in (known := recipes()):
        raise Refusal(f'there is no recipe "{one_line(name, 60)}"{suggestion(name, known)}', "laneherd source add")
    return known[name]()


def new_source_file(checkout: Checkout, name: str) -> Path:
    if name in project_sources(checkout) or (checkout.sources / f"{name}.yaml").exists():
        raise Refusal(f'there is a source "{name}" already', "edit its file, or give this one another --name")
    return checkout.sources / f"{name}.yaml"


def new_board_file(checkout: Checkout, name: str) -> Path:
    if (file := yaml_file(checkout.boards, name)).exists():
        raise Refusal(f"{checkout.name_of(file)} exists already", "edit it, or give this board another --name")
    return file


def draft_source(
    name: str, recipe: str, given: Mapping[str, Any], every: str | None = None
) -> tuple[str, Sequence[str]]:
    """Its text, and the secrets that it names."""
    keys = {"name": name, "recipe": recipe, "with": given} | ({"every": every} if every else {})
    return _drafted(keys, lambda document: read_source(document, "", recipes()).secrets)


def draft_board(kind: Kind, keys: Mapping[str, Any], statuses: Mapping[str, str | None]) -> tuple[str, Sequence[str]]:
    """The same. A stage without a status gets the tracker's usual one."""
    usual: dict[str, str] = {str(stage): name for stage, name in HABITS[kind].statuses.items()}
    file = {"tracker": kind, **keys, "statuses": {stage: name or usual.get(stage) for stage, name in statuses.items()}}
    return _drafted(file, lambda document: read_tracker_board(document, recipes()).secrets)


def write_draft(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")


def _drafted(keys: Mapping[str, Any], secrets_in: Callable[[Document], Sequence[str]]) -> tuple[str, Sequence[str]]:
    text = yaml.safe_dump(dict(keys), sort_keys=False, allow_unicode=True, width=10**6)
    try:
        return text, secrets_in(read_yaml(text, ""))
    except Invalid as invalid:
        raise ValueError(invalid.problems[0].message) from None
