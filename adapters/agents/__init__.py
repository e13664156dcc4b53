"""Picks the adapter for a profile."""

import os
import shutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import get_args

from ...core.profile import OwnKind, Profile
from ..children import Child
from .protocol import Agent, Kind


def kind_named(name: str) -> Kind:
    return import_module(f".{name if name in get_args(OwnKind) else 'herdr'}", __name__).KIND


def agent_for(profile: Profile, child: Child) -> Agent:
    kind = kind_named(profile.kind)
    return (kind.headless if profile.terminal == "headless" else kind.in_pane)(child)


def missing_program(profile: Profile, env: Mapping[str, str], checkout: Path) -> str | None:
    """The name of a program that a lane would not find. The checkout stands in for its worktree."""
    programs = list(profile.command[:1]) or [profile.kind] * (profile.kind in get_args(OwnKind))
    for program in programs + [profile.terminal] * (profile.terminal != "headless"):
        places = [""] if os.sep in program else os.get_exec_path(env)
        if not any(shutil.which(checkout / place / program) for place in places):
            return program
    return None
