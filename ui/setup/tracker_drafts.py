"""Writing a tracker board's file from a few flags or answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from ...core.documents.model_errors import suggestion
from ...core.documents.yaml_file import read_yaml
from ...core.errors import Invalid
from ...core.text import one_line
from ...core.tickets.tracker_board import HABITS, KINDS, Kind, board_recipe, kind_named, read_tracker_board
from ...sources.files import recipes
from .source_drafts import Ask, answered, flags_in


def kind_of(name: str) -> Kind:
    for kind in KINDS:
        if kind == kind_named(name):
            return kind
    raise ValueError(f'there is no tracker "{one_line(name, 60)}"{suggestion(name, KINDS)}')


def draft_board(
    kind: Kind,
    words: Sequence[str],
    keys: Mapping[str, str | None],
    statuses: Mapping[str, str | None],
    ask: Ask | None,
) -> tuple[str, list[str]]:
    """Its text, and the secrets that it names. Raises ValueError."""
    habits, recipe = HABITS[kind], board_recipe(kind, recipes()[kind]())
    flags, root, trust = flags_in(words, recipe), keys["root"], keys["trust"] or ",".join(recipe.trust)
    given = answered(recipe, flags, ask)
    if ask and not (root or flags.keys() & habits.query):
        root = ask(
            f"root: the ticket under which all others are, such as {habits.example}; or nothing, for a query", ""
        )
        query = habits.query[0]
        if not root and (answer := ask(f"{query}: {recipe.inputs[query].description}", "")):
            given |= answered(
                recipe.model_copy(update={"inputs": {query: recipe.inputs[query]}}), {query: answer}, None
            )
    trust = trust or (ask("trust: whose text agents may read; logins, or all", "") if ask else "")
    if not trust.strip():
        raise ValueError("give --trust, with the logins of those whose text agents may read, or all")
    authors = [name.strip() for name in trust.split(",") if name.strip()]
    file: dict[str, Any] = {"tracker": kind, "with": given} | ({"root": root.strip()} if root else {})
    file |= {"ready_label": keys["ready_label"], "trust": "all" if authors == ["all"] else authors}
    usual: dict[str, str] = {str(stage): name for stage, name in habits.statuses.items()}
    file["statuses"] = {stage: name or usual.get(stage) for stage, name in statuses.items()}
    text = yaml.safe_dump(file, sort_keys=False, allow_unicode=True, width=10**6)
    try:
        return text, read_tracker_board(read_yaml(text, ""), recipes()).secrets
    except Invalid as invalid:
        raise ValueError(invalid.problems[0].message) from None
