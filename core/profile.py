"""Profiles: how an agent is started."""

from typing import Literal, Self

from pydantic import model_validator

from .fields import Format, Word


class Permissions(Format):
    """Added to what a lane may do out of the box, in the agent's own rule syntax."""

    mode: str | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class Profile(Format):
    kind: Literal["claude", "command"]
    command: tuple[Word, ...] = ()
    """The program and its arguments. For `claude` it replaces the program's name."""
    terminal: Literal["headless"] = "headless"
    model: Word | None = None
    effort: Word | None = None
    permissions: Permissions = Permissions()
    wake: bool = False
    """The agent may ask to be woken."""

    @model_validator(mode="after")
    def _kind_can_keep_it(self) -> Self:
        if self.kind == "command" and not self.command:
            raise ValueError('a command agent needs "command", such as [python3, agent.py]')
        if self.kind == "command" and self.permissions != Permissions():
            raise ValueError('a command agent cannot enforce "permissions"')
        return self
