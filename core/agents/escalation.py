"""Whether a repair has failed, which is what leads to an escalation."""

from ..pipelines.outcomes import Failure
from ..pipelines.pipeline import Pipeline, Step

FAILED_REPAIRS = 2
FROM_PEOPLE = ("rejected", "feedback")
"""The kinds of failure that pass on somebody's wishes."""


def repair_has_failed(step: Step, before: Failure, after: Failure) -> bool:
    """`step` was repaired for `before`, and has got no further since, by the agent's own fault."""
    if after.remedy != "repair" or before.kind in FROM_PEOPLE or after.kind in FROM_PEOPLE:
        return False
    if after.state and after.state == before.state:
        return True
    inside = [each for _, each in Pipeline(steps=(step,)).walk()]
    labels = [each.label for each in inside]
    if after.step not in labels or before.step not in labels:
        return after.step == before.step
    uses = inside[labels.index(after.step)].uses
    # What has passed `lane.verify` and fails there has met a base branch that has moved on.
    if uses == "merge.wait" or (after.kind == "conflict" and uses != "lane.verify"):
        return False
    return labels.index(after.step) <= labels.index(before.step)
