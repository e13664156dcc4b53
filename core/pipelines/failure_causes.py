"""Tells the owner in one line what has failed, and why. The failure's own message is a prompt for the agent."""

from collections.abc import Sequence
from itertools import takewhile

from ..checks.result import Check
from ..inbox.night import cause_in
from ..text import counted, one_line, some
from .outcomes import Failure
from .pipeline import Pipeline

_BY_KIND = {
    "conflict": "It conflicts with the base branch.",
    "review": "The review has blocking findings.",
    "yardstick": "The base's version of the tests or checks fails on it.",
    "added": "Its task got further subtasks or criteria.",
    "rejected": "Changes were requested.",
    "feedback": "Reviewers have left feedback on its pull request.",
}

# What is wrong with a lane's work, whichever step has noticed it.
_WRONG = {
    "checks": "checks {still}fail",
    "conflict": "it {still}conflicts with the base branch",
    "review": "the review {still}has blocking findings",
    "yardstick": "the base branch's version of the tests {still}fails",
    "verify": "the work is {still}not ready",
    "added": "its task has grown",
    "rejected": "it is {still}rejected",
    "feedback": "its pull request {still}has open feedback",
    "dangling": "a fresh clone would {still}lack files",
}
_COMMANDS = {"test": "tests", "typecheck": "type checks", "lint": "lint checks"}
# The steps of the built-in pipelines, which the owner has not written and need not know.
_UNDONE = {
    "worktree.open": "its worktree could not be set up",
    "agent.prompt": "its agent did not finish",
    "lane.verify": "the work could not be checked",
    "lane.review": "the work could not be reviewed",
    "lane.approve": "the work was not approved",
    "plan.approve": "its plan was not approved",
    "pr.publish": "the work could not be handed in",
    "pr.wait": "its pull request is not ready",
    "merge.wait": "the work could not be merged",
    "worktree.close": "its worktree could not be removed",
    "base.prove": "the base branch could not be tried",
    "plan.brief": "the plan was not written",
    "plan.deliver": "the plan was not written",
    "board.brief": "the board was not written",
    "board.deliver": "the board was not written",
    "queue.next": "the queue could not go on",
}
BEHIND_COMMANDS = ("agent", "prove-base", "queue", "write-board", "write-plan")
"""Built-in pipelines that a command starts. The owner has never seen the ids of their steps."""


def known_as(label: str, pipeline: Pipeline | None) -> str:
    """A step's label, or its `uses` where laneherd has chosen that label."""
    steps = [step for _, step in pipeline.walk()] if pipeline and pipeline.name in BEHIND_COMMANDS else []
    return next((step.uses for step in steps if step.label == label and step.uses and step.uses in _UNDONE), label)


def what_failed(failure: Failure, red: Sequence[Check] = (), repairs: int = 0, pipeline: Pipeline | None = None) -> str:
    """Such as "tests still fail after 5 repairs". A step that the owner has named keeps that name."""
    after = f" after {counted(repairs, 'repair')}" if repairs else ""
    if failure.kind == "unmerged":
        return "its pipeline has ended without a merge"
    if (step := known_as(failure.step, pipeline)) not in _UNDONE:
        return f'the step "{step}" ' + (f"still fails{after}" if repairs else "failed")
    wrong = _WRONG.get(failure.kind)
    if wrong is None:
        return _UNDONE[step]
    still = "still " if repairs else ""
    if failure.kind == "checks" and red:
        names = [_COMMANDS.get(check.name, f"the check {check.name}") for check in red]
        is_one = len(red) == 1 and red[0].name not in _COMMANDS
        return f"{' and '.join(names)} {still}{'fails' if is_one else 'fail'}{after}"
    return wrong.format(still=still) + after


def cause_of(failure: Failure, red: Sequence[Check]) -> str:
    """`red` are the project's commands that failed when they last ran on the work.

    It quotes no command line and no person, since a pull request may show it."""
    if failure.kind == "checks" and red:
        failing = [test for check in red if check.diagnosis for test in check.diagnosis.tests]
        sentences = [f"The {check.name} command failed with exit code {check.exit_code}." for check in red]
        return one_line(" ".join([*sentences, f"Failing: {some(failing)}" if failing else ""]), 600)
    if not failure.instruction:
        return cause_in(failure.message)
    return _BY_KIND.get(failure.kind) or _first_sentence(failure.message)


def _first_sentence(prompt: str) -> str:
    """With the start of the list that follows its line."""
    first, *rest = prompt.strip().split("\n")
    sentence = one_line(first.partition(". ")[0]).rstrip(".:")
    items = [line[2:] for line in takewhile(lambda line: line.startswith("- "), rest)]
    return f"{sentence}: {some(items)}" if items else f"{sentence}."
