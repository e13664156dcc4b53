"""Every step that a pipeline can use."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from .plugins import installed_steps
from .registry import STEPS, StepKind

_TASKS = "laneherd.tasks"


@cache
def built_in_steps() -> Mapping[str, StepKind]:
    """They are found by looking, as other packages' are, so a new file in tasks/ needs no entry anywhere."""
    for module in iter_modules(import_module(_TASKS).__path__):
        import_module(f"{_TASKS}.{module.name}")
    return STEPS


@cache
def known_steps() -> Mapping[str, StepKind]:
    """No package replaces a built-in step."""
    return {**installed_steps(), **built_in_steps()}
