"""The ways in which a step ends without a result."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel

from ..reasons import Reason, several

Remedy = Literal["repair", "again", "anew", "person", "ask"]
"""What can help: the `repair` steps; another try without them; another that `retry.max` does not count, after a wait;
only a person, as `on_error` says; or a person whatever `on_error` says, because nobody knows what the step did."""


class Failure(BaseModel):
    kind: str
    message: str
    remedy: Remedy = "repair"
    gist: str = ""
    """What went wrong, where `message` goes on to instruct an agent."""
    instruction: str = ""
    """The end of `message`, which is for an agent alone."""
    state: str = ""
    """Equal for two failures between which the agent has changed nothing. Empty where that is not known."""
    step: str = ""
    outputs: dict[str, Any] | None = None
    """What the step yielded all the same, such as a command's output."""
    conflicts: tuple[str, ...] = ()
    """The files that conflict with the base branch, if nothing else is wrong."""
    origins: tuple[str, ...] = ()
    """The keys of the tries at which it stopped the run. `laneherd retry` goes on from there."""


class Failed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def failed(kind: str, message: str, remedy: Remedy = "repair") -> Failed:
    return Failed(Failure(kind=kind, message=message, remedy=remedy))


class Waiting(Exception):
    """No failure: the step is entered again, from its top, when the run is woken or at `until`."""

    def __init__(
        self, reason: Reason | str, *, parked: bool = False, held: bool = False, until: float | None = None
    ) -> None:
        """`held` is for a wait on a person. Like being parked, it counts towards no timeout."""
        super().__init__(reason)
        self.reason = Reason.given(reason)
        self.parked = parked
        self.held = held or parked
        self.until = until
        self.closing = False
        """It is part of a `finally`, which gets to its end before anything around it is interrupted."""
        self.lost: float = 0
        """Of one that is held: the seconds before it that count towards no timeout either."""


def all_waiting(waits: Sequence[Waiting]) -> Waiting:
    waiting = Waiting(
        several([wait.reason for wait in waits]),
        parked=any(wait.parked for wait in waits),
        held=all(wait.held for wait in waits),
        until=min((wait.until for wait in waits if wait.until is not None), default=None),
    )
    waiting.closing = any(wait.closing for wait in waits)
    return waiting


class Interrupted(Exception):
    """Passes every `retry` and `on_error` on its way out to the step with `key`, or to the end of the run."""

    def __init__(self, kind: Literal["skip", "timeout", "cancelled", "abandoned"], reason: str, key: str = "") -> None:
        super().__init__(reason)
        self.kind = kind
        self.reason = reason
        self.key = key


def abandoned(reason: str) -> Interrupted:
    return Interrupted("abandoned", reason)
