"""What has arrived at each port since the engine started. It is kept in memory, so a flood writes nothing."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .signatures import Sender

Outcome = Literal["accepted", "repeated", "unrelated"]
"""Of a genuine delivery. An unrelated one is about nothing that the project reads."""
Fault = Literal["unsigned", "unexpected", "no secret", "wrong signature", "too large", "too slow", "malformed"]


class Count(NamedTuple):
    number: int = 0
    last: float = 0

    def plus(self, now: float, more: int = 1) -> "Count":
        return Count(self.number + more, now)


@dataclass
class Tally:
    genuine: dict[tuple[str, Sender, Outcome], Count] = field(default_factory=dict[tuple[str, Sender, Outcome], Count])
    """By project."""
    refused: dict[tuple[int, Sender | None, Fault], Count] = field(
        default_factory=dict[tuple[int, Sender | None, Fault], Count]
    )
    """By port, since only a signature that holds says which project is meant."""
    ports: dict[int, str | None] = field(default_factory=dict[int, str | None])
    """Those that the engine has tried to open, each with why it could not."""

    def count(self, project: str, sender: Sender, outcome: Outcome, now: float, more: int = 1) -> None:
        self.genuine[project, sender, outcome] = self.genuine.get((project, sender, outcome), Count()).plus(now, more)

    def refuse(self, port: int, sender: Sender | None, fault: Fault, now: float) -> None:
        self.refused[port, sender, fault] = self.refused.get((port, sender, fault), Count()).plus(now)
