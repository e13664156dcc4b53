"""The files in ci_logs/ are from pytest 9.2, Jest 30.5, Vitest 4.1, Go 1.26 and Cargo 1.95, with shorter stacks."""

import random
from pathlib import Path

import pytest

from laneherd.core.forge.ci_logs import MAX_DIGEST, MAX_EXCERPT, MAX_TESTS, diagnose, digest_of

LOGS = {file.stem: file.read_text("utf-8") for file in Path(__file__).with_name("ci_logs").iterdir()}
PYTEST = {
    f"tests/test_cart.py::{name}"
    for name in ("test_total", "test_label[a - b]", "test_label[x[0]]", "TestStock::test_count")
}
JEST = {"jest/cart.test.js › cart › adds up", "jest/cart.test.js › cart › labels › shows b"}
VITEST = {"vit/cart.test.mjs > cart > adds up", "vit/cart.test.mjs > cart > labels > shows b"}
GO = {"TestTotal", "TestLabel/two_words"}
CARGO = {"tests::adds_up", "tests::refuses"}
FOUND = {
    "pytest": ("pytest", PYTEST, 0, "E       assert 3 == 4"),
    "pytest-xdist": ("pytest", PYTEST, 0, "E   ConnectionError: refused"),
    "pytest-subtests": ("pytest", {"tests/test_sub.py::test_sizes"}, 0, "assert 2 == 1"),
    "pytest-collection": ("pytest", set(), 1, "No module named 'missing_module'"),
    "pytest-no-summary": ("pytest", {"TestStock.test_count"}, 3, "assert 3 == 4"),
    "jest": ("Jest", JEST, 0, "Received: 3"),
    "jest-broken": ("Jest", JEST, 1, "Cannot find module './missing'"),
    "vitest": ("Vitest", VITEST, 0, "expected 3 to be 4"),
    "vitest-broken": ("Vitest", VITEST, 1, "Cannot find module './missing.mjs'"),
    "vitest-unhandled": ("Vitest", {"vit/late.test.mjs > pays"}, 1, "Error: left behind"),
    "go": ("Go", GO, 0, "got 3, want 4"),
    "go-verbose": ("Go", GO, 0, "bad label"),
    "go-build": ("Go", GO, 1, "undefined: missing"),
    "go-panic": ("Go", {"TestPanic"}, 0, "assignment to entry in nil map"),
    "go-timeout": ("Go", {"TestSlow"}, 0, "test timed out after 1s"),
    "cargo": ("Cargo", CARGO, 0, "left: 3"),
    "cargo-all": ("Cargo", CARGO | {"src/lib.rs - total (line 1)"}, 1, "SIGABRT"),
    "cargo-build": ("Cargo", set(), 1, "expected `u32`, found `&str`"),
}


def as_a_job(output, script="make test"):
    lines = [f"##[group]Run {script}", script, "shell: /usr/bin/bash -e {0}", "##[endgroup]", *output.splitlines()]
    lines.append("##[error]Process completed with exit code 1.")
    return "\ufeff" + "".join(f"2026-01-01T10:00:00.1234567Z {line}\r\n" for line in lines)


@pytest.mark.parametrize("name", LOGS)
def test_the_failing_tests_and_their_error_are_found_also_in_a_jobs_log(name):
    tool, tests, others, error = FOUND[name]
    found = diagnose(LOGS[name])
    assert (found.tools, set(found.tests), found.others) == ((tool,), tests, others)
    assert error in found.excerpt and "\x1b" not in found.excerpt
    assert diagnose(as_a_job(LOGS[name])) == found


@pytest.mark.parametrize(
    ("name", "noise"), [("go-verbose", "fine"), ("jest-broken", "at Object.log"), ("cargo", "rustc")]
)
def test_the_excerpt_leaves_out_what_is_of_no_failure(name, noise):
    assert noise in LOGS[name] and noise not in diagnose(LOGS[name]).excerpt


def test_two_tools_in_one_step_are_both_read():
    found = diagnose(LOGS["jest"] + LOGS["pytest"] + LOGS["go"])
    assert (set(found.tests), found.others) == (JEST | PYTEST | GO, 0)


@pytest.mark.parametrize("name", ["pytest", "jest", "vitest", "go", "cargo"])
def test_a_log_that_is_cut_short_never_passes_for_fewer_failures(name):
    lines = LOGS[name].splitlines()
    for end in range(len(lines)):
        found = diagnose("\n".join(lines[:end]))
        assert not found.tests or found.others or set(found.tests) == FOUND[name][1], end


def test_other_output_gives_its_error_lines_or_else_its_end():
    assert diagnose("linking\nsrc/a.c:3:1: expected ;\nmake: *** Error 1\nbye").excerpt == (
        "src/a.c:3:1: expected ;\nmake: *** Error 1"
    )
    assert diagnose("".join(f"{n}\n" for n in range(100))).excerpt.split() == [str(n) for n in range(70, 100)]


def test_a_steps_script_is_no_output_but_a_group_of_its_own_is():
    assert diagnose(as_a_job("", script="grep error")).excerpt == ""
    assert set(diagnose(as_a_job(f"##[group]Run tests\n{LOGS['go']}##[endgroup]")).tests) == GO


def test_a_digest_has_the_first_failure_that_the_end_of_the_log_has_lost():
    log = LOGS["go"] + "ok  \texample.com/shop/more\t0.1s\n" * 1000 + "lint: 2 problems"
    digest = digest_of(log)
    assert all(part in digest for part in ("- TestTotal", "got 3, want 4", "lint: 2 problems"))
    mark, *_, last = digest_of("x\n" * 9000 + "the end").splitlines()
    assert (mark, last) == ("[earlier output left out]", "the end")


def test_thousands_of_failures_are_cut_short_and_still_counted():
    log = "".join(f"--- FAIL: Test{n}{'x' * 300} (0.00s)\n" + f"    {'y' * 900}\n" * 2 for n in range(300))
    found = diagnose(log := log + "FAIL\texample.com/shop\t1s\n")
    assert (len(found.tests), found.others) == (MAX_TESTS, 100)
    assert len(found.excerpt) <= MAX_EXCERPT and len(digest_of(log)) <= MAX_DIGEST


def test_any_jumble_of_lines_is_read_within_the_bounds():
    lines, dice = [line for name in sorted(LOGS) for line in LOGS[name].splitlines()], random.Random(6)
    for _ in range(200):
        assert len(digest_of("\n".join(dice.sample(lines, dice.randrange(150))))) <= MAX_DIGEST
