import pytest

from laneherd.core.checks.result import Check, describe_red, numbers_in


@pytest.mark.parametrize(
    ("output", "numbers"),
    [
        ("...\n\x1b[32m=== 12 passed in 1s ===\x1b[0m\r\n", "12 passed in 1s"),
        ("# tests 3\n# pass 3\n# fail 0\n", "# pass 3; # fail 0"),
        ("Ran 4 tests in 0.1s\n\nOK", "Ran 4 tests in 0.1s"),
        ("Ran 4 tests in 0.1s\n\nFAILED (errors=1)", "Ran 4 tests in 0.1s; FAILED (errors=1)"),
        ("done", ""),
    ],
)
def test_the_closing_count_is_found(output, numbers):
    assert numbers_in(output) == numbers


def test_only_red_checks_are_described_with_their_output_quoted():
    green = Check(name="lint", command="l", exit_code=0, seconds=1.24, numbers="0 errors")
    red = Check(name="test", command="t", exit_code=2, seconds=0, output="a\nb\n")
    assert str(green) == "lint passed in 1.2 s (0 errors)"
    assert describe_red([green, red]) == "The test command `t` failed with exit code 2. Its output, quoted:\n> a\n> b"
