"""Finding and reading a project's sources, and the built-in recipes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from ..adapters.project.checkout import Checkout
from ..adapters.project.files import RECIPES, is_path, read_document, yaml_files, yaml_stems
from ..core.documents.model_errors import suggestion
from ..core.documents.yaml_file import Document
from ..core.errors import Invalid, Problem, Refusal
from ..core.sources.source_file import Filled, read_source
from ..core.sources.source_format import Recipe
from ..core.text import one_line, slug, unused

BUILT_IN = RECIPES / "sources"


@dataclass(frozen=True)
class SourceFile:
    file: str
    read: Filled | Refusal


def recipes() -> Mapping[str, Callable[[], Recipe]]:
    return {name: partial(_recipe, name) for name in yaml_stems(BUILT_IN)}


@cache
def _recipe(name: str) -> Recipe:
    return (read_document(BUILT_IN / f"{name}.yaml", name) or Document(name)).read(Recipe)


def load_source(checkout: Checkout, file: Path) -> Filled:
    document = read_document(file, name := checkout.name_of(file))
    if document is None:
        raise Refusal(f"there is no file {name}", "give a source's name, or the path of a YAML file")
    return read_source(document, file.stem, recipes())


def project_sources(checkout: Checkout, known: Mapping[str, str] = {}) -> dict[str, SourceFile]:
    """By name. A file with an error keeps the name that it is `known` by."""
    read: dict[Path, Filled | Refusal] = {}
    for file in yaml_files(checkout.sources):
        try:
            read[file] = load_source(checkout, file)
        except Refusal as refusal:
            read[file] = refusal

    def name_in(file: Path) -> str:
        own = read[file]
        return own.name if isinstance(own, Filled) else known.get(checkout.name_of(file), slug(file.stem) or "source")

    found: dict[str, SourceFile] = {}
    # A copy whose name has not been changed yet does not displace its original.
    for file in sorted(
        read, key=lambda each: (known.get(checkout.name_of(each)) != name_in(each), each.stem != name_in(each))
    ):
        name, own = name_in(file), read[file]
        if name in found:
            taken = Invalid([Problem(checkout.name_of(file), 1, f'{found[name].file} has the name "{name}" too')])
            name, own = unused(slug(file.stem) or "source", [*found, *map(name_in, read)]), taken
        found[name] = SourceFile(checkout.name_of(file), own)
    return found


def source_named(checkout: Checkout, directory: Path, wanted: str) -> Filled:
    """`wanted` is a name, or a path from `directory`."""
    if is_path(wanted):
        return load_source(checkout, (directory / wanted).resolve())
    sources = project_sources(checkout)
    found = sources.get(wanted) or next((each for each in sources.values() if Path(each.file).stem == wanted), None)
    if found is None:
        hint = suggestion(wanted, sources)
        raise Refusal(f'there is no source "{one_line(wanted, 60)}"{hint}', "laneherd source list, or source add")
    if isinstance(found.read, Refusal):
        raise found.read
    return found.read
