"""What `init`, `source add` and `tracker add` ask in a terminal, and the flags that answer in its place."""

import json
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from typer import confirm, prompt

from ...adapters.project.kit.hooks import has_plugin, hook_state
from ...core.documents.model_errors import suggestion
from ...core.sources.source_file import accepted
from ...core.sources.source_format import Recipe, RecipeInput
from ...core.text import one_line
from ...core.tickets.tracker_board import HABITS, KINDS, Kind, board_recipe, kind_named
from ...engine.setup.config_drafts import Drafts
from ...engine.setup.init import Target
from ...engine.setup.source_drafts import draft_source, recipe_named

Ask = Callable[[str, str], str]
"""From a question and the usual answer."""


def asker() -> Ask | None:
    """None without a terminal."""
    return _ask if sys.stdin.isatty() else None


def _ask(question: str, usual: str) -> str:
    return prompt(question, default=usual, show_default=bool(usual), err=True)


def offer_tracker(drafts: Drafts) -> str | None:
    """Adds the source's file if one is wanted, and returns what to do with it next."""
    question, fault = f"Follow a tracker, to be told of new and changed tickets? {', '.join(KINDS)} or no", ""
    while (answer := _ask(fault + question, "no").strip()).lower() not in ("no", "n", ""):
        try:
            kind = kind_of(answer)
            text, secrets = draft_source(kind, kind, answered(recipe_named(kind), {}, _ask))
        except ValueError as error:
            fault = f"{error}\n"
            continue
        drafts.texts = {f"sources/{kind}.yaml": text} | drafts.texts
        exports = "".join(f"export {name}, " for name in secrets if not os.environ.get(name))
        return f"To see its tickets, {exports}run: laneherd source try {kind}"
    return None


def ask_for_hooks(target: Target) -> bool | None:
    """None where none is missing."""
    if not (state := hook_state(target.scope)).missing or has_plugin(target.scope):
        return None
    return confirm(
        "A coordinator in Claude Code can have hooks that restore the board after a compaction, keep it watching and\n"
        f"refuse disguised git commands, and a status line. Add them to {target.name_of(state.path)}?",
        err=True,
    )


def kind_of(name: str) -> Kind:
    for kind in KINDS:
        if kind == kind_named(name):
            return kind
    raise ValueError(f'there is no tracker "{one_line(name, 60)}"{suggestion(name, KINDS)}')


def board_keys(
    kind: Kind, words: Sequence[str], root: str | None, ready_label: str, trust: str | None
) -> dict[str, Any]:
    """Those of a tracker board's file. Raises ValueError."""
    habits, recipe, ask = HABITS[kind], board_recipe(kind, recipe_named(kind)), asker()
    given = answered(recipe, flags := flags_in(words, recipe), ask)
    if ask and not (root or flags.keys() & habits.query):
        question = f"root: the ticket under which all others are, such as {habits.example}; or nothing, for a query"
        root, query = ask(question, ""), habits.query[0]
        if not root and (answer := ask(f"{query}: {recipe.inputs[query].description}", "")):
            given |= _taken(query, recipe.inputs[query], answer, f"--{query}")
    trust = (
        trust or ",".join(recipe.trust) or (ask("trust: whose text agents may read; logins, or all", "") if ask else "")
    )
    if not trust.strip():
        raise ValueError("give --trust, with the logins of those whose text agents may read, or all")
    authors = [name.strip() for name in trust.split(",") if name.strip()]
    keys: dict[str, Any] = {"with": given, "root": root.strip()} if root else {"with": given}
    return keys | {"ready_label": ready_label, "trust": "all" if authors == ["all"] else authors}


def flags_in(words: Sequence[str], recipe: Recipe) -> dict[str, str]:
    """Raises ValueError, which shows no value: one of them may be a token."""
    found: dict[str, str] = {}
    rest = list(words)
    while rest:
        flag, equals, value = rest.pop(0).partition("=")
        if not flag.startswith("--"):
            raise ValueError("a value stands without its flag; put quotes around one that has spaces")
        if (name := flag[2:].replace("-", "_")) not in recipe.inputs:
            raise ValueError(f"the recipe has no {flag}{suggestion(flag, [f'--{each}' for each in recipe.inputs])}")
        if name in found or not (equals or rest):
            raise ValueError(f"{flag} takes one value")
        found[name] = value if equals else rest.pop(0)
    return found


def answered(recipe: Recipe, flags: Mapping[str, str], ask: Ask | None) -> dict[str, Any]:
    """The source's `with`. Raises ValueError."""
    given: dict[str, Any] = {}
    for name, wanted in recipe.inputs.items():
        is_asked = name not in flags and (wanted.required or wanted.ask)
        if is_asked and ask:
            given |= _asked(name, wanted, ask)
        else:
            given |= _taken(name, wanted, (wanted.secret if is_asked else flags.get(name)) or "", f"--{name}")
    return given


def _asked(name: str, wanted: RecipeInput, ask: Ask) -> dict[str, Any]:
    """Until the answer fits."""
    fault, text = "", question(name, wanted)
    if wanted.secret and not wanted.plain:
        # After "token:", people paste one.
        text = f"Name of the variable or secret that holds {wanted.description}{_optional(wanted)}"
    while True:
        try:
            return _taken(name, wanted, ask(fault + text, wanted.secret or ""), name)
        except ValueError as error:
            fault = f"{error}\n"


def _taken(name: str, wanted: RecipeInput, answer: str, called: str) -> dict[str, Any]:
    if answer.strip():
        return {name: accepted(name, wanted, _as_written(name, wanted, answer.strip()))}
    if wanted.required:
        raise ValueError(f"{called} is missing: {wanted.description}")
    return {}


def question(name: str, wanted: RecipeInput) -> str:
    holder = "the name of the secret that holds " if wanted.secret and not wanted.plain else ""
    other = ", or the name of a secret" if wanted.plain else ""
    return f"{name}: {holder}{wanted.description}{other}{_optional(wanted)}"


def _optional(wanted: RecipeInput) -> str:
    return "" if wanted.required else " (optional)"


def _as_written(name: str, wanted: RecipeInput, answer: str) -> str:
    if wanted.type == "list" and not answer.startswith("["):
        return json.dumps([each.strip() for each in answer.split(",")])
    if not wanted.secret or answer.startswith("${{"):
        return answer
    # In capitals only, so that a pasted token is not taken for a name.
    if re.fullmatch(r"[A-Z][A-Z0-9_]*", answer):
        return f"${{{{ secrets.{answer} }}}}"
    if wanted.plain:
        return answer
    raise ValueError(f'"{name}" takes the name of a secret, such as {wanted.secret}: a token does not belong in a file')
