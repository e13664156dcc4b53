"""Picks the adapter for a profile."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from ...core.profile import Profile
from ..children import Child
from .claude import ClaudeAgent
from .command import CommandAgent
from .protocol import Agent

_KINDS: Mapping[str, type[Agent]] = {"claude": ClaudeAgent, "command": CommandAgent}


def agent_for(profile: Profile, child: Child) -> Agent:
    return _KINDS[profile.kind](child)


def missing_program(profile: Profile, env: Mapping[str, str], checkout: Path) -> str | None:
    """The name of the profile's program, if a lane would not find it. The checkout stands in for its worktree."""
    program = profile.command[0] if profile.command else profile.kind
    places = [""] if os.sep in program else os.get_exec_path(env)
    return None if any(shutil.which(checkout / place / program) for place in places) else program
