"""Whose process a command is, by the signs in its environment and in its ancestors'.

A sign belongs to the home of the outermost process that has it. So a lane does not get rid of one by dropping it or by
naming another home, and a herd that runs inside a lane, under a home of its own, has an owner of its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

TOKEN = "LANEHERD_TOKEN"
COORDINATOR = "LANEHERD_COORDINATOR"
LANE_SIGNS = (TOKEN, "LANEHERD_RUN", "LANEHERD_STEP", "LANEHERD_LANE", "LANEHERD_AGENT")
CHAT_SIGNS = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
"""What these agents give the commands that they run."""


@dataclass(frozen=True)
class Process:
    pid: int
    env: Mapping[str, str]
    is_of_this_home: bool
    is_supervisor: bool = False


@dataclass(frozen=True)
class Sign:
    name: str
    value: str
    origin: Process
    """The outermost process that has it."""
    counts: bool
    """It belongs to this home."""


@dataclass(frozen=True)
class Lineage:
    processes: Sequence[Process]
    """The caller, and then its ancestors."""
    marked: bool | None
    """Whether the engine that it descends from is this home's. None without an engine's mark."""

    def signs(self, *names: str) -> Iterator[Sign]:
        """The nearest first."""
        pairs = [(name, each.env[name]) for each in self.processes for name in names if name in each.env]
        for name, value in dict.fromkeys(pairs):
            place = max(index for index, each in enumerate(self.processes) if each.env.get(name) == value)
            yield Sign(name, value, self.processes[place], self._is_of_this_home(place))

    def why_a_lane(self) -> str | None:
        if sign := next((sign for sign in self.signs(*LANE_SIGNS) if sign.counts), None):
            return f"this command runs under process {sign.origin.pid}, which has {sign.name}"
        if self.marked or any(each.is_supervisor and each.is_of_this_home for each in self.processes):
            return "this command descends from the engine"
        return None

    def lane_process(self) -> Process | None:
        """The nearest that has its lane's credential."""
        token = next((sign.value for sign in self.signs(TOKEN) if sign.counts and sign.value), None)
        return next((each for each in self.processes if token and each.env.get(TOKEN) == token), None)

    def _is_of_this_home(self, place: int) -> bool:
        """A supervisor's program may have put another in its own place, with another home in its environment."""
        for parent in self.processes[place + 1 : place + 2]:
            if parent.is_supervisor and (parent.is_of_this_home or self.marked is not None):
                return parent.is_of_this_home or bool(self.marked)
        return self.processes[place].is_of_this_home
