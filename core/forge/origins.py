"""What the address of `origin` says about its forge."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

_SHORT_SSH = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.+)")
_SSH_DOORS = {"ssh.github.com": "github.com", "www.github.com": "github.com"}


@dataclass(frozen=True)
class Origin:
    host: str
    repo: str
    web: str | None = None
    """None when it is reached over ssh."""

    @property
    def url(self) -> str:
        return self.web or f"https://{self.host}"

    def at(self, host: str) -> "Origin":
        return Origin(_SSH_DOORS.get(host, host), self.repo)


def read_origin(address: str) -> Origin | None:
    """None for a directory on this machine."""
    if short := _SHORT_SSH.fullmatch(address):
        address = f"ssh://{short[1]}/{short[2]}"
    parts = urlsplit(address)
    if not parts.hostname or parts.scheme == "file":
        return None
    names = [name for name in parts.path.split("/") if name]
    origin = Origin(parts.hostname, "/".join(names[-2:]).removesuffix(".git")).at(parts.hostname)
    if parts.scheme not in ("http", "https") or origin.host == "github.com":
        return origin
    place = parts.netloc.rpartition("@")[2].lower()
    return Origin(origin.host, origin.repo, "/".join([f"{parts.scheme}://{place}", *names[:-2]]))


def is_githubs_own(host: str) -> bool:
    """As against an Enterprise Server, which must never be sent the token for these."""
    return host == "github.com" or host.endswith(".ghe.com")


def known_kind(host: str) -> Literal["github", "gitea"] | None:
    return "github" if is_githubs_own(host) else "gitea" if host in ("codeberg.org", "gitea.com") else None
