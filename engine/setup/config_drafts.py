"""The files that `init` would write where there is no config: what is converted, and under it what is detected."""

from dataclasses import dataclass, field, replace

from ...adapters.agents import refuse_unenforceable
from ...adapters.project.checkout import Checkout
from ...adapters.project.files import read_text, yaml_stems
from ...adapters.project.kit.scope import KitScope
from ...core.config.model import Commands, Config, Layers
from ...core.documents.yaml_file import Document, read_yaml
from ...core.documents.yaml_text import yaml_text
from ...core.errors import Refusal
from ...core.setup import from_armada, from_jackherd
from ...core.setup.conversion import Conversion, Draft
from ...core.setup.first_config import FIRST_STACK, config_text
from ...core.setup.guessed_commands import guess_commands
from ...core.setup.overlap import without_repeats
from ...core.setup.own_commands import RepositoryFiles
from ...sources.files import project_sources, recipes
from .detection import own_files


@dataclass
class Drafts:
    config: Config
    texts: dict[str, str] = field(default_factory=dict[str, str])
    """By their path beside the config."""
    conversions: list[Conversion] = field(default_factory=list[Conversion])
    guessed: list[str] = field(default_factory=list[str])


def convertible(scope: KitScope) -> list[str]:
    names = [from_jackherd.FILE, from_armada.FILE] if scope.root else [from_jackherd.FILE]
    return [name for name in names if (scope.top / name).is_file()]


async def first_files(scope: KitScope, checkout: Checkout, layers: Layers, agents: list[str]) -> Drafts:
    draft = Draft(lambda document: _with(layers, document))
    conversions = [_converted(scope, checkout, name, draft) for name in convertible(scope)]
    if agents and Config().agents.default not in agents and _is_open(layers, draft, "agents", "default"):
        draft.add({"agents": {"default": agents[0]}})
    guessed = await _add_commands(checkout, layers, draft) if scope.root else []
    if scope.root and _is_open(layers, draft, "base_branch") and (base := await checkout.usual_base()):
        draft.add({"base_branch": base})
    if scope.root and _is_open(layers, draft, "lanes", "stack"):
        draft.add({"lanes": {"stack": FIRST_STACK}})
    texts = {path: yaml_text(keys) for each in conversions for path, keys in each.files.items()}
    # Last, so that an init that is cut off is done anew.
    texts["config.yaml"] = config_text(draft.keys, guessed, [each.file for each in conversions], not scope.root)
    return Drafts(_with(layers, Document("", draft.keys)), texts, conversions, guessed)


def _is_open(layers: Layers, draft: Draft, *place: str) -> bool:
    """What is converted, or set in the user's own config, is not overruled by what is merely found."""
    converted = read_yaml(yaml_text(draft.keys), "")
    return not any(place in document.lines for document in [*layers.documents, converted])


async def _add_commands(checkout: Checkout, layers: Layers, draft: Draft) -> list[str]:
    """The names of those that are guesses."""
    names = [name for name in Commands.model_fields if _is_open(layers, draft, "commands", name)]
    files, given = await own_files(checkout), _with(layers, Document("", draft.keys)).commands
    guesses = guess_commands(files, checkout.skim)
    # pip's commands work only together.
    if ".venv" in guesses.get("install", "") and not {"install", "test"} <= set(names):
        guesses = {}
    elif "install" not in names and guesses.get("install", given.install) != given.install:
        # Another install may lack the linters.
        guesses = {name: line for name, line in guesses.items() if name not in ("lint", "typecheck")}
    found = {name: line for name, line in {**layers.detected, **guesses}.items() if name in names}
    shortened = without_repeats(given.checks | found, RepositoryFiles(files, checkout.skim))
    wanted = {name: shortened.get(name, found[name]) for name in names if name in found}
    added = [name for name, line in wanted.items() if not draft.add({"commands": {name: line}})]
    return [name for name in added if name in guesses and wanted[name]]


def _converted(scope: KitScope, checkout: Checkout, name: str, draft: Draft) -> Conversion:
    text = read_text(scope.top / name, name) or ""
    try:
        if name == from_armada.FILE:
            return from_armada.from_armada(text, draft, yaml_stems(checkout.boards), recipes())
        taken = {*project_sources(checkout), *yaml_stems(checkout.sources)} if scope.root else None
        conversion = from_jackherd.from_jackherd(text, name, draft, taken)
        supplements = sorted(file.name for file in (scope.top / from_jackherd.SUPPLEMENTS).glob("*.md"))
        if scope.root and supplements:
            conversion.notes.append(from_jackherd.supplements_note(supplements))
        return conversion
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
