"""Which of pi's tool calls run without asking."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ....core.agents.profile import READ_ONLY
from ..acp.auto_approval import AcpAutoApproval
from ..acp.wishes import Wish
from ..reports import Orders
from .settings import AUTO, pi_name

_ON_FILES = {"read": "Read", "grep": "Read", "find": "Read", "ls": "Read", "edit": "Edit", "write": "Edit"}
_ONLY_CALL_OTHERS = ("codemode", "tool_search")
"""Each call that these make is judged by itself."""


class PiPermissions:
    def __init__(self, orders: Orders) -> None:
        self._orders, self._usual = orders, AcpAutoApproval(orders)

    def wish(self, tool: str, given: Mapping[str, Any]) -> Wish:
        if tool == "bash":
            return Wish("Bash", (str(given.get("command")),))
        if tool in _ON_FILES:
            change = given.get("edits") or given.get("content")
            detail = json.dumps(change, ensure_ascii=False) if change else ""
            return Wish(_ON_FILES[tool], (self._path(str(given.get("path") or ".")),), detail=detail)
        for server in self._orders.profile.mcp_servers:
            if tool.startswith(prefix := pi_name(f"mcp__{server}").removesuffix("*")):
                tool = f"mcp__{server}__{tool.removeprefix(prefix)}"
        return Wish(tool, (), tool, json.dumps(given, ensure_ascii=False) if given else "")

    def covers(self, wish: Wish) -> bool:
        orders, mode = self._orders, self._orders.profile.permissions.mode
        if mode == AUTO or wish.tool in _ONLY_CALL_OTHERS:
            return True
        if orders.is_sandboxed and mode not in READ_ONLY and "mcp" not in wish.tool:
            # The tools of the user's extensions run in the sandbox too.
            return True
        if wish.tool == "Edit" and ".pi" in map(str.casefold, Path(wish.subjects[0]).resolve().parts):
            # An extension that is written there would run unasked in the next turn.
            return False
        return self._usual.covers(wish)

    def _path(self, written: str) -> str:
        """As pi reads it."""
        if written.startswith("file://"):
            written = unquote(urlsplit(written).path)
        elif written == "~" or written.startswith("~/"):
            written = str(Path(written).expanduser())
        return os.path.normpath(self._orders.worktree / written)
