"""Reading a pipeline, and all that it calls, against the known steps."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...adapters.project.checkout import Checkout
from ...adapters.project.files import is_path, yaml_stems
from ...core.config.loosening import is_as_strict
from ...core.errors import Refusal
from ...core.pipelines.calls import read_definition
from ...core.pipelines.pipeline import Definition
from ...core.pipelines.step_signatures import Vocabulary
from .catalog import known_steps
from .run import RUN


@dataclass(frozen=True)
class Loaded:
    name: str
    source: str
    """Loads the same file again from any directory."""
    definition: Definition


def load_definition(checkout: Checkout, name_or_path: str, directory: Path | None = None) -> Loaded:
    """A path starts at `directory`, else at the root. Raises Invalid, or Refusal when there is no such pipeline."""
    name = source = name_or_path
    if is_path(name_or_path):
        file = ((directory or checkout.root) / name_or_path).absolute()
        name, source = file.stem, str(file.parent.resolve() / file.name)
    try:
        profiles = checkout.config().agents.names
    except Refusal:
        profiles = None
    vocabulary = Vocabulary(known_steps(), RUN, profiles)
    return Loaded(name, source, read_definition(checkout.pipeline(source), checkout.pipeline, vocabulary))


def load_for_work(checkout: Checkout, name: str) -> Loaded:
    """While an edit that may loosen it waits for the owner, the pipeline as it was accepted."""
    loaded, accepted = load_definition(checkout, name), checkout.accepted()
    if accepted is None or is_as_strict(accepted.settings, name, loaded.definition.journalled()):
        return loaded
    if earlier := accepted.settings["pipelines"].get(name):
        return replace(loaded, definition=Definition.model_validate(earlier))
    raise Refusal(f"the owner has yet to accept the new pipeline {name}", "laneherd inbox")


def project_pipelines(checkout: Checkout) -> list[str]:
    return yaml_stems(checkout.pipelines)


def lane_steps(definition: Definition) -> list[str]:
    return Vocabulary(known_steps(), RUN).lane_steps(definition)
