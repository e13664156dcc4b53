"""The config's `notify` entries: which events each gets, and when it is quiet."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim
from pydantic import AfterValidator, Field, model_validator

from ..documents.cron_fields import Cron, Zone, local_zone
from ..documents.fields import Format, Names, Word
from ..documents.secret_fields import OneSecret, WithSecrets
from ..hashes import short_hash
from ..pipelines.expressions import secrets_in
from ..text import one_line, slug, unused
from .event_kinds import KINDS, misspelt

OWNER = "owner"
"""In `events`, what needs the owner."""
ADDRESSED = ("notify.message", "digest.ready")
"""These go to the channels that their data names, whatever their `events` say."""
MAX_CHANNELS = 50
_TROUBLE = (
    *("board.failed", "board.invalid", "lane.failed", "lane.parked", "run.failed", "run.parked", "source.failed"),
    *("profile.logged_out", "profile.no_credit"),
)


def _hours(text: str) -> tuple[time, time]:
    found = re.fullmatch(r"\s*([01]?\d|2[0-4]):([0-5]\d)\s*[-–]\s*([01]?\d|2[0-4]):([0-5]\d)\s*", text)
    times = [time(int(found[n]) % 24, int(found[n + 1])) for n in (1, 3)] if found else []
    if len(set(times)) != 2:
        raise ValueError(f'"{one_line(text, 60)}" are no quiet hours; write them like 22:00-07:00')
    return times[0], times[1]


def _quiet_hours(text: str) -> str:
    _hours(text)
    return text


def _kinds(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        if any(kind.startswith(f"{pattern}.") for kind in KINDS):
            raise ValueError(f'no event has the kind "{pattern}"; did you mean "{pattern}.*"?')
        if pattern != OWNER and (hint := misspelt(pattern)):
            raise ValueError(f'no event has the kind "{one_line(pattern, 60)}"{hint}')
    return patterns


def _name(name: str) -> str:
    if not name or slug(name) != name:
        raise ValueError('the name of a channel has up to 40 lower-case letters, digits and "-"')
    return name


class Channel(Format):
    url: WithSecrets = Field(repr=False, description="An Apprise URL or a webhook's; keep it in a secret")
    name: Annotated[Word, AfterValidator(_name)] | None = Field(
        default=None, description="Its name; else that of its secret"
    )
    secret: OneSecret | None = Field(default=None, description="Makes it a webhook, signed with this secret")
    events: Annotated[Names, AfterValidator(_kinds)] = Field(
        default=(OWNER,), description="Kinds of event to send, with `*` as a wildcard; `owner` is all that needs you"
    )
    boards: Names = Field(default=(), description="Send only these boards' events")
    timezone: Zone | None = Field(default=None, description="For quiet hours and digests; else this machine's")
    quiet_hours: Annotated[Word, AfterValidator(_quiet_hours)] | None = Field(
        default=None, description="Hours whose messages wait for a digest, such as `22:00-07:00`"
    )
    digest: Cron | None = Field(default=None, description="When to send a digest, as a cron expression")

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not re.match(r"[\w+.-]+://|\$\{\{", self.url):
            raise ValueError('"url" is a URL, or ${{ secrets.NAME }}')
        if self.secret and not self.url.startswith(("http://", "https://", "${{")):
            raise ValueError('with "secret" it is a webhook, whose "url" begins with https://')
        return self

    @property
    def secrets(self) -> list[str]:
        return secrets_in([self.url, self.secret])

    @property
    def zone(self) -> str:
        return self.timezone or local_zone()

    def is_quiet(self, now: float) -> bool:
        if self.quiet_hours is None:
            return False
        start, end = _hours(self.quiet_hours)
        clock = datetime.fromtimestamp(now, ZoneInfo(self.zone)).time()
        return start <= clock < end if start < end else not end <= clock < start

    def owes_digest(self, last: float, now: float) -> bool:
        """One for all the times that were missed, and none that is late into the quiet hours."""
        if self.digest is None:
            return False
        slot = next(
            CronSim(self.digest, datetime.fromtimestamp(now + 1, ZoneInfo(self.zone)), reverse=True)
        ).timestamp()
        return slot > last and (self.is_quiet(slot) or not self.is_quiet(now))

    def wants(self, name: str, event: Mapping[str, Any], needs_owner: bool) -> bool:
        kind = event["kind"]
        if kind in ADDRESSED:
            return name in event["data"]["channels"]
        # A refused message would go from channel to channel for ever, and a crash loop was told when it stopped.
        if kind in ("notify.refused", "engine.gave_up") or (
            kind in ("notify.paused", "notify.resumed") and event["data"]["channel"] == name
        ):
            return False
        if not self.follows(event["board"]):
            return False
        # It stands for the entries that a report leaves out.
        kinds = ["source.new", "source.changed", kind] if kind == "source.more" else [kind]
        return (needs_owner and OWNER in self.events) or any(
            fnmatchcase(k, each) for k in kinds for each in self.events
        )

    def follows(self, board: str | None) -> bool:
        return not self.boards or board in self.boards


def needs_owner(kind: str, wakes: bool, request_state: str | None) -> bool:
    if request_state is not None:
        return request_state == "open" and kind != "request.reminder"
    return wakes and kind in _TROUBLE


def named(channels: Sequence[Channel]) -> dict[str, Channel]:
    """One without a name is called after its secret, or by its scheme and a hash: a URL is a credential."""
    found: dict[str, Channel] = {}
    for channel in channels:
        by_url = f"{channel.url.partition(':')[0]}-{short_hash(channel.url, 4)}"
        usual = slug(next(iter(secrets_in(channel.url)), by_url)) or "channel"
        found[channel.name or unused(usual, [*found, *(each.name or "" for each in channels)])] = channel
    return found


def distinct(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    names = [channel.name for channel in channels if channel.name]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two channels have the name "{twice[0]}"')
    return channels
