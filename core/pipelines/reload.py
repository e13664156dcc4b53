"""Whether an edited pipeline may replace the one that a run has."""

import re
from collections.abc import Sequence

from .pipeline import Definition, Step
from .step_paths import path_of, steps_by_path


def frozen_change(old: Definition, new: Definition, tries: Sequence[tuple[str, str]]) -> str | None:
    """What the edit does to a step that has run. `tries` has the key and state of each try, oldest first."""
    before, after = steps_by_path(old), steps_by_path(new)
    latest = {re.sub(r":\d+(?=/|$)", "", key): (path_of(key), state) for key, state in tries}
    # A step that has failed for one item can be mended for that and for those to come.
    broken = {path for path, state in latest.values() if state == "failed"}
    for key, state in tries:
        if state == "failed" or (was := before.get(path := path_of(key))) is None:
            continue
        now = after.get(path)
        if state == "succeeded" and path in broken:
            if now is None or _loop(now) != _loop(was):
                return f'the step "{was.label}" has succeeded in part, so an edit has to keep an id and the loop'
        elif now is None or _essence(now) != _essence(was):
            how = "has succeeded" if state == "succeeded" else "has started"
            return f'the step "{was.label}" {how}, and the edited file changes, moves or removes it'
        # The steps around it name it in the journal, and a loop among them has its items and rounds already.
        for outer in (path[: found.start()] for found in re.finditer("/", path)):
            if outer in before and _loop(before[outer]) != _loop(after[outer]):
                return f'the step "{before[outer].label}" has started, and the edited file changes its loop'
    return None


def _essence(step: Step) -> object:
    return step.digest, [_essence(inner) for inner in step.steps or ()]


def _loop(step: Step) -> object:
    return step.for_each, step.repeat is None
