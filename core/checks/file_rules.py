"""The rules about files of any kind: build output, generated files, and private terms."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence

from ..config.check_section import Generated, PublishedFiles
from ..documents.patterns import matching
from ..errors import Problem
from .rules import RuleResult, Versions, lines_of

CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_OUTPUT = CACHES | {"dist", "node_modules", ".venv", ".tox", "htmlcov", ".next", ".nuxt", ".svelte-kit", ".turbo"}
_OUTPUT_ENDINGS = (".pyc", ".egg-info", ".tsbuildinfo")
# Deeper down, as in src/build/, these are often source.
_OUTPUT_AT_A_TOP = frozenset({"build", "target", "coverage"})
_CONFIGS = (".laneherd/config.yaml", ".laneherd/config.yml")


def usual_output(path: str, has_manifest: Callable[[str], bool]) -> str | None:
    """The directory, or the file itself, whose name says that a build has made it."""
    names = path.split("/")
    for depth, name in enumerate(names, 1):
        above, is_directory = "/".join(names[: depth - 1]), depth < len(names)
        at_a_top = is_directory and name in _OUTPUT_AT_A_TOP and (not above or has_manifest(above))
        if name.endswith(_OUTPUT_ENDINGS) or (is_directory and name in _OUTPUT) or at_a_top:
            return "/".join(names[:depth])
    return None


def is_reproducible(path: str) -> bool:
    """Whether a name in it is one under which only tools write."""
    return any((name in _OUTPUT and name != "dist") or name.endswith(_OUTPUT_ENDINGS) for name in path.split("/"))


def is_asked_for(output: str, writes: Sequence[str]) -> bool:
    """Whether a Writes set spells out that directory's name."""
    return any(output.rpartition("/")[2] in pattern.split("/") for pattern in writes if not pattern.startswith("!"))


def build_output(found: Mapping[str, str], refusable: Collection[str]) -> RuleResult:
    """`found` has, for each file that is build output, the directory or file to name."""
    refused = {output for path, output in found.items() if path in refusable}
    fault = (
        "counts as build output. If a build makes it, untrack it with git rm -r --cached and ignore it. "
        "If it is source, keep it tracked: move it, or have check.build_output changed"
    )
    doubt = "looks like build output: ignore it if a build makes it, and keep it in git if it is source"
    return RuleResult(
        "build output",
        [Problem(output, 0, fault) for output in sorted(refused)],
        [Problem(output, 0, doubt) for output in sorted({*found.values()} - refused)],
    )


def generated_files(owners: Sequence[Generated], changed: Sequence[str]) -> RuleResult:
    warnings = [
        Problem(path, 0, f"is written by {owner.by}; an edit by hand will be lost")
        for owner in owners
        for path in matching(changed, owner.paths)
    ]
    return RuleResult("generated files", warnings=warnings)


def published_among(paths: Sequence[str], published: PublishedFiles) -> list[str]:
    """The config is none of them, since it lists the terms."""
    excluded = {*matching(paths, published.exclude), *_CONFIGS}
    return [path for path in matching(paths, published.paths) if path not in excluded]


def private_terms(terms: Sequence[str], files: Mapping[str, Versions | None]) -> RuleResult:
    """Only in what the change adds. None is a file that is too large to read. No message repeats a term."""
    search = _any_of(terms)
    faults: set[Problem] = set()
    for path, file in files.items():
        shown = search.sub("***", _folded(path)) if search.search(_folded(path)) else path
        if file is None:
            faults.add(Problem(shown, 0, "is too large to be searched; list it in check.published.exclude"))
            continue
        if shown != path and file.before is None:
            faults.add(Problem(shown, 0, "has a private term in its name"))
        for text, message in zip(
            file.after, ("has a private term", "has a private term as it is staged"), strict=False
        ):
            if lines := _new_hits(search, file.before or "", text):
                faults |= {Problem(shown, line, message) for line in lines}
                break
    return RuleResult("private terms", sorted(faults))


def without_terms(terms: Sequence[str], text: str) -> str:
    if not terms:
        return text
    search = _any_of(terms)

    def hidden(line: str) -> str:
        # Folding can change a line's length, and then only the folded line shows where the term is.
        kept = re.sub(search.pattern, "***", line, flags=re.IGNORECASE)
        return search.sub("***", _folded(kept)) if search.search(_folded(kept)) else kept

    return "\n".join(map(hidden, text.split("\n")))


def _any_of(terms: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(_folded(term)) for term in sorted(terms, key=len, reverse=True)))


def _new_hits(search: re.Pattern[str], before: str, after: str) -> list[int]:
    if not search.search(after := _folded(after)):
        return []
    known = set(lines_of(_folded(before)))
    return [number for number, line in enumerate(lines_of(after), 1) if line not in known and search.search(line)]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
