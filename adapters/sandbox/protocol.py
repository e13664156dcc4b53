"""What laneherd asks of an operating system's sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Protocol

Access = Literal["read", "write", "hide", "scratch"]
"""`scratch` is empty at the start, writable, and gone at the end."""


@dataclass(frozen=True)
class Rule:
    """For a path and all below it. The longest path wins, and of equal ones the last."""

    path: Path
    access: Access
    source: Path | None = None
    """What is seen there instead. Only for a sandbox that `can_mount`."""

    @property
    def shows_another(self) -> bool:
        return self.source not in (None, self.path)


@dataclass(frozen=True)
class Network:
    """All that can be reached, where that is not everything."""

    hosts: tuple[str, ...] = ()
    """Through the proxy."""
    ports: tuple[int, ...] = ()
    """On this machine."""
    served: int | None = None
    """The port on which the program can be reached from this machine."""


@dataclass(frozen=True)
class Policy:
    """Without a rule, a file can be read and not written."""

    rules: Sequence[Rule]
    sockets: Sequence[Path] = ()
    """The Unix sockets that can be reached beside the program's own, or their folders."""
    network: Network | None = None


class Sandbox(Protocol):
    name: ClassVar[str]
    can_mount: ClassVar[bool]
    advice: ClassVar[str]
    """What to do if the system refuses it."""

    def command(self, policy: Policy) -> list[str]:
        """What goes before a program and its arguments."""
        ...
