"""A coordinator's hooks and status line in the text of Claude Code's settings."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from ..documents.json_edit import Place, with_member, without_member

STATUS_LINE = "status-line"
PLUGIN_ID = "laneherd@laneherd"


@dataclass(frozen=True)
class Hook:
    name: str
    event: str
    matcher: str | None
    timeout: int
    """In seconds."""


HOOKS = (
    Hook("session-start", "SessionStart", None, 20),
    Hook("stop", "Stop", None, 20),
    Hook("watch-guard", "PreToolUse", "Bash|Monitor", 5),
    Hook("git-guard", "PreToolUse", "Bash|Monitor", 5),
)
_OURS = re.compile(r"(\S*/)?laneherd hook [a-z-]+( 2>/dev/null)?( \|\| true)?")


class UnreadableSettings(Exception):
    """Why. It quotes no value, since settings hold secrets."""


class _Handler(BaseModel):
    command: str = ""

    def runs(self, name: str) -> bool:
        """Also as a part of a command of the user's."""
        return re.search(rf"laneherd['\"]? hook {name}(?![\w-])", self.command) is not None

    @property
    def is_ours(self) -> bool:
        return _OURS.fullmatch(self.command) is not None


class _Group(BaseModel):
    hooks: list[_Handler]


class ClaudeHooks(BaseModel):
    hooks: dict[str, list[_Group]] = {}
    # Null is refused, since it could not be told from a key that is missing.
    status_line: _Handler = Field(default=_Handler(), alias="statusLine")
    disabled: bool = Field(default=False, alias="disableAllHooks")
    plugins: dict[str, Any] = Field(default={}, alias="enabledPlugins")

    @property
    def installed(self) -> list[str]:
        """The names of our hooks."""
        return [
            hook.name
            for hook in HOOKS
            if any(handler.runs(hook.name) for group in self.hooks.get(hook.event, []) for handler in group.hooks)
        ]

    @property
    def has_status_line(self) -> bool:
        return "status_line" in self.model_fields_set


def with_hooks(text: str, status_line: bool) -> str:
    """A status line that is there stays."""
    present = read_hooks(text).installed
    text = text if _body(text) else "{}\n"
    for hook in (hook for hook in HOOKS if hook.name not in present):
        group, settings = _group(hook), read_hooks(text)
        if hook.event in settings.hooks:
            text = with_member(text, ["hooks", hook.event], None, group)
        elif "hooks" in settings.model_fields_set:
            text = with_member(text, ["hooks"], hook.event, [group])
        else:
            text = with_member(text, [], "hooks", {hook.event: [group]})
    if status_line and not read_hooks(text).has_status_line:
        # Requests arrive while the chat is idle, when Claude Code would not ask again by itself.
        text = with_member(text, [], "statusLine", _handler(STATUS_LINE) | {"refreshInterval": 15})
    return text


def plugin_hooks() -> dict[str, list[dict[str, Any]]]:
    """By event. The variable has each give way to the same hook in the settings."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for hook in HOOKS:
        groups.setdefault(hook.event, []).append(_group(hook, "LANEHERD_PLUGIN=1 "))
    return groups


def without_hooks(text: str) -> str:
    """What held nothing but ours goes with it."""
    while place := next(_our_places(read_hooks(text)), None):
        text = without_member(text, place)
    return text


def is_empty(text: str) -> bool:
    return _body(text) in ("", "{}")


def _our_places(settings: ClaudeHooks) -> Iterator[Place]:
    if settings.status_line.is_ours:
        yield ["statusLine"]
    for event, groups in settings.hooks.items():
        for number, group in enumerate(groups):
            for index in (index for index, handler in enumerate(group.hooks) if handler.is_ours):
                depth = 5 if len(group.hooks) > 1 else 3 if len(groups) > 1 else 2 if len(settings.hooks) > 1 else 1
                yield ["hooks", event, number, "hooks", index][:depth]


def _group(hook: Hook, variables: str = "") -> dict[str, Any]:
    handler = _handler(hook.name, variables) | {"timeout": hook.timeout}
    return ({"matcher": hook.matcher} if hook.matcher else {}) | {"hooks": [handler]}


def _handler(name: str, variables: str = "") -> dict[str, Any]:
    # Exit code 2 would block the agent, and it is that of a laneherd too old to know the hook.
    return {"type": "command", "command": f"{variables}laneherd hook {name} 2>/dev/null || true"}


def _body(text: str) -> str:
    return text.removeprefix("\ufeff").strip(" \t\r\n")


def read_hooks(text: str) -> ClaudeHooks:
    try:
        return ClaudeHooks.model_validate(json.loads(text.removeprefix("\ufeff")) if _body(text) else {}, strict=True)
    except json.JSONDecodeError as error:
        hint = "JSON has no comments" if error.doc.startswith(("//", "/*"), error.pos) else error.msg
        raise UnreadableSettings(f"it is not valid JSON at line {error.lineno} ({hint})") from None
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        cause = f'"{place}" is not as Claude Code defines it' if place else "it is not a JSON object"
        raise UnreadableSettings(cause) from None
