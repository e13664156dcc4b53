"""Every step that a pipeline can use."""

from collections.abc import Mapping
from functools import cache

from . import (
    agent,
    approval,
    calling,
    deploys,
    http,
    merge,
    notify,
    people,
    plan_approval,
    planning,
    pull_request,
    queueing,
    review,
    verify,
    waiting,
    worktree,
)
from .plugins import installed_steps
from .registry import STEPS, StepKind

__all__ = [
    "STEPS",
    "agent",
    "approval",
    "calling",
    "deploys",
    "http",
    "known_steps",
    "merge",
    "notify",
    "people",
    "plan_approval",
    "planning",
    "pull_request",
    "queueing",
    "review",
    "verify",
    "waiting",
    "worktree",
]


@cache
def known_steps() -> Mapping[str, StepKind]:
    """No package replaces a built-in step."""
    return installed_steps() | STEPS
