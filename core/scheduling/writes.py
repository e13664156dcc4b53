"""Writes sets: gitignore-style patterns, anchored at the repository's root."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from pathspec import PathSpec

MAX_ALTERNATIVES = 256
MAX_LENGTH = 500
MAX_STARS = 6

_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_CLASS = re.compile(r"\[[!^]?(?:[^\W_](?:-[^\W_])?|[_.])+\]")
# Not .js, .d or .io: directories are called that.
_FILE = re.compile(
    r"\*.*\.\w+$|.\.(?:mdx?|txt|rst|json|ya?ml|toml|lock|cfg|ini|xml|csv|sql|html|s?css|svg|png|py|tsx?|jsx|go|rs"
    r"|java|kt|rb|php|sh|c|h|cpp|cs|swift|vue|prisma|proto)$"
)

_T = TypeVar("_T")
_Atom = tuple[str, str]
"""One character or wildcard of a name: its gitignore spelling, and the character, `?` or `*` it stands for."""
_Name = tuple[_Atom, ...]
_STAR: _Atom = ("*", "*")
_ANY_DEPTH: _Name = (_STAR, _STAR)


class BadPattern(ValueError):
    """A pattern that cannot be used. The message says why."""


@dataclass(frozen=True)
class _Glob:
    names: tuple[_Name, ...]
    file_only: bool


def check_pattern(pattern: str) -> None:
    _globs(pattern)


def outside(paths: Iterable[str], writes: Sequence[str]) -> list[str]:
    """The paths that `writes` does not cover. An empty set covers everything."""
    if not writes:
        return []
    rules = [(not pattern.startswith("!"), _matcher(glob)) for pattern in writes for glob in _globs(pattern)][::-1]
    unmatched = not any(allows for allows, _ in rules)
    return [path for path in paths if not next((allows for allows, matches in rules if matches(path)), unmatched)]


def overlap(a: Sequence[str], b: Sequence[str]) -> str | None:
    """A pattern of `a` that can cover the same file as one of `b`. Exclusions are ignored, to be safe."""
    theirs = [_reach(glob) for pattern in _included(b) for glob in _globs(pattern)]
    for pattern in _included(a):
        for glob in _globs(pattern):
            if any(_meet(_reach(glob), other, _ANY_DEPTH, _names_meet) for other in theirs):
                return pattern
    return None


def _included(writes: Sequence[str]) -> list[str]:
    return [pattern for pattern in writes if not pattern.startswith("!")] or (["**"] if writes else [])


def _reach(glob: _Glob) -> tuple[_Name, ...]:
    return glob.names if glob.file_only else (*glob.names, _ANY_DEPTH)


def _matcher(glob: _Glob) -> Callable[[str], bool]:
    line = "".join("/" + "".join(spelling for spelling, _ in name) for name in glob.names)
    if not glob.file_only:
        return PathSpec.from_lines("gitignore", [line, f"{line}/**"]).match_file
    # No name holds a NUL, so this keeps the pattern from matching a directory on the way.
    spec = PathSpec.from_lines("gitignore", [f"{line}\0"])
    return lambda path: spec.match_file(f"{path}\0")


@lru_cache(maxsize=4096)
def _globs(pattern: str) -> tuple[_Glob, ...]:
    if len(pattern) > MAX_LENGTH:
        raise BadPattern(f"a Writes pattern may have {MAX_LENGTH} characters; shorten it")
    text = re.sub(r"\\(?=[\[\](){}_ ])", "", pattern.strip().removeprefix("!")).replace("\\", "/")
    return tuple(dict.fromkeys(glob for choice in _alternatives(text) for glob in _readings(choice)))


def _alternatives(pattern: str) -> list[str]:
    done: list[str] = []
    pending = [pattern]
    while pending:
        text = pending.pop()
        if braces := _BRACES.search(text):
            pending += [text[: braces.start()] + part.strip() + text[braces.end() :] for part in braces[1].split(",")]
        else:
            done.append(text)
        if len(done) + len(pending) > MAX_ALTERNATIVES:
            raise BadPattern(f'"{pattern}" has more than {MAX_ALTERNATIVES} alternatives; name their directory')
    return done


def _readings(pattern: str) -> list[_Glob]:
    """Brackets are read as they stand, and also as a character class where they may be one."""
    parts = [part for part in pattern.split("/") if part not in ("", ".", "...", "…")]
    if ".." in parts:
        raise BadPattern(f'"{pattern}" has "..": write paths from the root of the repository')
    if len(re.findall(r"\*+", pattern)) > MAX_STARS:
        raise BadPattern(f'"{pattern}" has more than {MAX_STARS} wildcards; name its directory')
    file_only = bool(parts) and pattern.endswith(parts[-1]) and _FILE.search(parts[-1]) is not None
    if not parts or ("/" not in pattern and re.search(r"[*?]", pattern) and pattern != "**"):
        parts.insert(0, "**")
    return [_Glob(tuple(_name(part, classes) for part in parts), file_only) for classes in (False, True)]


def _name(part: str, classes: bool) -> _Name:
    if part == "**":
        return _ANY_DEPTH
    is_route = part.startswith("[") and "*" not in part
    atoms: list[_Atom] = []
    for token in re.findall(rf"{_CLASS.pattern}|\*+|." if classes and not is_route else r"\*+|.", part, re.S):
        if token[0] in "*?":
            atoms.append((token[0], token[0]))
        elif len(token) == 1:
            atoms.append((f"\\{token}" if token in "[]!# " else token, token))
        elif all(low <= high for low, high in re.findall(r"(.)-(.)", token)):
            atoms.append((token, "?"))
        else:
            return _name(part, classes=False)
    return tuple(atoms)


def _names_meet(a: _Name, b: _Name) -> bool:
    return a == b or _meet(a, b, _STAR, lambda x, y: x[1] == y[1] or "?" in (x[1], y[1]))


def _meet(a: Sequence[_T], b: Sequence[_T], star: _T, same: Callable[[_T, _T], bool]) -> bool:
    """Whether some sequence matches both patterns, in which `star` stands for any run of items."""
    seen = {(0, 0)}
    pending = [(0, 0)]
    while pending:
        i, j = pending.pop()
        if i == len(a) and j == len(b):
            return True
        if star in (*a[i : i + 1], *b[j : j + 1]):
            steps = {(min(i + 1, len(a)), j), (i, min(j + 1, len(b)))}
        elif i < len(a) and j < len(b) and same(a[i], b[j]):
            steps = {(i + 1, j + 1)}
        else:
            continue
        pending += steps - seen
        seen |= steps
    return False
