"""Why a source could not be read."""

from ..adapters.http.client import Retryable
from ..core.text import one_line


class Unread(Exception):
    """`reason` is in our own words. `said` is outside text, which whoever catches this has to mask."""

    def __init__(self, reason: str, said: str = "", wait: float | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.said = said
        self.wait = wait
        """How many seconds the service wants to be left alone."""

    @property
    def in_full(self) -> str:
        return f'{self.reason}: "{one_line(self.said)}"' if self.said.strip() else self.reason


class TransientFault(Unread, Retryable):
    """Worth another try."""
