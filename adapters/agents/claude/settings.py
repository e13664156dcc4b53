"""How Claude Code is started for a turn: its arguments, its environment and what it may do without asking.

Claude Code reads the user's own settings by itself. What is given here comes on top, and a deny rule from anywhere
beats every allow rule.
"""

import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ....core.errors import Refusal
from ...children import Launch
from ..protocol import LANE_COMMANDS, Turn

_HEADLESS = ("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json")

_NESTED_SESSION = re.compile(
    r"CLAUDECODE|AI_AGENT|CLAUDE_(PID|EFFORT)"
    r"|CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_(ID|ATTENDED)|(CHILD|MESSAGING|PERSONS|STARTER)_.*)"
)

# Masking "true" or "12" would wreck the JSON that Claude Code speaks.
_SHORTEST_SECRET = 6

_SHELL_TOKEN = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|&>|&&|\|\||<<|.""", re.DOTALL)
_SEPARATORS = {"&&", "||", ";", "|", "&", "\n"}
_NESTING = {"(", "`", "<<", "#"}


class _Rules(BaseModel):
    model_config = ConfigDict(extra="allow")

    allow: list[str] = []
    deny: list[str] = []


class _Settings(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    permissions: _Rules = _Rules()
    env: dict[str, str] = {}


def settings(turn: Turn) -> bytes:
    """The content of the settings file that `launch` names."""
    chosen = _unseen_local_settings(turn.checkout)
    commands = [rule for command in (*LANE_COMMANDS, *turn.commands) for rule in command_rules(command)]
    chosen.permissions.allow += [_edit_rule(turn.worktree), *commands, *turn.profile.permissions.allow]
    chosen.permissions.deny += turn.profile.permissions.deny
    return chosen.model_dump_json(exclude={"env"}).encode()


def launch(turn: Turn, settings_file: Path) -> Launch:
    options = {
        "permission-prompt-tool": "stdio",
        # Always given: the user's defaultMode was chosen for sessions that they watch.
        "permission-mode": turn.profile.permissions.mode or "acceptEdits",
        "settings": settings_file,
        "model": turn.profile.model,
        "effort": turn.profile.effort,
        "resume": turn.session,
    }
    argv = [*(turn.profile.command or ["claude"]), *_HEADLESS]
    argv += [f"--{name}={value}" for name, value in options.items() if value]
    env = {
        # A model that leaves work in the background ends its turn to wait for it, and nothing outlives a turn here.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        **{name: value for name, value in turn.env.items() if not _NESTED_SESSION.fullmatch(name)},
        **_unseen_local_settings(turn.checkout).env,
        "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1",
    }
    secrets = frozenset(name for name in turn.secrets if len(env.get(name, "")) >= _SHORTEST_SECRET)
    return Launch(argv, turn.worktree, env, secrets)


def command_rules(command: str) -> list[str]:
    """Rules for one shell command. Claude Code judges each part of `a && b` by itself.

    Only the last part takes further arguments, so that `rm -rf build && make` allows no other removal.
    """
    command = command.strip()
    tokens = _SHELL_TOKEN.findall(command)
    if _NESTING.intersection(tokens):
        return [_rule("Bash", _literal(command))]
    parts, piped = [""], False
    for token in tokens:
        if token in _SEPARATORS:
            parts.append("")
            piped = token == "|"
        else:
            parts[-1] += token
    patterns = [_literal(part.strip()) for part in (command, *parts) if part.strip()]
    if parts[-1].strip() and not piped:
        patterns.append(_literal(parts[-1].strip().replace("\\", "\\\\")) + " *")
    return [_rule("Bash", pattern) for pattern in dict.fromkeys(patterns)]


def _literal(command: str) -> str:
    return command.replace("*", r"\*")


def _edit_rule(worktree: Path) -> str:
    # A gitignore pattern, in which two slashes begin an absolute path.
    return _rule("Edit", "/" + re.sub(r"[\\*?\[\]]", r"\\\g<0>", str(worktree.resolve())) + "/**")


def _rule(tool: str, pattern: str) -> str:
    escaped = re.sub(r"[\\()]", r"\\\g<0>", pattern)
    return f"{tool}({escaped})"


def _unseen_local_settings(checkout: Path) -> _Settings:
    """Claude Code finds the main worktree's local settings from every other, but not those of a linked checkout."""
    path = checkout / ".claude" / "settings.local.json"
    if (checkout / ".git").is_dir() or not path.exists():
        return _Settings()
    try:
        return _Settings.model_validate_json(path.read_bytes())
    except ValidationError as error:
        # Pydantic's own message quotes the file, which may hold secrets.
        raise Refusal(f"{path} cannot be read: {error.errors()[0]['msg']}", "correct the file") from None
