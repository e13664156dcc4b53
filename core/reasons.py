"""Why work, a run, a merge, an agent or a request is as it is: a code with data, and the sentence that shows it.

The journal stores the code and the data, and only they are compared, so a sentence can be reworded freely. Renaming a
code or one of its fields needs a migration. Words that are only passed on, such as an error's, have the code `text`.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from .text import one_line, without_surrogates

# fmt: off
Code = Literal[
    "text", "several",
    "launched", "merged", "ticked", "unchanged", "undone", "unmerged", "dropped", "set_aside", "left_out",
    "paused", "board_stopped", "deserted", "no_agent_slot", "agent_held", "jobs", "job", "provider",
    "forge_down", "below", "in_batch", "in_forge_queue", "back_in_forge_queue", "doubt_changed", "stopped_by",
    "rules_changed", "unscheduled", "request", "host_lost", "finishing", "reported",
]
# fmt: on
MOST_PARTS = 3


class Reason(BaseModel):
    """`Reason()` is none at all, and a record takes a string for one with the code `text`."""

    model_config = ConfigDict(frozen=True)

    code: Code = "text"
    data: dict[str, Any] = {"text": ""}
    parts: tuple["Reason", ...] = ()
    """The reasons that it is made of."""

    @classmethod
    def of(cls, code: Code, /, *parts: "Reason", **data: Any) -> Self:
        return cls(code=code, data=data, parts=parts)

    @classmethod
    def given(cls, reason: "Reason | str") -> "Reason":
        return cls.model_validate(reason)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        # Half a surrogate pair, from somebody's JSON or a file's name, could be stored but never shown.
        return {"data": {"text": without_surrogates(value)}} if isinstance(value, str) else value

    def __str__(self) -> str:
        return _SENTENCES[self.code](*self.parts, **self.data)

    def __bool__(self) -> bool:
        return self.code != "text" or bool(self.data["text"])

    def has(self, code: Code, **data: Any) -> bool:
        """Whether it or one of its parts has this code, with at least this data."""
        return self._is(code, data) or any(part.has(code, **data) for part in self.parts)

    def replacing(self, new: "Reason", **data: Any) -> "Reason":
        """With `new` in place of each part that has the same code and this data."""
        if self._is(new.code, data):
            return new
        return self.model_copy(update={"parts": tuple(part.replacing(new, **data) for part in self.parts)})

    def _is(self, code: Code, data: dict[str, Any]) -> bool:
        return self.code == code and data.items() <= self.data.items()


def several(reasons: Sequence[Reason]) -> Reason:
    distinct = [reason for index, reason in enumerate(reasons) if reason not in reasons[:index]]
    if len(distinct) == 1:
        return distinct[0]
    return Reason.of("several", *distinct[:MOST_PARTS], more=max(0, len(distinct) - MOST_PARTS))


def _several(*parts: Reason, more: int) -> str:
    return "; ".join(map(str, parts)) + (f"; and {more} more" if more else "")


def _paused(lane: str | None = None) -> str:
    return f"paused; laneherd resume {lane} goes on" if lane else "paused; laneherd resume goes on"


def _no_agent_slot(max_parallel: int | None) -> str:
    if max_parallel is None:
        return "queued: agents.kill_switch is on"
    return f"queued: agents.max_parallel is {max_parallel}"


def _agent_held(agent: str, attached: bool) -> str:
    until = "they leave it" if attached else f"it is quiet, or: laneherd agent resume {agent}"
    return f"a person has the agent {agent}, until {until}"


def _jobs(*jobs: Reason) -> str:
    return f"waits for {' and '.join(map(str, jobs))}"


def _job(id: int, name: str, progress: Sequence[int] | None) -> str:
    return f"job {id} ({name})" + (f" at {progress[0]}/{progress[1]}" if progress else "")


def _host_lost(host: str, lane: str | None) -> str:
    way_on = f"laneherd lane move {lane}" if lane else "laneherd worker --schedule"
    return f"its host {host} is lost; {way_on} goes on elsewhere"


def _finishing(merged: Reason, waits: Reason | None = None) -> str:
    return f"{merged}, and {waits or 'tidying up'}"


def _reported(doing: Reason, report: str) -> str:
    return f"{doing}: {one_line(report, 100)}"


_SENTENCES: dict[Code, Callable[..., str]] = {
    "text": "{text}".format,
    "several": _several,
    # Of work.
    "launched": "is launched".format,
    "merged": "merged as {commit:.8}".format,
    "ticked": "ticked on {base}".format,
    "unchanged": "needed no change".format,
    "undone": "is no longer on {base}: {how}".format,
    "unmerged": "its pipeline ended without a merge".format,
    "dropped": "dropped {how}".format,
    "set_aside": "set aside: {}".format,
    "left_out": "not built tonight: {}".format,
    # What a run or a merge waits for.
    "paused": _paused,
    "board_stopped": "the board is stopped; laneherd start continues it".format,
    "deserted": "no stock worker executes it; retry its flow run in Prefect, or cancel it".format,
    "no_agent_slot": _no_agent_slot,
    "agent_held": _agent_held,
    "jobs": _jobs,
    "job": _job,
    # Its `back` is when a profile may work again without anybody's help, or None.
    "provider": "{text}".format,
    "forge_down": "waits for the forge: {cause}".format,
    "below": "merges after {titles}, which it stands on".format,
    "in_batch": "is being tested in a batch with {titles}".format,
    "in_forge_queue": "in the forge's own merge queue".format,
    # Why a request is withdrawn, or an agent is closed.
    "back_in_forge_queue": "it is back in the forge's merge queue".format,
    "doubt_changed": "its place on the board has changed".format,
    "rules_changed": "the rules of ask_when now say something else of it".format,
    "stopped_by": "stopped by {by}".format,
    # What the views are told of work. These are not stored.
    "unscheduled": "waits to be scheduled".format,
    "request": "waits for request {id} ({kind}): {gist}".format,
    "host_lost": _host_lost,
    "finishing": _finishing,
    "reported": _reported,
}
