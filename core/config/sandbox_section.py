"""The config's `sandbox` section."""

import ipaddress
import re
from contextlib import suppress
from typing import Annotated, Any, Literal, cast

from pydantic import AfterValidator, BeforeValidator, Field

from ..documents.fields import Format, Word, one_or_more
from ..text import one_line

MAX_ENTRIES = 200
_HOST = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*(:[0-9]{1,5})?")
_LIKE_A_SWITCH = ("closed", "none", "off", "no", "false", "true", "on", "yes", "all", "any", "*", "open")


def _path(path: str) -> str:
    if not (path := path.strip()) or "\0" in path:
        raise ValueError("a path is expected")
    if "*" in path or "$" in path:
        raise ValueError(
            f'"{one_line(path, 80)}" is no plain path: name a file or a whole folder, with ~ for your home'
        )
    if not path.strip("/"):
        raise ValueError('"/" is everything; to do without the sandbox, write enabled: false')
    if re.match(r"~[^/]", path):
        raise ValueError(f'"{one_line(path, 80)}" is unclear: write ~/ for your home, or the whole path')
    return path


def _not_the_bare_tilde(paths: Any) -> Any:
    if type(paths) is list and None in cast(list[object], paths):
        raise ValueError('a path is missing; for your home, write "~" in quotes')
    return cast(Any, paths)


def _host(given: object) -> str:
    host = str(given).strip().lower()
    if host in _LIKE_A_SWITCH:
        raise ValueError('write "open", or a list of hosts; with [] only the model is reached')
    with suppress(ValueError):
        return str(ipaddress.IPv6Address(host.strip("[]")))
    if not (isinstance(given, str) and _HOST.fullmatch(host)) or int(host.partition(":")[2] or 0) >= 2**16:
        raise ValueError(
            f'"{one_line(host, 80)}" is no host: write it like example.com, *.example.com or localhost:5432'
        )
    if host in ("localhost", "127.0.0.1"):
        raise ValueError(f"{host} needs the port that lanes may reach, as in {host}:5432")
    return host


def _network(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "open":
        return "open"
    hosts = one_or_more(value)
    hosts = cast(list[object], hosts) if isinstance(hosts, list | tuple) else [hosts]
    if len(hosts) > MAX_ENTRIES:
        raise ValueError(f"there are more than {MAX_ENTRIES} hosts; *.example.com stands for many")
    return [_host(host) for host in hosts]


Paths = Annotated[
    tuple[Annotated[Word, AfterValidator(_path)], ...],
    Field(max_length=MAX_ENTRIES),
    BeforeValidator(one_or_more),
    BeforeValidator(_not_the_bare_tilde),
]


class SandboxSettings(Format):
    enabled: bool = Field(default=True, description="Run lanes in the sandbox")
    write: Paths = Field(default=(), description="Further paths that lanes may write, and sockets that they may reach")
    read: Paths = Field(default=(), description="Hidden paths that lanes may read")
    hide: Paths = Field(default=(), description="Further paths that lanes may not read")
    network: Annotated[Literal["open"] | tuple[str, ...], BeforeValidator(_network)] = Field(
        default="open", description="`open`, or the only hosts that lanes may reach beside the model's"
    )
