from pathlib import Path

import pytest
from pydantic import ValidationError

from laneherd.core.forge.ci_logs import diagnose
from laneherd.core.forge.flakes import Ci, match

GO, GO_BUILD, GO_PANIC = (
    (Path(__file__).with_name("ci_logs") / f"{name}.txt").read_text() for name in ("go", "go-build", "go-panic")
)
UNITTEST = "FAIL: test_a (t.T)\nFAIL: test_b (t.T)\nFAILED (failures=2)"


def flakes(*patterns, **more):
    return {"flakes": [{"pattern": pattern, **more} for pattern in patterns]}


@pytest.mark.parametrize(
    ("ci", "log", "declared", "reason"),
    [
        (flakes("^TestTotal$", "TestLabel/", note="clock"), GO, True, "^TestTotal$ (clock) and the declared flake"),
        (flakes("^TestTotal$"), GO, False, "no flake is declared for TestLabel/two_words"),
        (flakes("got 3|bad label"), GO, False, "TestTotal, nor 1 other test"),
        (flakes("Test"), GO_BUILD, False, "more may have failed"),
        (flakes("TestPanic", check="test*"), GO_PANIC, True, "TestPanic"),
        (flakes("TestPanic", check="test [linux]"), GO_PANIC, True, "TestPanic"),
        (flakes("TestPanic", check="lint"), GO_PANIC, False, "no flake"),
        (flakes("ECONNRESET"), "npm error code ECONNRESET\nmake: *** Error 1", True, "ECONNRESET"),
        (flakes("ECONNRESET"), "retrying after ECONNRESET\nerror: no such module", False, "no declared flake"),
        (flakes("test_a"), UNITTEST, False, "it has 2 failures"),
        (flakes("Timeout"), "1 passing\n2 failing\nError: Timeout\nError: wrong sum", False, "it has 2 failures"),
        ({"setup_steps": ["Install *"]}, "curl: (56) reset", True, "set-up step"),
        ({"setup_steps": ["Install"]}, "curl: (56) reset", False, "no declared flake or set-up step"),
        ({"setup_steps": ["Install *"]}, GO, False, "no flake is declared"),
        (
            {"setup_steps": ["*"], **flakes(".")},
            "\x1b[0m \n##[error]Process completed with exit code 1.",
            False,
            "no log",
        ),
    ],
)
def test_a_failure_is_declared_only_if_all_of_it_is(ci, log, declared, reason):
    found = match(Ci.model_validate(ci), "test [linux]", "Install tools", diagnose(log))
    assert (found.declared, reason in found.reason) == (declared, True), found


def go_failures(*tests):
    return diagnose("".join(f"--- FAIL: {test} (0.01s)\n    wet\n" for test in tests) + "FAIL\tgarden\t0.1s\n")


def test_the_drafted_patterns_declare_the_failing_tests_and_no_others():
    found = go_failures("TestRain", "TestSum/a+b[0]")
    drafts = match(Ci.model_validate(flakes("Rain")), "test", "", found).drafts
    ci = Ci.model_validate(flakes(*drafts))
    assert match(ci, "test", "", go_failures("TestSum/a+b[0]")).declared
    for other in ("TestRain", "TestSum/aab0", "TestSum/a+b[0]x"):
        assert not match(ci, "test", "", go_failures(other)).declared


@pytest.mark.parametrize("found", [diagnose(GO_BUILD), go_failures("TestA", "TestB", "TestC", "TestD")])
def test_no_pattern_is_drafted_beside_a_compile_error_or_for_many_tests(found):
    assert found.tests and not match(Ci(), "test", "", found).drafts


def test_a_step_that_is_not_known_is_no_set_up_step():
    assert not match(Ci(setup_steps=("*",)), "test", "", diagnose("error: reset")).declared


@pytest.mark.parametrize(("pattern", "cause"), [("test[", "no regular expression"), ("a|", "empty"), (".*", "empty")])
def test_a_pattern_that_is_broken_or_matches_anything_is_refused(pattern, cause):
    with pytest.raises(ValidationError, match=cause):
        Ci.model_validate(flakes(pattern))
