"""How many tests a command has passed, by its own account."""

import re

from ..text import plain

_SUMMED = [
    r"^test result: \w+\. (\d{1,9}) passed",  # Cargo
    r"^[ \t]*Tests:? .*?\b(\d{1,9}) passed",  # Jest, Vitest
    r"^[#ℹ] pass (\d{1,9})",  # node:test
    r"^[ \t]*(\d{1,9}) passing\b",  # Mocha
    r"^(?:\[\w+\] )?Tests run: (\d{1,9})(?!.*Time elapsed)",  # Maven
    r"^(\d{1,9}) (?:examples?|runs?|tests?),",  # RSpec, Minitest, ExUnit
    r"^Ran (\d{1,9}) tests? ",  # unittest, Bun
    r"^[= ]*(?:\d+ \w+, )*(\d{1,9}) passed\b",  # pytest, Playwright
]
_NONE = re.compile(
    r"^[= ]*(?:no tests ran|(?:\d+ (?:skipped|deselected|xfailed),? ?)+) in \d|^No tests? (?:files )?found", re.M
)


def passed_in(output: str) -> int | None:
    """None where the runner does not say. Go does so only with -v."""
    text = plain(output)
    found = [int(number) for pattern in _SUMMED for number in re.findall(pattern, text, re.MULTILINE)]
    found += [1] * len(re.findall(r"^[ \t]*--- PASS: ", text, re.MULTILINE))
    return sum(found) if found or _NONE.search(text) else None
