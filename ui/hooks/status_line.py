"""The line under Claude Code's prompt."""

import os
from typing import Any

from ...core.text import counted, one_line
from .chat import CoordinatorChat
from .engine_query import query_engine

_PATIENCE = 2


def status_line(event: dict[str, Any]) -> str:
    """In a lane or outside laneherd's projects it has only the model, the fill and the cost."""
    model: dict[str, Any] = event.get("model") or {}
    context: dict[str, Any] = event.get("context_window") or {}
    cost: dict[str, Any] = event.get("cost") or {}
    used = context.get("used_percentage")
    parts = [one_line(model.get("display_name") or model.get("id") or "", 40)]
    if used is not None:
        parts.append(f"context {used:.0f}%")
    if dollars := cost.get("total_cost_usd"):
        parts.append(f"${dollars:,.2f}")
    if "LANEHERD_TOKEN" not in os.environ and ((chat := CoordinatorChat.of(event)).coordinates or chat.is_in_a_project):
        parts.append(_waiting(query_engine("/requests", chat.directory, _PATIENCE)))
    return " · ".join(filter(None, parts))


def _waiting(requests: list[object] | None) -> str:
    if requests is None:
        return "laneherd does not answer"
    if not requests:
        return "no requests"
    text = f"{counted(len(requests), 'request')} waiting"
    return text if os.environ.get("NO_COLOR") else f"\x1b[33m{text}\x1b[0m"
