"""Links and submodules whose targets a fresh clone would lack."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

MAX_LINKS_FOLLOWED = 40
_REMOTE_URL = re.compile(r"(?!file:)[^/:]+:")
"""With a scheme, or as scp writes it."""


def link_fault(
    path: str, links: Mapping[str, str], present: Collection[str], submodules: Collection[str], own: Sequence[str]
) -> str | None:
    """`links` has the target of each link, and `present` every file and directory. `own` are directories that
    only this machine has; any other absolute target, such as /dev/null, is taken to be the system's."""
    at, ahead, followed = list[str](), path.split("/"), 0
    while ahead:
        name = ahead.pop(0)
        place = "/".join([*at, name])
        if name == "..":
            if not at:
                return "is a link that leads out of the repository"
            at.pop()
        elif place in submodules:
            return None
        elif target := links.get(place):
            if target.startswith("/"):
                is_own = any(PurePosixPath(target).is_relative_to(directory) for directory in own)
                return "is a link to a path that only this machine has" if is_own else None
            if (followed := followed + 1) > MAX_LINKS_FOLLOWED:
                return "is a link that leads in a circle"
            ahead = [*target.split("/"), *ahead]
        elif name not in ("", "."):
            if place not in present:
                return f"is a link to {place}, which is not committed"
            at.append(name)
    return None


def submodule_fault(url: str | None, origin: str | None) -> str | None:
    if not url:
        return "is a pointer to another repository, and .gitmodules has no URL for it"
    if _REMOTE_URL.match(url) or (origin and url.startswith("../")):
        return None
    return "is a submodule whose URL is a path on this machine"


def whole_url(url: str, origin: str) -> str:
    """A relative URL counts from that of the repository around it."""
    if not url.startswith(("./", "../")):
        return url
    origin, url = origin.rstrip("/") + "/", url.removeprefix("./")
    while url.startswith("../"):
        origin, url = re.sub(r"[^/:]+/$", "", origin), url[3:]
    return origin + url
