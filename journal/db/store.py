"""What differs between the databases that can hold a journal."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from sqlalchemy import Engine

from .errors import journal_error


class Connection(ABC):
    """A driver's connection, for the time of one transaction."""

    driver_error: type[Exception]

    def __init__(self, driver: Any) -> None:
        self.driver = driver
        self.changed = False
        """It has written something that others may wait for."""

    def run(self, sql: str, values: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """`?` stands for a value."""
        try:
            return self._execute(sql, values)
        except self.driver_error as error:
            raise journal_error(error) from error

    def end(self) -> Any:
        """Undoes what is not committed, and returns the driver's connection if it is fit for another transaction."""
        driver = self.driver
        # Whoever has kept this transaction must not get into the next one.
        del self.driver
        try:
            driver.rollback()
            return driver
        except self.driver_error:
            driver.close()
            return None

    @abstractmethod
    def _execute(self, sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def dump_json(self, value: Any) -> Any: ...

    @abstractmethod
    def load_json(self, stored: Any) -> Any: ...

    @abstractmethod
    def text_inside(self, column: str, path: Sequence[str]) -> str:
        """The SQL for what a column of JSON has at that path."""


class Store(Protocol):
    name: str
    """For messages. It has no password."""
    advice: str
    """What to do when it cannot be opened."""
    engine: Engine
    """SQLAlchemy's, over the same connections. Only the migrations use it."""

    def connect(self) -> Any:
        """A new connection of the driver's."""
        ...

    def begin(self, driver: Any, writing: bool) -> Connection:
        """A reader sees one snapshot. A writer is the only one, among all processes, until it ends."""
        ...

    def commit(self, connection: Connection) -> None: ...

    def is_lost(self, driver: Any) -> bool: ...

    def listen(self, heard: Callable[[], None]) -> None:
        """From now on call `heard`, on any thread, when another process may have committed. Once is enough."""
        ...

    def prepare(self, connection: Connection) -> None:
        """Make room for the tables of a new journal."""
        ...

    def back_up(self, connection: Connection, version: str, build: Callable[[], None]) -> str:
        """Copy the journal, which is locked, and say where to. `build` makes empty tables of its version."""
        ...

    def close(self) -> None: ...
