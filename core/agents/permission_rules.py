"""Always-allow rules: the one that fits a request, and whether one covers it."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from ..text import plain
from .shell_calls import calls_in

_PLAIN_COMMAND = re.compile(r"[\w./=:@%+,'\" -]+", re.ASCII)
"""One command, with nothing that a shell would expand, chain or redirect."""
_HARMLESS = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun) (?:test|run [a-z][\w:-]*)"
    r"|git (?:status|log|diff|show|blame|ls-files|rev-parse)"
    r"|gh (?:pr|issue|run) (?:view|list|diff|checks)"
    r"|cargo (?:build|check|test|clippy|fmt)|go (?:build|test|vet)"
    r"|(?:(?:uv|poetry) run |pnpm exec |npx )?(?:pytest|ruff|pyright|mypy|tsc|eslint))(?= |$)"
)
"""Commands whose further arguments do not turn them into something else, as `--force` does with `git push`."""
_WITH_A_MESSAGE = re.compile(
    r"git .*\b(?:commit|tag|stash|merge|notes)\b.* (?:-[a-z]*m|--message)|(?:kill|wait) .*\d\d"
)
"""Also a process by its id."""
_PASSING_NAME = re.compile(r"\b(?=[0-9a-f]*\d)(?=[0-9a-f]*[a-f])[0-9a-f]{7,}\b|/tmp\.?\w{6,}|/var/folders/")
"""A hash, or a temporary file."""
_WITH_PATH = ("Edit", "Read")
_WHOLE_TOOL = re.compile(r"mcp__[\w.:-]+|WebSearch")


def rule_for(tool: str, subject: str, worktree: str | None = None) -> str | None:
    """A little wider than the request where that is harmless. None unless a rule for it could match again."""
    if tool not in ("Bash", "WebFetch", *_WITH_PATH):
        return tool if _WHOLE_TOOL.fullmatch(tool) else None
    if not subject or "\n" in subject or "*" in subject or plain(subject) != subject:
        return None
    if tool == "WebFetch":
        return f"WebFetch(domain:{host})" if (host := _host(subject)) else None
    if stem := tool == "Bash" and _PLAIN_COMMAND.fullmatch(subject) and _HARMLESS.match(subject):
        return f"Bash({stem[0]} *)"
    if _PASSING_NAME.search(subject) or (worktree and worktree in subject):
        return None
    if tool in _WITH_PATH:
        return f"{tool}({posixpath.normpath(subject)})"
    return None if any(_is_for_once(call.words) for call in calls_in(subject)) else f"Bash({subject})"


def _is_for_once(words: list[str]) -> bool:
    """An argument with a space in it is a message or a script, which an agent words anew each time."""
    return any(" " in word for word in words[1:]) or _WITH_A_MESSAGE.match(" ".join(words)) is not None


def covers(rules: Iterable[str], tool: str, subject: str) -> bool:
    return bool(tool) and any(_fits(rule, tool, subject) for rule in rules)


def covers_mcp_tool(rule: str, tool: str) -> bool:
    """The rule names the tool, perhaps with a `*`, or its whole server."""
    server = re.match(r"mcp__.+?(?=__|$)", tool)
    return server is not None and rule.startswith("mcp__") and (rule == server[0] or fnmatchcase(tool, rule))


def valid_rule(rule: str) -> str:
    if not re.fullmatch(r"[\w.:-]+|mcp__[\w-]+__\*|(?:Bash|Edit|Read|WebFetch)\(.+\)", rule):
        raise ValueError(f'"{rule}" is no rule; write a tool\'s name, Bash(…), Edit(…), Read(…) or WebFetch(domain:…)')
    return rule


def _fits(rule: str, tool: str, subject: str) -> bool:
    if covers_mcp_tool(rule, tool):
        return True
    name, _, pattern = rule.removesuffix(")").partition("(")
    if name != tool or not (pattern and subject):
        return name == tool and not pattern
    if tool == "WebFetch":
        return pattern == f"domain:{_host(subject)}"
    if tool in _WITH_PATH:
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
