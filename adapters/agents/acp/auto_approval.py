"""What the driver grants by itself when the agent asks."""

import re
from pathlib import Path

from ....core.agents.permission_rules import covers_mcp_tool
from ....core.agents.profile import READ_ONLY
from ..allow_rules import domain_of, holds
from ..protocol import LANE_COMMANDS
from ..reports import Orders
from ..shell import Shell
from .wishes import Wish

_INSIDE_THE_SANDBOX = ("Bash", "Edit", "Read", "WebFetch", "Skill")
_HARMLESS = ("TodoWrite", "EnterPlanMode")


class AcpAutoApproval:
    def __init__(self, orders: Orders) -> None:
        self._worktree, self._allowed = orders.worktree, orders.profile.permissions.allow
        self._may_write = orders.profile.permissions.mode not in READ_ONLY
        self._is_free = orders.is_sandboxed and self._may_write
        patterns = [re.sub(r":\*$", " *", each) for each in self._specifiers("Bash")]
        self._shell = Shell((*LANE_COMMANDS, *orders.commands), patterns, orders.worktree)

    def covers(self, wish: Wish) -> bool:
        if wish.tool in _HARMLESS or (wish.tool == "ExitPlanMode" and self._may_write):
            return True
        if (self._is_free and wish.tool in _INSIDE_THE_SANDBOX) or self._covers_whole(wish.tool):
            return True
        return bool(wish.subjects) and all(self._covers(wish, subject) for subject in wish.subjects)

    def _covers_whole(self, tool: str) -> bool:
        return any(rule in (tool, f"{tool}(*)") or covers_mcp_tool(rule, tool) for rule in self._allowed)

    def _covers(self, wish: Wish, subject: str) -> bool:
        specifiers = self._specifiers(wish.tool)
        match wish.tool:
            case "Bash":
                is_here = (wish.directory or self._worktree).resolve().is_relative_to(self._worktree)
                return is_here and self._shell.allows(subject)
            case "Edit" | "Read":
                path = Path(subject).resolve()
                is_ruled = any(holds(each, path, self._worktree) for each in specifiers)
                return is_ruled or self._is_its_own(path, writes=wish.tool == "Edit")
            case "WebFetch":
                return domain_of(subject) in specifiers
            case _:
                return False

    def _is_its_own(self, path: Path, *, writes: bool) -> bool:
        """It does not write git's files, which name programs that git runs."""
        if not path.is_relative_to(self._worktree):
            return False
        parts = [part.lower() for part in path.relative_to(self._worktree).parts]
        return not writes or (self._may_write and bool(parts) and ".git" not in parts)

    def _specifiers(self, tool: str) -> list[str]:
        found = (re.fullmatch(rf"{re.escape(tool)}\((.+)\)", rule, re.DOTALL) for rule in self._allowed)
        return [re.sub(r"\\([()])", r"\1", each[1]) for each in found if each]
