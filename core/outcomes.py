"""The ways in which a step ends without a result."""

from typing import Any, Literal

from pydantic import BaseModel

Remedy = Literal["repair", "again", "person", "ask"]
"""What can help: the `repair` steps; another try without them; only a person, as `on_error` says; or a person
whatever `on_error` says, because nobody knows what the step did."""


class Failure(BaseModel):
    kind: str
    message: str
    remedy: Remedy = "repair"
    step: str = ""
    outputs: dict[str, Any] | None = None
    """What the step yielded all the same, such as a command's output."""


class Failed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def failed(kind: str, message: str, remedy: Remedy = "repair") -> Failed:
    return Failed(Failure(kind=kind, message=message, remedy=remedy))


class Waiting(Exception):
    """No failure: the step is entered again, from its top, when the run is woken or at `until`."""

    def __init__(self, reason: str, *, parked: bool = False, until: float | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.parked = parked
        self.until = until


class Abandoned(Exception):
    """A person gave the run up. No `retry` or `on_error` applies."""
