"""Time zones and cron expressions, as fields of a file."""

from datetime import datetime
from typing import Annotated
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator
from tzlocal import get_localzone_name

from ..text import one_line
from .model_errors import close_match


def _zone(name: str) -> str:
    known = available_timezones()
    if name not in known:
        hint = close_match(name, known) or "; write it like Europe/Berlin"
        raise ValueError(f'unknown time zone "{one_line(name, 60)}"{hint}')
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
