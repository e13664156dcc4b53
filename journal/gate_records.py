"""The tables that the gate compares the present with."""

from typing import Any

from .records import Record


class Trespass(Record):
    """A move of a base branch that a lane has made, past the gate."""

    to: str
    first: str | None
    """The oldest commit that it brought. None if it only took some away."""
    request: int
    hold: int


class BaseRecord(Record):
    """A branch that work is merged into, as it was last seen."""

    id: str
    project: str
    ref: str
    tip: str
    """While there is a `trespass`, where it stood before that."""
    logged: int
    """How many entries its reflog had."""
    trespass: Trespass | None = None


class AcceptedRecord(Record):
    """The settings by which a project's boards are judged. They loosen only by a decision of the owner's."""

    id: str
    """The project's."""
    settings: dict[str, Any]
    request: int | None = None
    """The latest that asks the owner to accept `wanted`."""
    wanted: dict[str, Any] | None = None
