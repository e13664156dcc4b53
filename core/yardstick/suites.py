"""Which files are tests, and which tests a file holds."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .source_text import MAX_LINE, block_at, code_lines, indent

_JS = r"[cm]?[jt]sx?"
_HOLDS_TESTS = re.compile(
    rf"""(?:^|/)(?:
        (?:test_[^/]*|[^/]*_test|tests?)\.(?:py|rb|exs|dart|lua|sh|c|cc|cpp|rs)
      | [^/_.][^/]*_test\.go | [^/]*_spec\.(?:rb|lua) | [^/]*\.bats
      | (?:[^/]*[._-](?:test|spec|test-d|tst|cy|e2e)|test-[^/]*|tests?)\.{_JS}
      | (?:tests?|__tests__)/.*\.(?:{_JS}|rs)
      | [^/]*(?:Tests?|IT|Spec)\.(?:java|kt|scala|groovy|cs|php|swift)
    )$""",
    re.VERBOSE,
)
_SUPPORTS_TESTS = re.compile(
    r"(?:^|/)(?:(?:tests?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|e2e|Tests?|[^/]+\.Tests?)/"
    rf"|spec/.*\.(?:rb|lua|{_JS})$|conftest\.py$|(?:setupTests|(?:jest|vitest)\.setup)\.{_JS}$)|\.snap$"
)
_TITLE = r"""(?P<quote>["'`])(?P<title>(?:\\.|(?!(?P=quote))[^\\])*)(?P=quote)"""
_BY_FUNCTION = re.compile(
    r"\s*(?:(?:async )?def|(?:public )?function|func(?= \w+\(\))) +(test\w*)|func ((?:Test(?!Main\b)|Example|Fuzz)\w*)"
    r"|func \(\w+ \*?\w+\) (Test\w*)|(TEST(?:_[FP])?\([\w, ]+\))"
)
_BY_TITLE = re.compile(
    rf"\s*(?:await |@)?(?:(?:t|Deno)\.)?(?:[xf]?it|x?test|specify|t\.Run)(?:\.(?!describe|step)\w+(?:\(.*?\))?){{0,2}}"
    rf"(?:\(\s*| ){_TITLE}"
)
_OPENS_A_CALL = re.compile(r"\s*(?:it|test)(?:\.\w+)*\($")
_TEST_ATTRIBUTE = re.compile(
    r"\s*(?:#\[(?:\w+::)*(?:test|rstest|test_case)\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test)\w*\b)"
)
_DECLARED = re.compile(r"(?:^|\s)(?:fn|fun|func|void|Task|def) +(\w+|`[^`]+`)")
_DOES_NOTHING = re.compile(
    r"""\s*(?:[\s)\]},;:{]*|end|pass|\.\.\.|return;?|r?(["'])(?s:.*)\1"""
    r"|assert(?:\.ok|!)?[ (]+(?:[Tt]rue|1)[);]*|(?:self\.)?assertTrue\([Tt]rue\);?|expect\((true|1)\)\.\w+\(\2\);?)$"
)
_EMPTY_ON_ONE_LINE = re.compile(r"(?:\{\s*\}[);]*|: *(?:pass|\.\.\.))$")
_INLINE = re.compile(
    r"(?m)^#\[cfg\(test\)\]\s*(?:#\[.*\s*)*(?:pub\S* )?mod \w+ ?(?:;|\{ ?\}|\{(?s:.*?)(?:\n\}|\Z)).*\n?"
)


@dataclass(frozen=True)
class Case:
    """One test."""

    name: str
    span: range
    lines: tuple[str, ...]
    """With its decorators."""
    body: tuple[str, ...]
    is_empty: bool
    """It can no longer fail."""


def holds_tests(path: str) -> bool:
    """Whether a runner would look for tests in it."""
    return _HOLDS_TESTS.search(path) is not None


def belongs_to_tests(path: str) -> bool:
    """Also their helpers, fixtures and snapshots."""
    return holds_tests(path) or _SUPPORTS_TESTS.search(path) is not None


def inline_tests(path: str, text: str | None) -> str:
    """Rust keeps unit tests in the file that they test."""
    return "".join(_INLINE.findall(text)) if text and path.endswith(".rs") and "#[cfg(test)]" in text else ""


def with_inline_tests(text: str, tests: str) -> str:
    return f"{_INLINE.sub('', text).rstrip()}\n\n{tests}"


def cases_in(text: str | None) -> list[Case]:
    return list(cases_of(code_lines(text)))


def cases_of(lines: Sequence[str]) -> Iterator[Case]:
    is_marked = False
    for at, whole in enumerate(lines):
        line = whole[:MAX_LINE]
        is_marked = is_marked or _TEST_ATTRIBUTE.match(line) is not None
        if _OPENS_A_CALL.match(line) and at + 1 < len(lines):
            line += lines[at + 1].strip()[:MAX_LINE]
        if found := _BY_TITLE.match(line):
            name = found["title"]
        elif found := (is_marked and _DECLARED.search(line)) or _BY_FUNCTION.match(line):
            name = next(filter(None, found.groups()))
        else:
            continue
        is_marked, span = False, block_at(lines, at)
        body = lines[at + 1 : span.stop] or [line[found.end() :]]
        is_empty = _does_nothing(body) if span.stop > at + 1 else _EMPTY_ON_ONE_LINE.search(line) is not None
        yield Case(name, span, tuple(lines[span.start : span.stop]), tuple(map(str.strip, body)), is_empty)


def stem_of(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _does_nothing(body: Sequence[str]) -> bool:
    leaves_at_once = len(body) > 1 and re.match(r"\s*return\b", body[0]) and _begins_a_statement(body[1], body[0])
    return bool(leaves_at_once) or all(_DOES_NOTHING.match(line) for line in body)


def _begins_a_statement(line: str, above: str) -> bool:
    return indent(line) == indent(above) and re.match(r"\s*\w", line) is not None
