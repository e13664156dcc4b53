"""The files that `init` would write where there is no config: what is converted, and under it what is detected."""

import asyncio
from dataclasses import dataclass, field, replace

from ..adapters.agents import refuse_unenforceable
from ..adapters.checkout import Checkout
from ..adapters.files import read_text, yaml_stems
from ..adapters.kit.scope import Scope
from ..core import from_armada, from_jackherd
from ..core.config import Config, Layers
from ..core.conversion import Conversion, Draft
from ..core.errors import Refusal
from ..core.first_config import config_text
from ..core.yaml_file import Document
from ..core.yaml_text import yaml_text
from ..sources.files import project_sources, recipes
from .surveying import guessed_commands


@dataclass
class Drafts:
    config: Config
    texts: dict[str, str] = field(default_factory=dict[str, str])
    """By their path beside the config."""
    conversions: list[Conversion] = field(default_factory=list[Conversion])
    guessed: list[str] = field(default_factory=list[str])


def convertible(scope: Scope) -> list[str]:
    names = [from_jackherd.FILE, *[from_armada.FILE] * bool(scope.root)]
    return [name for name in names if (scope.top / name).is_file()]


def first_files(scope: Scope, checkout: Checkout, layers: Layers, agents: list[str]) -> Drafts:
    draft = Draft(lambda document: _with(layers, document))
    conversions = [_converted(scope, checkout, name, draft) for name in convertible(scope)]
    # What the user's own config says is not overruled by what is merely found here.
    users = {place for document in layers.documents for place in document.lines}
    if agents and ("agents", "default") not in users:
        draft.add({"agents": {"default": agents[0]}})
    guessed: list[str] = []
    if scope.root:
        guesses = asyncio.run(guessed_commands(checkout))
        commands, converted = {**layers.detected, **guesses}, draft.keys.get("commands", {})
        # A test command of the other tool's would not use the environment that the guess makes.
        if "test" in converted and ".venv" in guesses.get("install", ""):
            commands, guesses = dict(layers.detected), {}
        for name in ("install", "lint", "typecheck", "test", "dev"):
            if name in commands and name not in converted and ("commands", name) not in users:
                fault = draft.add({"commands": {name: commands[name]}})
                guessed += [name] * (name in guesses and not fault)
        if ("base_branch",) not in users and (base := _base_branch(checkout, layers)):
            draft.add({"base_branch": base})
    texts = {path: yaml_text(keys) for each in conversions for path, keys in each.files.items()}
    # Last, so that an init that is cut off is done anew.
    texts["config.yaml"] = config_text(draft.keys, guessed, [each.file for each in conversions], not scope.root)
    return Drafts(_with(layers, Document("", draft.keys)), texts, conversions, guessed)


def _converted(scope: Scope, checkout: Checkout, name: str, draft: Draft) -> Conversion:
    text = read_text(scope.top / name, name) or ""
    try:
        if name == from_armada.FILE:
            return from_armada.from_armada(text, draft, yaml_stems(checkout.boards), recipes())
        taken = {*project_sources(checkout), *yaml_stems(checkout.sources)} if scope.root else None
        return from_jackherd.from_jackherd(text, name, draft, taken)
    except RecursionError:
        raise Refusal(
            f"{name} is nested too deeply", "correct it or move it away, then run laneherd init again"
        ) from None


def _with(layers: Layers, document: Document) -> Config:
    """It refuses what `validate` would."""
    config = replace(layers, documents=[*layers.documents, document]).read()
    for name in document.data.get("agents", {}).get("profiles", {}):
        if name in layers.profile_files:
            raise Refusal(f'the profile "{name}" is defined in {layers.profile_files[name]}', "keep one")
        refuse_unenforceable(name, config.agents.profile(name))
    return config


def _base_branch(checkout: Checkout, layers: Layers) -> str | None:
    """None while there is no commit."""
    try:
        return asyncio.run(checkout.base_branch(layers.read()))
    except Refusal:
        return None
