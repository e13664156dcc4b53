"""What starts a pipeline by itself."""

from collections.abc import Mapping
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim
from pydantic import Field, model_validator

from ..documents.cron_fields import Cron, Zone, local_zone
from ..documents.fields import Duration, Format, at_least
from ..sources.source_news import is_untrusted
from .expressions import holds

MAX_DEPTH = 5
"""How many runs one outside cause can start, each through an event of the one before."""


class Trigger(Format):
    cron: Cron | None = None
    timezone: Zone | None = Field(default=None, description="For cron; this machine's by default")
    interval: Annotated[Duration, at_least("10s")] | None = None
    event: str | None = Field(default=None, description="A kind of event; * stands for anything")
    filter: str | None = Field(default=None, description="An expression over `event`")
    inputs: dict[str, Any] = Field(default={}, alias="with")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.cron, self.interval, self.event].count(None) != 2:
            raise ValueError('a trigger has exactly one of "cron", "interval" and "event"')
        if self.timezone and not self.cron:
            raise ValueError('"timezone" goes with "cron"')
        if self.filter and not self.event:
            raise ValueError('"filter" goes with "event"')
        return self

    @property
    def kind(self) -> str:
        return "cron" if self.cron else "event" if self.event else "interval"

    def next_time(self, since: float, after: float) -> float | None:
        """When its schedule, which began at `since`, is next due."""
        if self.interval:
            return since + ((after - since) // self.interval + 1) * self.interval
        if self.cron:
            return next(CronSim(self.cron, datetime.fromtimestamp(after, ZoneInfo(self.zone)))).timestamp()
        return None

    @property
    def zone(self) -> str:
        return self.timezone or local_zone()

    def wants(self, event: Mapping[str, Any]) -> bool:
        # What is said about triggers starts nothing, or their limit could not end a chain.
        if not self.event or event["kind"].startswith("trigger.") or not fnmatchcase(event["kind"], self.event):
            return False
        # A digest and a refused message may quote untrusted text.
        if is_untrusted(event) or event["kind"] in ("source.more", "digest.ready", "notify.refused"):
            return False
        return holds(self.filter or True, {"event": event})
