"""What differs between the databases that can hold a journal."""

from collections.abc import Callable
from typing import Protocol

from sqlalchemy import Connection

from .statements import DriverConnection


class Store(Protocol):
    name: str
    """For messages. It has no password."""
    advice: str
    """What to do when it cannot be opened."""

    def connect(self) -> Connection: ...

    def begin(self, connection: Connection, writing: bool) -> DriverConnection:
        """A reader sees one snapshot. A writer is the only one, among all processes, until it ends."""
        ...

    def commit(self, line: DriverConnection) -> None: ...

    def is_lost(self, connection: Connection) -> bool: ...

    def listen(self, heard: Callable[[], None]) -> None:
        """From now on call `heard`, on any thread, when another process may have committed. Once is enough."""
        ...

    def prepare(self, line: DriverConnection) -> None:
        """Make room for the tables of a new journal."""
        ...

    def back_up(self, line: DriverConnection, version: str, build: Callable[[], None]) -> str:
        """Copy the journal that `line` has locked, and say where to. `build` makes empty tables of its version."""
        ...

    def close(self) -> None: ...
