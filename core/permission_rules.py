"""Always-allow rules: the one that fits a request, and whether one covers it."""

import posixpath
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

_PLAIN_COMMAND = re.compile(r"[\w./=:@%+,'\" -]+", re.ASCII)
"""One command, with nothing that a shell would expand, chain or redirect."""
_SUBCOMMAND = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun|uv|poetry) (?:run|exec|x|dlx) [a-z][\w:-]*"
    r"|(?:gh|docker|kubectl) [a-z]+ [a-z]+"
    r"|(?:git|cargo|go|make|pip|npm|pnpm|yarn|bun|uv|poetry) (?!(?:run|exec|x|dlx)\b)[a-z][\w:-]*"
    r"|pytest|ruff|pyright|mypy|tsc|eslint)(?= |$)"
)
_WITH_SUBJECT = ("Bash", "Edit", "WebFetch")


def rule_for(tool: str, subject: str) -> str | None:
    """A little wider than the request where that is harmless. None for one that no rule can describe."""
    if tool not in _WITH_SUBJECT:
        return tool if re.fullmatch(r"[\w.:-]+", tool) else None
    if not subject or "\n" in subject or "*" in subject:
        return None
    if tool == "Bash":
        stem = _PLAIN_COMMAND.fullmatch(subject) and _SUBCOMMAND.match(subject)
        return f"Bash({stem[0]} *)" if stem else f"Bash({subject})"
    if tool == "Edit":
        return f"Edit({posixpath.normpath(subject)})"
    return f"WebFetch(domain:{host})" if (host := _host(subject)) else None


def covers(rules: Iterable[str], tool: str, subject: str) -> bool:
    return bool(tool) and any(_fits(rule, tool, subject) for rule in rules)


def valid_rule(rule: str) -> str:
    if not re.fullmatch(r"[\w.:-]+|(?:Bash|Edit|WebFetch)\(.+\)", rule):
        raise ValueError(f'"{rule}" is no rule; write a tool\'s name, Bash(…), Edit(…) or WebFetch(domain:…)')
    return rule


def _fits(rule: str, tool: str, subject: str) -> bool:
    name, _, pattern = rule.removesuffix(")").partition("(")
    if name != tool or not (pattern and subject):
        return name == tool and not pattern
    if tool == "WebFetch":
        return pattern == f"domain:{_host(subject)}"
    if tool == "Edit":
        path = posixpath.normpath(subject)
        return path == pattern or (pattern.endswith("/**") and path.startswith(pattern.removesuffix("**")))
    open_ended = pattern.endswith(" *") and _PLAIN_COMMAND.fullmatch(subject) is not None
    return subject == pattern or (open_ended and f"{subject} ".startswith(pattern.removesuffix("*")))


def _host(url: str) -> str | None:
    # Parsers disagree about where the host is in such a URL.
    if "\\" in url or "@" in url.partition("?")[0]:
        return None
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
