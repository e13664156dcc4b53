"""How full an agent's context is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fill:
    tokens: int
    """What the latest request of the main conversation held. Subagents do not count."""
    window: int | None = None
    """None when the agent does not say."""
