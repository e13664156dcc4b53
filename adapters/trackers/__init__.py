"""Picks a board's tracker."""

from collections.abc import Callable, Mapping
from typing import Any

from ...core.tickets.tracker_board import Kind, TrackerBoard
from .github import GitHubIssues
from .jira import Jira
from .linear import Linear
from .protocol import Tracker

_TRACKERS: dict[Kind, Callable[[TrackerBoard, Mapping[str, Any], Callable[[], float]], Tracker]] = {
    "jira": Jira,
    "linear": Linear,
    "github-issues": GitHubIssues,
}


def tracker_for(board: TrackerBoard, given: Mapping[str, Any], clock: Callable[[], float]) -> Tracker:
    """`given` is the board's `with`, its secrets filled in."""
    return _TRACKERS[board.file.tracker](board, given, clock)
