"""Whether an edit to a test file only adds to it. If in doubt it does not, which costs a run and asks nobody."""

import re
from collections.abc import Sequence

from .source_text import MAX_LINE, Edit, block_at, code_lines, indent
from .suites import cases_of

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_IMPORT = re.compile(
    r"\s*(?:import\b|from \S+ import\b|use [\w:{]|using [\w.]+;|require[_ ]"
    r"|(?:const|let|var) [^=]+= require\([^()]+\)(?:\.\w+)?;?$|(?:const|let|var) \{$)"
)
_MODULE = re.compile(r"""^\s*from (\S+)|["']([^"']+)["']|^\s*use ((?:\w+::)+)|^\s*import ((?:\w+\.)+)""")
_IMPORTED = re.compile(r"([\w$]+)(?:(?: as |: )([\w$]+))?")
_KEYWORDS = frozenset({"import", "from", "as", "use", "using", "require", "const", "let", "var", "type", "static"})
_DECLARATION = re.compile(
    r"\s*(?:(?:export|async|pub|private|static) )*(?:def|class|function\*?|func|fn|const|let|var|type|struct|interface)"
    r" +(\w+)|func \(\w* ?\*?(\w+)\)|([A-Za-z_]\w*)(?:: [^=]+)? = "
)
_GROUP = re.compile(r"""\s*(?:test\.|RSpec\.)?(?:describe|context|suite)(?:\.each\(.*\))?[ (]+(["'`].*["'`])""")
_CALLED_BY_THE_RUNNER = re.compile(
    r"(?i)set_?up|tear_?down|pytest_|collect_ignore|pytestmark|__test__|load_tests|(?:init|TestMain|run|assert\w*)$"
)
_REACHES_OTHER_TESTS = re.compile(
    r"\b(?:os\._exit|os\.Exit|process\.exit|process::exit|pytest\.exit)\(|^func (?:TestMain|init)\(|\bpytest_plugins\b"
    r"|^(?:sys\.modules\b|setattr\(|sys\.exit\(|(?:\w+\.)+(?!exports\b)\w+ = )"
    r"|scope=.(?:session|package).*autouse|autouse.*scope=.(?:session|package)"
)


def reaches_other_tests(edit: Edit) -> bool:
    """Whether it adds something that can end or change the whole run."""
    before, after = (
        sum(bool(_REACHES_OTHER_TESTS.search(line[:MAX_LINE])) for line in code_lines(text))
        for text in (edit.before, edit.after)
    )
    return after > before


def only_adds(edit: Edit) -> bool:
    """It is the old file again once the new tests, the new helpers and the new imports are taken out."""
    before, old_imports = _apart_from_imports(code_lines(edit.before))
    after, new_imports = _apart_from_imports(code_lines(edit.after))
    known = set(_WORD.findall("\n".join(before)))
    # A new import of a name that is in use would put something else in its place.
    return (
        all(name not in known for _, name in old_imports ^ new_imports) and without_new_blocks(before, after) == before
    )


def without_new_blocks(before: Sequence[str], after: Sequence[str]) -> list[str]:
    """`after`, less the tests, groups and helpers whose names `before` lacks."""
    known, titles = set(_WORD.findall("\n".join(before))), {case.name for case in cases_of(before)}
    groups = {found[1] for line in before if (found := _GROUP.match(line[:MAX_LINE]))}
    new = {at for case in cases_of(after) if case.name not in titles for at in case.span}
    for at, line in enumerate(after):
        if at not in new and (_is_a_new_helper(line[:MAX_LINE], known) or _is_a_new_group(line[:MAX_LINE], groups)):
            span = block_at(after, at)
            if not any("autouse" in decorator for decorator in after[span.start : at]):
                new.update(span)
    return [line for at, line in enumerate(after) if at not in new]


def _is_a_new_helper(line: str, known: set[str]) -> bool:
    name = (found := _DECLARATION.match(line)) and next(filter(None, found.groups()))
    # A variable inside a test is a change to that test.
    is_local = indent(line) > 0 and line.lstrip().startswith(("const ", "let ", "var "))
    return bool(name) and name not in known and not is_local and not _CALLED_BY_THE_RUNNER.match(str(name))


def _is_a_new_group(line: str, groups: set[str]) -> bool:
    return bool(found := _GROUP.match(line)) and found[1] not in groups


def _apart_from_imports(lines: Sequence[str]) -> tuple[list[str], set[tuple[str, str]]]:
    """The other lines, and each imported name with its module."""
    rest: list[str] = []
    imported: set[tuple[str, str]] = set()
    at = 0
    while at < len(lines):
        end = block_at(lines, at).stop if _IMPORT.match(lines[at][:MAX_LINE]) else at
        text = "\n".join(lines[at:end])
        if end == at or (
            lines[at].endswith(" {") and lines[at].split()[0] in ("const", "let", "var") and "require(" not in text
        ):
            rest.append(lines[at])
            at += 1
            continue
        for statement in lines[at + 1 : end] if lines[at].strip() == "import (" else [text]:
            module = next(filter(None, found.groups())) if (found := _MODULE.search(statement)) else ""
            names = _IMPORTED.findall(_MODULE.sub(" ", statement))
            imported |= {(f"{module} {name}", alias or name) for name, alias in names if name not in _KEYWORDS}
        at = end
    return rest, imported
