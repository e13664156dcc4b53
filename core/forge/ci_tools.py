"""What each test runner says of its failures. A reader gives None for output that is not its tool's, or is green."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

Lines = Sequence[str]


@dataclass(frozen=True)
class Findings:
    tests: Sequence[str]
    others: int
    """Failures that no name in `tests` accounts for."""
    sections: Sequence[Lines]
    """One for each failure, with what matters most at its beginning."""


_PYTEST_COUNTS = re.compile(r"=* ?((?:\d+ [a-z ]+, )*\d+ [a-z ]+) in [\d.]+ ?s(?:econds)?\b.*")
_PYTEST_PART = re.compile(r"=+ (.+) =+")
_PYTEST_HEADING = re.compile(r"_+ (?!_ )(?:ERROR at \w+ of )?(.+) _+")
# A parameter may have " - " in it, which otherwise sets off the message.
_PYTEST_ENTRY = re.compile(r"(?:FAILED|ERROR|SUBFAILED.*?(?= \S+::)) ([^\[]+?(?:\[.*?\]\S*)?)(?: - .*)?")
_BEFORE_THE_ERROR = 6


def pytest(lines: Lines) -> Findings | None:
    part, report, entries = "", list[str](), list[str]()
    for line in lines:
        if found := _PYTEST_PART.fullmatch(line):
            part = found[1]
        elif _PYTEST_COUNTS.fullmatch(line):
            part = ""
        elif part in ("FAILURES", "ERRORS"):
            report.append(line)
        elif part == "short test summary info":
            entries += _all(_PYTEST_ENTRY, [line])
    counts = ", ".join(_all(_PYTEST_COUNTS, lines))
    failed = sum(map(int, re.findall(r"(\d+) (?:subtests )?(?:failed|errors?)\b", counts)))
    if not (entries or report):
        return None
    # Flags such as -rs leave failures out of the summary.
    headings = [name for name in _all(_PYTEST_HEADING, report) if not name.startswith("ERROR collecting ")]
    tests = [entry for entry in entries if "::" in entry] if entries else headings
    sections = [_near_the_error(section) for section in _sections(report, _PYTEST_HEADING.pattern + "$")]
    return Findings(tests, _missing(failed, tests), sections or [report])


def _near_the_error(section: Lines) -> Lines:
    marks = [at for at, line in enumerate(section) if line.startswith("E ") and not section[at - 1].startswith("E")]
    return [section[0], *section[max(1, marks[-1] - _BEFORE_THE_ERROR) if marks else 1 :]]


_JEST_FILE = re.compile(r" ?(PASS|FAIL) +(.+?)(?: \([\d.]+ m?s.*\))?")
_JEST_COUNT = re.compile(r"Tests: +(\d+) failed.*")
_JEST_UNLOADED = "Test suite failed to run"


def jest(lines: Lines) -> Findings | None:
    file, found = "", dict[tuple[str, str], Lines]()
    for section in _sections(lines, r" ?(PASS|FAIL) |  ● ", r"Test Suites: |Summary of all failing tests"):
        if verdict := _JEST_FILE.fullmatch(section[0]):
            file = verdict[2] if verdict[1] == "FAIL" else ""
        elif file and (title := section[0].removeprefix("  ● ")) != "Console":
            found.setdefault((file, title), [f"FAIL {file}", *section])
    if not found:
        return None
    tests = [f"{file} › {title}" for file, title in found if title != _JEST_UNLOADED]
    unnamed = _missing(_sum(_JEST_COUNT, lines), tests) if tests else _sum(_JEST_COUNT, lines)
    return Findings(tests, unnamed + len(found) - len(tests), list(found.values()))


_VITEST_FAILURE = re.compile(r" FAIL  (.+)")
_VITEST_COUNT = re.compile(r" +Tests  (\d+) failed.*")
_VITEST_UNHANDLED = re.compile(r" +Errors  (\d+) errors?")


def vitest(lines: Lines) -> Findings | None:
    if not any(re.match(r"⎯+ (Failed (Tests|Suites)|Unhandled Errors) ", line) for line in lines):
        return None
    failures = list(dict.fromkeys(_all(_VITEST_FAILURE, lines)))
    tests = [name for name in failures if " > " in name]
    unnamed = _missing(_sum(_VITEST_COUNT, lines), tests) if tests else _sum(_VITEST_COUNT, lines)
    others = unnamed + len(failures) - len(tests) + _sum(_VITEST_UNHANDLED, lines)
    return Findings(tests, others, _sections(lines, r" FAIL  |⎯+ (Unhandled Rejection|Uncaught Exception)", "⎯"))


_GO_RESULT = re.compile(r" *--- (FAIL|PASS|SKIP): (\S+) \([\d.]+s\)")
_GO_TURN = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S*)")
_GO_PACKAGE = re.compile(r"(FAIL|ok|\?) *\t.+")
_GO_HANGING = re.compile(r"\t\t((?:Test|Fuzz|Example)\S*) \([\dhms.]+\)")


def go(lines: Lines) -> Findings | None:
    tests, others, sections = list[str](), 0, list[Lines]()
    failed, said, speaker = list[str](), dict[str, list[str]](), ""
    for line in lines:
        if package := _GO_PACKAGE.fullmatch(line):
            if package[1] == "FAIL":
                loose = said.get("", [])
                failed += _all(_GO_HANGING, loose)
                # A test fails with each of its sub-tests.
                parents = {name[:at] for name in failed for at, letter in enumerate(name) if letter == "/"}
                tests += [name for name in failed if name not in parents]
                others += not failed
                sections += [said[name] for name in failed if len(said.get(name, ())) > (name in parents)]
                crashes = _sections(loose, r"# \S|panic: |fatal error: ")
                sections += crashes if failed else [[line, *each] for each in crashes or [loose[-20:]]]
            failed, said, speaker = [], {}, ""
        elif result := _GO_RESULT.fullmatch(line):
            speaker = result[2]
            if result[1] == "FAIL":
                failed.append(speaker)
                said.setdefault(speaker, []).insert(0, line.strip())
        elif turn := _GO_TURN.fullmatch(line):
            speaker = turn[1]
        elif line != "FAIL":
            speaker = "" if line.startswith(("panic: ", "fatal error: ")) else speaker
            said.setdefault(speaker, []).append(line)
    # Those of a package whose closing line never came.
    tests, others, sections = tests + failed, others + bool(failed), sections + [said[name] for name in failed]
    return Findings(tests, others, sections) if tests or others else None


_CARGO_COUNT = re.compile(r"test result: FAILED\. \d+ passed; (\d+) failed.*")
_CARGO_TARGET = re.compile(r"error: (?:doc)?test failed, to rerun pass (.+)")
_CARGO_FRAME = re.compile(r"stack backtrace:| +\d+: \S| {13}at \S|note: .*RUST_BACKTRACE")


def cargo(lines: Lines) -> Findings | None:
    tests, listed = list[str](), list[str]()
    for line in lines:
        if line == "failures:":
            listed = []
        elif line.startswith("    "):
            listed.append(line.strip())
        elif _CARGO_COUNT.fullmatch(line):
            tests, listed = tests + listed, []
    # A test program that crashes gives no result.
    crashed = max(0, len(_all(_CARGO_TARGET, lines)) - len(_all(_CARGO_COUNT, lines)))
    unbuilt = any(line.startswith("error: could not compile ") for line in lines)
    if not (tests or crashed or unbuilt):
        return None
    sections = _sections(
        [line for line in lines if not _CARGO_FRAME.match(line)],
        r"---- .+ stdout ----$|Caused by:|error(\[E\d+\])?: (?!(doc)?test failed|could not compile|\d+ target)",
        r"failures:$|error: |warning: |running \d+ test|For more information",
    )
    return Findings(tests, max(0, _sum(_CARGO_COUNT, lines) - len(tests)) + crashed + unbuilt, sections)


TOOLS: dict[str, Callable[[Lines], Findings | None]] = {
    "pytest": pytest,
    "Jest": jest,
    "Vitest": vitest,
    "Go": go,
    "Cargo": cargo,
}


def _all(pattern: re.Pattern[str], lines: Iterable[str]) -> list[str]:
    return [found[1] for line in lines if (found := pattern.fullmatch(line))]


def _sum(pattern: re.Pattern[str], lines: Lines) -> int:
    return sum(map(int, _all(pattern, lines)))


def _missing(counted: int, tests: Sequence[str]) -> int:
    """Without the closing count the output was cut short, and may have had more."""
    return max(0, counted - len(tests)) if counted else 1


def _sections(lines: Lines, begins: str, ends: str = "(?!)") -> list[Lines]:
    beginning, end = re.compile(begins), re.compile(ends)
    sections, current = list[Lines](), list[str]()
    for line in lines:
        if beginning.match(line):
            sections.append(current := [])
        elif end.match(line):
            current = []
        current.append(line)
    return sections
