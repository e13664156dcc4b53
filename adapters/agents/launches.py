"""What the kinds share in starting a program, and in telling how it has ended."""

import sys
from collections.abc import Iterable, Mapping

_SHORTEST_SECRET = 6
_REASON_CHARACTERS = 2000


def driver_command(module: str) -> list[str]:
    """Neither the project's PYTHONPATH nor a module in its worktree may steer a driver."""
    return [sys.executable, "-E", "-P", "-m", module]


def maskable(secrets: Iterable[str], env: Mapping[str, str]) -> frozenset[str]:
    """For a child that speaks JSON, which masking "true" or "12" would wreck."""
    return frozenset(name for name in secrets if len(env.get(name, "")) >= _SHORTEST_SECRET)


def exit_reason(who: str, code: int, stderr: str) -> str:
    said = stderr.strip()
    if len(said) > _REASON_CHARACTERS:
        said = "…" + said[-_REASON_CHARACTERS:]
    return f"{who} exited with code {code}" + (f": {said}" if said else "")


def shell_code(code: int) -> int:
    """Python gives -N for a program that signal N has ended, and a shell 128 + N."""
    return code if code >= 0 else 128 - code
