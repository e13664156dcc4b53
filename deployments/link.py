"""What the engine and its watchdog tell each other, as lines of JSON.

They talk over a pair of sockets that has no name, so no other process can connect, and nothing reaches a file.
A watchdog may start an engine of the next release: add keys, and keep those that exist.
"""

import json
import socket
import sys
from typing import Any, Self, TypedDict


class ChatAddress(TypedDict):
    """A channel as the config has it, with its secrets by name."""

    project: str
    url: str
    secret: str | None


class Kept(TypedDict):
    """What an engine has only in memory, and the next one needs."""

    environments: dict[str, dict[str, str]]
    secrets: list[str]
    """The values to mask."""
    channels: dict[str, list[ChatAddress]]
    shared: dict[str, Any] | None
    """The config's section, as it was at `up`."""


class Alarm(TypedDict):
    """What every channel is told while no engine can do that."""

    kind: str
    text: str


class LinkMessage(TypedDict, total=False):
    """Any message of the engine is also a sign of life."""

    kept: Kept
    serving: bool
    restarted: bool
    """An engine has served since `up`, though perhaps not under this watchdog."""
    obstacle: str
    """Why the engine is about to end, if that is no fault of its own."""
    ends: list[str]
    """To a new engine: how those before it ended, as far as no event says so yet."""
    alarm: Alarm


def nothing_kept() -> Kept:
    return {"environments": {}, "secrets": [], "channels": {}, "shared": None}


class Link:
    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self._unread = b""

    @classmethod
    def inherited(cls) -> Self:
        """The one that `Daemon.start` has passed to this process."""
        end = socket.socket(fileno=int(sys.argv[-1]))
        end.set_inheritable(False)
        return cls(end)

    def send(self, message: LinkMessage) -> None:
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> LinkMessage | None:
        """None once the other side has ended. Half a message is none."""
        while b"\n" not in self._unread:
            try:
                more = self.socket.recv(2**16)
            except ConnectionError:
                more = b""
            if not more:
                return None
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)
