"""Writing a source's file from a recipe and a few answers."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ...adapters.project.checkout import Checkout
from ...core.documents.model_errors import suggestion
from ...core.documents.yaml_file import read_yaml
from ...core.errors import Invalid, Refusal
from ...core.sources.source_file import Filled, accepted, read_source
from ...core.sources.source_format import Recipe, RecipeInput
from ...core.text import one_line
from ...sources.files import recipes

Ask = Callable[[str, str], str]
"""From a question and the usual answer."""


def recipe_named(name: str) -> Recipe:
    if name not in (known := recipes()):
        raise Refusal(f'there is no recipe "{one_line(name, 60)}"{suggestion(name, known)}', "laneherd source add")
    return known[name]()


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
        text = f"Name of the variable or secret that holds {wanted.description}" + " (optional)" * (not wanted.required)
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
    other = ", or the name of a secret" * wanted.plain
    return f"{name}: {holder}{wanted.description}{other}" + " (optional)" * (not wanted.required)


def draft(keys: Mapping[str, Any]) -> tuple[str, Filled]:
    text = yaml.safe_dump(dict(keys), sort_keys=False, allow_unicode=True, width=10**6)
    try:
        return text, read_source(read_yaml(text, ""), "", recipes())
    except Invalid as invalid:
        raise ValueError(invalid.problems[0].message) from None


def write_draft(checkout: Checkout, file: Path, text: str, secrets: Sequence[str], then: Sequence[str]) -> str:
    """Returns what to tell. `then` has the commands that follow, once the secrets are set."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")
    exports = [f"export {each}=…   (or: laneherd secret set {each})" for each in secrets if not checkout.env.get(each)]
    return f"Wrote {checkout.name_of(file)}:\n\n{text}\nNext:\n" + "\n".join(f"  {step}" for step in [*exports, *then])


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
