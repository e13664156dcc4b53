"""The owner's variables that a sandboxed program does not inherit."""

import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

INSIDE = "LANEHERD_SANDBOX"
"""Set for every program in the sandbox."""

_SECRET = re.compile(
    r"(^|_)([A-Z]*(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|APIKEY)|CREDENTIALS?|CREDS|JWT|WEBHOOK|DSN)(_|$)"
    r"|_(KEYS?|PAT|PASS|PWD|AUTH|COOKIE|CONNECTION_STRING)$|(^|_)(API|ACCESS|PRIVATE|SIGNING|LICENSE)_?KEY"
    r"|^(BW|OP)_SESSION"
)
_SWITCH = re.compile(r"\d{0,3}|true|false|yes|no|on|off", re.IGNORECASE)
_KNOWN_FORMS = re.compile(r"(?i:authorization:)|(sk-|gh[pousr]_|github_pat_|glpat-|xox[abps]-)[\w-]{16}|-----BEGIN ")
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
_FOR_INSTALLS = re.compile(r".*PROXY|(PIP|UV)_.*INDEX.*|.*_REGISTRY")
_SOCKETS = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "TMUX_PANE")
"""They lead nowhere in the sandbox, and a program that has them tries."""


def looks_secret(name: str, value: str) -> bool:
    name = name.upper()
    if _SECRET.search(name) and not _SWITCH.fullmatch(value):
        return True
    has_password = _URL_WITH_PASSWORD.search(value) and not _FOR_INSTALLS.fullmatch(name)
    return bool(has_password or _KNOWN_FORMS.match(value))


def without_secrets(env: Mapping[str, str], kept: Collection[str] = ()) -> dict[str, str]:
    """`kept` has names, or patterns such as `AWS_*`."""
    left: dict[str, str] = {}
    for name, value in env.items():
        if name.startswith(("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")):
            # Git refuses to run if one of these is missing.
            if _KNOWN_FORMS.match(value) or _URL_WITH_PASSWORD.search(value):
                value = "laneherd.withheld" if "KEY" in name else ""
            left[name] = value
        elif not (looks_secret(name, value) or name in _SOCKETS) or any(fnmatchcase(name, each) for each in kept):
            left[name] = value
    return left
