"""Points in time as people write them. Quick to import."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from .text import one_line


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


def duration_text(seconds: float) -> str:
    """In the largest unit that gives a whole number."""
    size, unit = next((each for each in ((3600, "h"), (60, "m")) if seconds and seconds % each[0] == 0), (1, "s"))
    return f"{seconds / size:.15g}{unit}"
