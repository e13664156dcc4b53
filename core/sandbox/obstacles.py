"""Reads from a failed program's output where the sandbox was in its way, and names the key that would allow it."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from ..text import one_line, plain

MAX_OBSTACLES = 3
_SEARCHED = 200_000
_LONGEST_LINE = 2000
_PATH = re.compile(r"""['"‘`](/[^'"’`]+)['"’`]|(?<![\w.:/~-])(?:unix://)?(/[^\s'"’`:,;)]+)""")
_READ_ONLY = re.compile(r"read-only file system|\bEROFS\b", re.IGNORECASE)
_NOT_PERMITTED = re.compile(r"operation not permitted|\bEPERM\b", re.IGNORECASE)
_UNREADABLE = re.compile(r"no such file|permission denied|not (found|exist|accessible)|ENOENT|EACCES", re.IGNORECASE)
_NO_SSH_KEY = re.compile(r"Permission denied \(publickey|Host key verification failed")
_SOCKET = re.compile(r"\.sock(et)?$|/\.s\.PGSQL\.\d+$|/tmux-\d+/")
_UNCONNECTED = re.compile(r"connect|permission denied", re.IGNORECASE)
_REFUSED_HOST = re.compile(r"laneherd's sandbox refuses the host ([\w.:-]*\w)")
_OFFLINE = re.compile(
    r"network is unreachable|could not resolve|name resolution|ENETUNREACH|EAI_AGAIN|(tunnel|proxy).*\b403\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Walls:
    """What one sandbox holds back, beyond writes."""

    hidden: Collection[str]
    withheld: Collection[str]
    """Names of variables."""
    has_open_network: bool
    is_strangers: bool = False
    denies_with_eperm: bool = False
    """As Seatbelt does. On Linux that error has other causes."""
    missing: Collection[str] = ()
    """Paths under `sandbox.write` that do not exist."""
    is_socket: Callable[[str], bool] = lambda _: False


def obstacles(output: str, walls: Walls) -> list[str]:
    """A sentence for each."""
    lines = [line[:_LONGEST_LINE] for line in plain(output[-_SEARCHED:]).splitlines()]
    found = dict.fromkeys(sentence for line in lines for sentence in _in_line(line, walls))
    return list(found)[:MAX_OBSTACLES]


def _in_line(line: str, walls: Walls) -> Iterator[str]:
    # A shell begins with its own path, and a copy names its target last.
    path = next((one_line(quoted or bare.rstrip("."), 200) for quoted, bare in reversed(_PATH.findall(line))), "")
    hidden = next((each for each in walls.hidden if f"{path}/".startswith(f"{each}/")), None)
    is_denied = _NOT_PERMITTED.search(line) and walls.denies_with_eperm
    if _UNCONNECTED.search(line) and (_SOCKET.search(path) or walls.is_socket(path)):
        yield f"The sandbox keeps lanes from the socket {path}; sandbox.write would allow it."
    elif hidden and (is_denied or _UNREADABLE.search(line)):
        yield f"The sandbox hides {hidden}; sandbox.read would allow it."
    elif _NO_SSH_KEY.search(line) and (keys := next((each for each in walls.hidden if each.endswith("/.ssh")), None)):
        yield f"The sandbox hides {keys}; sandbox.read would allow it."
    elif _READ_ONLY.search(line) and (
        listed := next((e for e in walls.missing if f"{path}/".startswith(f"{e}/")), None)
    ):
        yield f"sandbox.write lists {listed}, which does not exist; the owner has to make it first."
    elif _READ_ONLY.search(line) or (is_denied and path):
        yield f"The sandbox keeps lanes from writing {path or 'there'}; sandbox.write would allow it."
    if not walls.has_open_network and ((host := _REFUSED_HOST.search(line)) or _OFFLINE.search(line)):
        if walls.is_strangers:
            yield "A stranger's code has no network beyond its install, and no key allows it."
        elif host:
            yield f"The sandbox keeps lanes from the host {host[1]}; sandbox.network would allow it."
        elif "403" in line:
            yield "The sandbox's proxy has refused a host; sandbox.network would allow it."
        else:
            yield "The sandbox reaches hosts only through HTTPS_PROXY; sandbox.network: open would allow more."
    for name in walls.withheld:
        if name in line and re.search(rf"\b{re.escape(name)}\b", line):
            yield f"The sandbox withholds {name}, which looks like a secret; lanes.env would pass it on."
