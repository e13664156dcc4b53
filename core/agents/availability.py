"""Which profiles can take a turn now, and so who takes it or how long it waits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from ..times import clock_time
from .provider import UsageWindow

Cause = Literal["limit", "outage", "login", "credit"]

LASTING = 3
"""After this many failures in a row, an outage gives the work to a fallback."""
ASK_AFTER = 1800
"""An outage that holds work up for this long has a request."""
UNKNOWN_RESET = 600
_SHORTEST_LIMIT = 60
_WAITS: dict[Cause, tuple[int, ...]] = {
    "outage": (10, 20, 60, 120, 300),
    "login": (30, 60, 120, 300),
    "credit": (60, 120, 300),
}
_FORGOTTEN_AFTER = 900
"""An outage or a limit that nobody has tried for this long past its wait says nothing about the next one."""
_WITHOUT_A_RESET = 3600
_LONGEST_WINDOW = 8 * 86400
_STATES = {
    "limit": "has met a usage limit",
    "outage": "has an outage",
    "login": "is not logged in",
    "credit": "has run out of credit",
    "reserve": "is down to its reserve",
}


class Setback(BaseModel):
    """What has kept a profile from working. It stands until the provider answers again, also past `until`."""

    cause: Cause
    until: float
    """Nothing is tried before."""
    since: float
    latest: float
    """When the latest of its failures was counted."""
    failures: int = 1
    report: str = ""
    """In the agent's words."""

    @property
    def is_passing(self) -> bool:
        """It is waited out, even where a fallback stands ready."""
        return self.cause == "outage" and self.failures < LASTING

    @property
    def needs_a_person(self) -> bool:
        return self.cause in ("login", "credit") or (self.cause == "outage" and self.latest - self.since >= ASK_AFTER)


def after_trouble(
    before: Setback | None, cause: Cause, report: str, reset: float | None, began: float, now: float
) -> Setback:
    """`began` is when the process started that has met it. All that were under way together count as one failure."""
    if before and began <= before.latest and (cause == "outage" or (cause == before.cause and reset is None)):
        return before
    is_forgotten = before is not None and cause not in ("login", "credit") and began > before.until + _FORGOTTEN_AFTER
    same = before if before and before.cause == cause and not is_forgotten else None
    failures = same.failures + 1 if same else 1
    if cause == "limit":
        until = max(reset or now + UNKNOWN_RESET, now + _SHORTEST_LIMIT)
    else:
        until = now + _WAITS[cause][:failures][-1]
    since = same.since if same else now
    return Setback(cause=cause, until=until, since=since, latest=now, failures=failures, report=report)


def expiring(windows: Sequence[UsageWindow], now: float) -> tuple[UsageWindow, ...]:
    """Each with a reset that will come, so that no reading holds work for ever."""
    return tuple(
        UsageWindow(each.used, min(each.reset or now + _WITHOUT_A_RESET, now + _LONGEST_WINDOW)) for each in windows
    )


@dataclass(frozen=True)
class ProfileCandidate:
    name: str
    setback: Setback | None = None
    account: str = ""
    """Equal for profiles that draw on one subscription."""
    reserve: float = 0
    windows: tuple[UsageWindow, ...] = ()


@dataclass(frozen=True)
class Hindrance:
    profile: str
    cause: Cause | Literal["reserve"]
    until: float

    @property
    def state(self) -> str:
        return f"{self.profile} {_STATES[self.cause]}"

    def __str__(self) -> str:
        goes_on = {"limit": "goes on", "reserve": "takes new work again"}.get(self.cause, "is tried again")
        return f"{self.state}, and {goes_on} at {clock_time(self.until)}"


@dataclass(frozen=True)
class Taker:
    profile: str | None
    """None if the turn has to wait."""
    hindrances: tuple[Hindrance, ...]
    """Of those before it, or of all that the turn waits for."""

    @property
    def until(self) -> float:
        return min(each.until for each in self.hindrances)


def who_takes(candidates: Sequence[ProfileCandidate], is_new_work: bool, now: float) -> Taker:
    """The first that nothing hinders. A reserve also binds those after it that draw on the same subscription."""
    hindrances, reserves = list[Hindrance](), dict[str, float]()
    for each in candidates:
        reserve = reserves[each.account] = max(each.reserve, reserves.get(each.account, 0))
        low = [window.reset or 0 for window in each.windows if is_new_work and round(1 - window.used, 6) < reserve]
        setback = each.setback if each.setback and each.setback.until > now else None
        if reserve and (reset := max(low, default=0)) > (setback.until if setback else now):
            hindrances.append(Hindrance(each.name, "reserve", reset))
        elif setback is None:
            return Taker(each.name, tuple(hindrances))
        else:
            hindrances.append(Hindrance(each.name, setback.cause, setback.until))
            if setback.is_passing:
                break
    return Taker(None, tuple(hindrances))
