"""What the kinds' launches share."""

import sys
from collections.abc import Iterable, Mapping

_SHORTEST_SECRET = 6


def driver_command(module: str) -> list[str]:
    """Neither the project's PYTHONPATH nor a module in its worktree may steer a driver."""
    return [sys.executable, "-E", "-P", "-m", module]


def maskable(secrets: Iterable[str], env: Mapping[str, str]) -> frozenset[str]:
    """For a child that speaks JSON, which masking "true" or "12" would wreck."""
    return frozenset(name for name in secrets if len(env.get(name, "")) >= _SHORTEST_SECRET)
