"""What several hosts share, and which of them gets a lane."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, Field

from ..documents.fields import Duration, Format, Word, at_least
from ..documents.secret_fields import OneSecret, one_secret

BEAT = 2
"""Seconds between a host's signs of life."""


def _server(url: str) -> str:
    parts = urlsplit(url := url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise ValueError("write it like https://prefect.example.com")
    if "@" in parts.netloc:
        raise ValueError("a password does not belong in a file: name it in prefect_auth")
    return url.rstrip("/").removesuffix("/api")


def is_postgres(url: str) -> bool:
    return url.startswith(("postgresql://", "postgres://"))


def _database(url: str) -> str:
    if "${{" in url:
        return one_secret(url)
    if not is_postgres(url):
        raise ValueError("write it like postgresql://laneherd@db.example.com/laneherd, or as ${{ secrets.NAME }}")
    if (parts := urlsplit(url)).password or "password" in parse_qs(parts.query):
        raise ValueError("a password does not belong in a file: put it in ~/.pgpass, or write ${{ secrets.NAME }}")
    return url


def _host(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", name):
        raise ValueError("a host's name has up to 63 letters, digits, dots, dashes and underscores")
    return name


class Shared(Format):
    prefect_url: Annotated[str, AfterValidator(_server)] = Field(description="The shared Prefect server")
    prefect_auth: OneSecret | None = Field(default=None, description="A secret with its `user:password`")
    journal_url: Annotated[str, AfterValidator(_database)] = Field(description="The shared PostgreSQL database")
    host: Annotated[Word, AfterValidator(_host)] | None = Field(
        default=None, description="This machine's name, fixed once it has joined; else its host name"
    )
    lost_after: Annotated[Duration, at_least("10s")] = Field(
        default=120, description="A host that is silent for this long is lost; at least `10s`"
    )


def least_busy(hosts: Sequence[str], lanes: Mapping[str, int]) -> str | None:
    """The one with the fewest lanes under way. Of equals, the first."""
    return min(hosts, key=lambda host: lanes.get(host, 0), default=None)
