"""How many tests a command has passed, by its own account."""

import re

from ..text import plain

_SUMMED = [
    r"^test result: \w+\. (\d+) passed",  # Cargo
    r"^\s*Tests:? .*?\b(\d+) passed",  # Jest, Vitest
    r"^[#ℹ] pass (\d+)",  # node:test
    r"^\s*(\d+) passing\b",  # Mocha
    r"^(?:\[\w+\] )?Tests run: (\d+)(?!.*Time elapsed)",  # Maven
    r"^(\d+) (?:examples?|runs?|tests?),",  # RSpec, Minitest, ExUnit
    r"^Ran (\d+) tests? ",  # unittest, Bun
    r"^[= ]*(?:\d+ \w+, )*(\d+) passed\b",  # pytest, Playwright
]
_NONE = re.compile(
    r"^[= ]*(?:no tests ran|(?:\d+ (?:skipped|deselected|xfailed),? ?)+) in \d|^No tests? (?:files )?found", re.M
)


def passed_in(output: str) -> int | None:
    """None where the runner does not say. Go does so only with -v."""
    text = plain(output)
    found = [
        int(number) for pattern in _SUMMED for number in re.findall(pattern, text, re.MULTILINE) if len(number) < 10
    ]
    found += [1] * len(re.findall(r"^\s*--- PASS: ", text, re.MULTILINE))
    return sum(found) if found or _NONE.search(text) else None
