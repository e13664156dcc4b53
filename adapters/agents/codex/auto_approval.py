"""Which of Codex's requests to leave its sandbox are granted without asking anyone."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from ....core.agents.permission_rules import covers_mcp_tool
from ..protocol import LANE_COMMANDS

_RULE = re.compile(r"Bash(?:\((?P<command>.+)\))?|Edit(?:\(/(?P<path>/.+)\))?|mcp__[\w.*-]+", re.DOTALL)
_WORD = r"""(?:[\w@%+=:,./?*-]|'[^']*'|"(?:[^"\\$`]|\\.)*")++"""
_PLAIN = re.compile(rf"({_WORD}(?:[ \t]+{_WORD})*?)(?: 2>&1)?[ \t]*(?:&&[ \t]*|\Z)")
"""One command that a shell runs as it reads: nothing is substituted, piped or sent to a file."""


def is_understood(rule: str) -> bool:
    return _RULE.fullmatch(rule) is not None


class CodexAutoApproval:
    def __init__(self, worktree: Path, commands: Sequence[str], rules: Sequence[str]) -> None:
        self._worktree = worktree
        self._rules = rules
        parsed = [match for rule in rules if (match := _RULE.fullmatch(rule))]
        self._patterns = [match["command"] for match in parsed if match["command"]]
        self._paths = GitIgnoreSpec.from_lines(match["path"] for match in parsed if match["path"])
        self._exact = {command.strip() for command in (*commands, *self._patterns)}
        # Only a single command takes further arguments, so that `rm -rf build && make` allows no other removal.
        self._beginnings = [parts[0] for each in (*LANE_COMMANDS, *commands) if len(parts := _parts(each)) == 1]

    def covers_command(self, command: str, directory: Path) -> bool:
        if "Bash" in self._rules:
            return True
        if not directory.resolve().is_relative_to(self._worktree):
            return False
        parts = _parts(command)
        return command.strip() in self._exact or (bool(parts) and all(map(self._covers_part, parts)))

    def covers_edit(self, path: Path) -> bool:
        return "Edit" in self._rules or self._paths.match_file(path.resolve())

    def covers_mcp_tool(self, tool: str) -> bool:
        return any(covers_mcp_tool(rule, tool) for rule in self._rules)

    def _covers_part(self, words: list[str]) -> bool:
        return any(words[: len(beginning)] == beginning for beginning in self._beginnings) or any(
            _fits(pattern, text) for pattern in self._patterns for text in (shlex.join(words), " ".join(words))
        )


def _parts(command: str) -> list[list[str]]:
    """The words of each part of `a && b`. Nothing, unless all are plain."""
    parts: list[list[str]] = []
    rest = command.strip()
    while match := _PLAIN.match(rest):
        parts.append(shlex.split(match[1]))
        rest = rest[match.end() :]
    return [] if rest else parts


def _fits(pattern: str, command: str) -> bool:
    stem = re.sub(r"[ :]\*$", "", pattern)
    expression = ".*".join(map(re.escape, stem.split("*"))) + ("( .*)?" if stem != pattern else "")
    return re.fullmatch(expression, command, re.DOTALL) is not None
