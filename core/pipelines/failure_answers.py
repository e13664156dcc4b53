"""What each answer to a failure does."""

from collections.abc import Mapping, Sequence

from .pipeline import PROMPT, Pipeline, Step

_HINT = "; your words after it are a hint for the agent"
_BY_TOPIC = {
    "checkout": {"retry": "tries the merge again at once"},
    "obstacle": {
        "retry": "tries again at once",
        "repair": "gives the failure to the agents whose work waits",
        "skip": "starts the board's work all the same",
    },
}
"""Of a failure that is not a step's: the answers that are its own, or that do something else there."""


def effects(options: Sequence[str], topic: str, step: Step | None, *, has_work: bool) -> dict[str, str]:
    """For each option, in their order. `step` is the one that has failed, if one has."""
    known = {
        "retry": "tries the step again" if step else "tries again",
        "skip": "goes on after the step, without it",
        "abandon": "ends the run; its work stays unmerged on its branch" if has_work else "cancels the run",
    }
    if step and any(each.uses == PROMPT for _, each in Pipeline(steps=(step,)).walk()):
        known["retry"] += _HINT
    known |= _BY_TOPIC.get(topic, {})
    return {option: known.get(option, "") for option in options}


def takes_hint(effects: Mapping[str, str]) -> bool:
    """Whether an agent would read the words that go with `retry`."""
    return effects.get("retry", "").endswith(_HINT)
