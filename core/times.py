"""Points in time as people write them."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator
from tzlocal import get_localzone_name

from .text import one_line
from .yaml_file import suggestion


def _zone(name: str) -> str:
    known = available_timezones()
    if name not in known:
        hint = suggestion(name, known)
        raise ValueError(
            f'unknown time zone "{one_line(name, 60)}"'
            + (hint if "did you" in hint else "; write it like Europe/Berlin")
        )
    return name


def _cron(expression: str) -> str:
    try:
        if len(expression.split()) != 5:
            raise CronSimError("it has five fields: minute, hour, day, month, weekday")
        next(CronSim(expression, datetime(2000, 1, 1)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f'"{expression}" is no cron expression: {str(error).lower() or "it never comes"}') from None
    return expression


Zone = Annotated[str, AfterValidator(_zone)]
Cron = Annotated[str, AfterValidator(_cron)]


def local_zone() -> str:
    return get_localzone_name() or "UTC"


def moment(text: str, now: float, zone: str | None = None) -> float:
    """`07:00` is the next time that the clock shows it. Without a zone, the clock is this machine's."""
    clock: tzinfo | None = ZoneInfo(zone) if zone else None
    try:
        if found := re.fullmatch(r"(\d{1,2}):(\d\d)(?::(\d\d))?", text.strip()):
            wanted = time(int(found[1]), int(found[2]), int(found[3] or 0))
            today = datetime.combine(datetime.fromtimestamp(now, clock), wanted, clock)
            return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()
        written = datetime.fromisoformat(text.strip())
        return written.replace(tzinfo=written.tzinfo or clock).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(f'"{one_line(text, 60)}" is not a time; write it like 07:00 or 2030-01-31T07:00') from None


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def clock_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().strftime("%a %H:%M:%S %Z")
