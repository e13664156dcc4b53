"""Which profile and model a turn gets, and whether the model that answered is that one."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from ..config.model import Agents
from ..scheduling.work import Work
from .profile import Profile

_ANY_MODEL = {"default", "best", "auto", "opusplan"}


class Choice(BaseModel):
    name: str
    profile: Profile
    """With the model and the effort that apply."""
    model_from: str | None
    """`step`, `spawn`, `board`, `plan`, `entry`, `label NAME` or `profile`; None leaves it to the agent."""
    replaces: "Choice | None" = None
    """The step's own, if this one stands in for that."""
    why: str = ""
    """Why it stands in."""

    @property
    def first(self) -> "Choice":
        return self.replaces or self


def choose(
    agents: Agents,
    work: Work | None = None,
    profile: str | None = None,
    model: str | None = None,
    effort: str | None = None,
    labels: Sequence[str] = (),
) -> Choice:
    """`profile`, `model` and `effort` are the step's. A Model cell may name a profile instead of a model."""
    known = {label.casefold() for label in (*labels, *(work.labels if work else ()))}
    routes = [route for route in agents.routes if route.label.casefold() in known]
    cell = work.model if work else None
    names_a_profile = cell in agents.names and not (work and work.entry)
    cell_profile, cell = (cell, None) if names_a_profile else (None, cell)
    for_the_work = (work and work.profile) or cell_profile or next((r.profile for r in routes if r.profile), None)
    name = profile or for_the_work or agents.default
    chosen = agents.profile(name)
    candidates = [(model, "step")]
    # One vendor's model means nothing to another.
    if chosen.kind == agents.profile(for_the_work).kind or not profile:
        candidates += [(cell, work.model_from)] if work else []
        effort = effort or (work and work.effort)
        candidates += [(route.model, f"label {route.label}") for route in routes if route.profile in (None, name)]
    model, source = next((pair for pair in [*candidates, (chosen.model, "profile")] if pair[0]), (None, None))
    chosen = chosen.model_copy(update={"model": model, "effort": effort or chosen.effort})
    return Choice(name=name, profile=chosen, model_from=source)


def is_same_model(asked: str, answered: str) -> bool:
    """An alias such as `sonnet` stands for any of its versions. A provider's prefix and a date make no difference."""
    wanted, got = _words(asked), _words(answered)
    if asked.casefold() in _ANY_MODEL:
        return True
    return wanted[0] in got if len(wanted) == 1 and wanted[0].isalpha() else wanted == got


def _words(model: str) -> list[str]:
    bare = re.sub(r"^(?:.*/)?(?:[a-z]+\.)*|\[.*\]$|[-@](?:latest|\d{8}|\d{4}-\d\d-\d\d)|-v\d:\d$", "", model.casefold())
    return re.findall(r"[a-z0-9]+", bare)
