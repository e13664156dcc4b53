"""What is passed on of a failed tool's output. A script without site packages loads this too."""

_LINES = 20
_LONGEST = 1000


def last_lines(output: str) -> str:
    """None of them is shortened, since half a secret would not be masked."""
    return "\n".join(line for line in output.splitlines()[-_LINES:] if len(line) <= _LONGEST)
