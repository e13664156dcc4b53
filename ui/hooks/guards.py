"""The hooks before each shell command. Nearly every command passes on a look at its text alone."""

from typing import Any


def guard_watch(event: dict[str, Any]) -> object:
    given = event["tool_input"]
    if "laneherd" not in (line := given.get("command", "")) or "watch" not in line:
        return None
    from ...core.coordinator.guards import unseen_watch

    return _refusal(
        unseen_watch(line, event["tool_name"], given.get("run_in_background") is True, given.get("timeout"))
    )


def guard_git(event: dict[str, Any]) -> object:
    if "git" not in (line := event["tool_input"].get("command", "")).lower():
        return None
    from ...core.coordinator.guards import disguised_git

    reason = disguised_git(line)
    return _refusal(reason) if reason and _concerns_us(event) else None


def _concerns_us(event: dict[str, Any]) -> bool:
    from pathlib import Path

    from ...adapters.git.repository import repository_at

    if (repository := repository_at(Path(event.get("cwd") or ""))) and repository.uses_laneherd:
        return True
    from .chat import CoordinatorChat

    return CoordinatorChat.of(event).coordinates


def _refusal(reason: str | None) -> object:
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return reason and {"hookSpecificOutput": decision}
