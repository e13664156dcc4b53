"""What each answer to a failure does."""

from collections.abc import Sequence

from .failure_causes import known_as
from .pipeline import PROMPT, Pipeline, Step

_BY_TOPIC = {
    "checkout": {"retry": "tries the merge again at once"},
    "obstacle": {
        "retry": "tries again at once",
        "repair": "gives the failure to the agents whose work waits",
        "skip": "starts the board's work all the same",
    },
}
"""Of a failure that is not a step's: the answers that are its own, or that do something else there."""
_SKIPPED = {
    "agent.prompt": "goes on with what the agent has done so far",
    "lane.review": "goes on without the review",
    "lane.approve": "goes on without asking now; the merge still needs its approval",
    "plan.approve": "starts the work without an approved plan",
    "pr.wait": "goes on to the merge, which still needs its checks",
    "worktree.close": "leaves the worktree in place",
    "base.prove": "starts the board's work all the same",
    "plan.deliver": "ends without the plan",
    "board.deliver": "ends without the board",
}
"""For the steps of the built-in pipelines, which the owner need not know."""


def effects(
    options: Sequence[str], topic: str, step: Step | None, pipeline: Pipeline | None, *, has_work: bool
) -> dict[str, str]:
    """For each option, in their order. `step` is the one of `pipeline` that has failed, if one has."""
    name = step and known_as(step.label, pipeline)
    known = {
        "retry": "tries again" + ("; your words after it are a hint for the agent" if has_an_agent(step) else ""),
        "skip": _SKIPPED.get(name, f'goes on without the step "{name}"') if name else "goes on all the same",
        "abandon": "ends the run; its work stays unmerged on its branch" if has_work else "cancels the run",
    }
    known |= _BY_TOPIC.get(topic, {})
    return {option: known.get(option, "") for option in options}


def has_an_agent(step: Step | None) -> bool:
    return step is not None and any(each.uses == PROMPT for _, each in Pipeline(steps=(step,)).walk())
