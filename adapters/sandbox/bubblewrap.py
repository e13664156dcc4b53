"""Linux: bubblewrap. The program has namespaces of its own, and all that it has started ends with it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import ClassVar

from . import entry
from .protocol import Policy, Rule

_ROOT = Rule(Path("/"), "read")
_APART = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL")
_OWN_INIT = "--as-pid-1"
"""That is entry.py. Bubblewrap would not wait for its own, which then lingers as a zombie."""
_USUAL_SOCKETS = ("/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock")
"""A container may have been given one of these, which its own list of sockets then lacks."""
_LISTENING = 0x10000


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    guards_sockets: bool = entry.landlock_version() >= entry.GUARDS_SOCKETS
    """Whether the kernel can. Else each socket that exists at the start is covered."""
    name: ClassVar[str] = "bubblewrap"
    can_mount: ClassVar[bool] = True
    advice: ClassVar[str] = (
        "let bwrap use user namespaces: on Ubuntu by the AppArmor profile bwrap-userns-restrict, "
        "and in a container by its seccomp settings"
    )

    def command(self, policy: Policy) -> list[str]:
        covered = () if self.guards_sockets else _foreign_sockets(policy.sockets)
        rules = {rule.path: rule for rule in (*policy.rules, *covered)}
        argv = [self.program, *_APART, _OWN_INIT, *(["--unshare-net"] if policy.network else [])]
        argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        made, closing = {_ROOT.path: _ROOT}, dict[Path, list[str]]()
        for rule in sorted(rules.values(), key=lambda rule: len(rule.path.parts)):
            around = next(made[parent] for parent in (rule.path, *rule.path.parents) if parent in made)
            if options := _options(rule, around):
                for pin in _pins(rule, around):
                    argv += ["--bind", str(pin.path), str(pin.path)]
                    made[pin.path] = pin
                argv += options
                made[rule.path] = rule
                if around.access == "hide":
                    # The folders on the way to it would take writes, and lose them.
                    closing |= {around.path: ["--remount-ro", str(around.path)]}
        return [*argv, *chain(*closing.values()), "--chdir", "/", "--"]


def _options(rule: Rule, around: Rule) -> list[str]:
    """None where the rule around it has the same effect, since each mount takes a quarter of a millisecond."""
    path, source = str(rule.path), rule.source or rule.path
    if rule.access == "scratch":
        return ["--tmpfs", path]
    if rule.access == "hide":
        if around.access in ("hide", "scratch") or around.shows_another or not os.access(path, os.F_OK):
            return []
        return ["--perms", "0555", "--tmpfs", path] if rule.path.is_dir() else ["--ro-bind", os.devnull, path]
    is_alike = rule.access == around.access and not (rule.shows_another or around.shows_another)
    if is_alike or not os.access(source, os.F_OK):
        return []
    if rule.access == "read":
        return ["--ro-bind", str(source), path]
    return ["--dev-bind" if path.startswith("/dev/") else "--bind", str(source), path]


def _pins(rule: Rule, around: Rule) -> list[Rule]:
    """A folder on the way to a guarded path could be renamed, and made anew with other files. A mount cannot."""
    if around.access != "write" or around.shows_another:
        return []
    depth = len(around.path.parts)
    return [Rule(parent, "write") for parent in reversed(rule.path.parents) if len(parent.parts) > depth]


def _foreign_sockets(allowed: Sequence[Path]) -> Iterator[Rule]:
    """A read-only mount does not keep anyone from connecting."""
    names = {*_USUAL_SOCKETS}
    for line in Path("/proc/net/unix").read_bytes().splitlines()[1:]:
        fields = line.split(None, 7)
        if fields[-1].startswith(b"/") and int(fields[3], 16) & _LISTENING:
            names.add(os.fsdecode(fields[-1]))
    for path in (Path(name).resolve() for name in names if os.access(name, os.W_OK)):
        if not any(path.is_relative_to(each) for each in (*allowed, Path("/dev"))):
            yield Rule(path, "hide")
