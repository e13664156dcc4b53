"""macOS: Seatbelt, through sandbox-exec. In a profile the last rule that matches wins."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from .gateway import PROXY_PORT
from .protocol import Policy, Rule

_ALWAYS = """\
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|fd/.*|dtracehelper)$"))
(deny appleevent-send lsopen job-creation user-preference-write)
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/syslog")))"""
_RESOLVER = '(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))'
_KEYCHAIN = '(deny mach-lookup (global-name "com.apple.SecurityServer"))'
_VERDICTS = {
    "read": "(allow file-read-data {0})\n(deny file-write* {0})",
    "write": "(allow file-read-data file-write* {0})",
    "scratch": "(allow file-read-data file-write* {0})",
    "hide": "(deny file-read-data file-write* {0})",
}


@dataclass(frozen=True)
class Seatbelt:
    program: str = "/usr/bin/sandbox-exec"
    name: ClassVar[str] = "Seatbelt"
    can_mount: ClassVar[bool] = False
    advice: ClassVar[str] = "start the engine outside any other sandbox, since Seatbelt does not nest"

    def command(self, policy: Policy) -> list[str]:
        rules = sorted({rule.path: rule for rule in policy.rules}.values(), key=lambda rule: len(rule.path.parts))
        lines = [_ALWAYS, *(_VERDICTS[rule.access].format(_filter(rule)) for rule in rules)]
        # Else a folder on the way to a guarded path could be renamed.
        ways = {parent for rule in rules if rule.access in ("read", "hide") for parent in rule.path.parents}
        lines += [f"(deny file-write-unlink (literal {_text(way)}))" for way in sorted(ways)]
        lines += [f"(allow network-outbound (remote unix-socket (subpath {_text(each)})))" for each in policy.sockets]
        if any(rule.access == "hide" and rule.path.name == "Keychains" for rule in rules):
            lines.append(_KEYCHAIN)
        if network := policy.network:
            ports = [PROXY_PORT, *network.ports, *filter(None, [network.served])]
            lines.append("(deny network-outbound (remote ip))")
            lines += [f'(allow network-outbound (remote ip "localhost:{port}"))' for port in ports]
        else:
            lines.append(_RESOLVER)
        return [self.program, "-p", "\n".join(lines)]


def _filter(rule: Rule) -> str:
    """A star at the end stands for any rest, as in the name of a file's draft."""
    if not rule.path.name.endswith("*"):
        return f"(subpath {_text(rule.path)})"
    return f"(regex {_text('^' + re.escape(str(rule.path).removesuffix('*')))})"


def _text(path: Path | str) -> str:
    return json.dumps(str(path), ensure_ascii=False)
