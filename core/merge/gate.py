"""Whether a head may be merged. The queue asks just before every merge, whatever the pipeline said."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..checks.result import Check, describe_red
from ..forge.next_action import Situation, check_fault, objections, open_threads, protection_fault, waiting_on
from ..forge.titles import title_fault
from ..pipelines.outcomes import Failure
from ..reasons import Reason
from ..text import counted, listed, one_line

UNREADY = "unready"
TANGLED = "tangled"
RED_BASE = "base"
RESTACKED = "restacked"
"""The kind of a failure that only says that the work below has changed. It spends none of `retry.max`."""
_TANGLED = Failure(
    kind=TANGLED,
    message="Its history and the base branch's have crossed, so that its merge would not be the change that it shows. "
    "The base branch has to be merged into it first.",
)
_OLDER_RULES = Failure(
    kind="moved", message="The rules or reviewers have changed since it passed them.", remedy="again"
)


@dataclass(frozen=True)
class Pass:
    pass


@dataclass(frozen=True)
class Hold:
    reason: Reason | str


@dataclass(frozen=True)
class Candidate:
    head: str
    """The commit that was handed in."""
    branch_head: str | None
    hold: Reason | str | None
    conflicts: Sequence[str]
    required: Sequence[str]
    """The project's commands that have to pass."""
    checks: Sequence[Check] | None
    """None for a look that runs no commands."""
    needs_approval: bool
    approved: bool
    is_unjudged: bool = False
    """Whether it needs an approval is for the judge of `ask_when` to say."""
    title: str = ""
    convention: str | None = None
    merged: bool = False
    forge: Situation | None = None
    """None on the local forge."""
    lost_footing: str | None = None
    """What it builds on or holds that has left the base branch."""
    tangled: bool = False
    """Its merge would make another change than its own diff."""
    dangling: Failure | None = None
    added_tasks: Failure | None = None
    judged_by_older_rules: bool = False
    below: Sequence[str] = ()
    """The titles of the work that it stands on, and that is neither merged nor ahead of it in its batch."""


@dataclass(frozen=True)
class GateItem:
    name: str
    passed: bool | None
    """None while that is not known."""
    fault: str = ""
    outcome: Hold | Failure | None = None


def checklist(candidate: Candidate) -> list[GateItem]:
    """Everything that is asked of a merge, whether or not something before it has failed."""
    head, forge = candidate.head[:8], candidate.forge
    state = "merged" if candidate.merged else forge.pull.state if forge else "open"
    items = [
        _item("no hold", str(candidate.hold or ""), Hold(candidate.hold or "")),
        _item("open", state != "open" and f"it is {state}"),
    ]
    if candidate.below:
        hold = waits_for_below(candidate.below)
        items.append(_item("after the work below it", str(hold.reason), hold))
    if candidate.branch_head != candidate.head:
        items.append(_failed("the head that was handed in", moved(candidate.head)))
    else:
        elsewhere = forge and forge.pull.head != candidate.head and f"the forge has {forge.pull.head[:8]}, not {head}"
        items.append(_item("the head that was handed in", elsewhere or None))
    items += _on_the_forge(forge) if forge else ()
    items.append(_item("builds on the base as it is", candidate.lost_footing))
    conflict = check_failure(candidate.conflicts, ())
    items.append(_item("no conflict", conflict and f"in {one_line(', '.join(candidate.conflicts))}", conflict))
    items.append(_checked("only its own change", _TANGLED if candidate.tangled else None))
    items.append(_checked("whole in a fresh clone", candidate.dangling))
    items += [_failed("no task added since", candidate.added_tasks)] if candidate.added_tasks else []
    items.append(_checked("judged by the present rules", _OLDER_RULES if candidate.judged_by_older_rules else None))
    items += [_commands(candidate)] if candidate.required or candidate.checks else []
    if candidate.convention:
        fault = title_fault(candidate.title, candidate.convention)
        outcome = None if forge else Failure(kind="title", message=fault or "", remedy="person")
        items.append(_item("the title's convention", fault, outcome))
    unapproved = Failure(kind="approval", message=f"{head} is not approved.", remedy="again")
    missing = candidate.needs_approval and not candidate.approved
    if missing and candidate.is_unjudged:
        return [*items, GateItem("approved", None, "an agent has yet to judge it against ask_when")]
    return [*items, _failed("approved", unapproved) if missing else GateItem("approved", True)]


def merge_verdict(candidate: Candidate) -> Pass | Hold | Failure:
    for item in checklist(candidate):
        if not item.passed:
            return item.outcome or unready(item.fault)
    return Pass()


def waits_for_below(titles: Sequence[str]) -> Hold:
    return Hold(Reason.of("below", titles=one_line(", ".join(titles), 200)))


def moved(head: str) -> Failure:
    return Failure(kind="moved", message=f"The branch has moved since {head[:8]} was handed in.", remedy="again")


def unready(reason: str) -> Failure:
    """The lane looks at its pull request again, and knows from that what to do."""
    return Failure(kind=UNREADY, message=reason, remedy="again")


def check_failure(conflicts: Sequence[str], checks: Sequence[Check]) -> Failure | None:
    if conflicts:
        message = f"Your work has a conflict with the base branch in:\n{listed(conflicts)}"
        return Failure(kind="conflict", message=message, conflicts=tuple(conflicts))
    if red := describe_red(checks):
        return Failure(kind="checks", message=f"Your work fails on a clean merge with the base branch.\n\n{red}")
    return None


def _on_the_forge(forge: Situation) -> Iterator[GateItem]:
    pull = forge.pull
    yield _item("not a draft", pull.draft and "it is one")
    until = f", and {waiting_on(forge.below)}" if forge.below else ""
    yield _item(f"into {forge.base}", pull.base != forge.base and f"it goes into {one_line(pull.base)}{until}")
    unseen = forge.was_stacked and f"only those count that run once it has moved to {forge.base}"
    yield _item("required checks green", unseen or check_fault(pull, forge.required))
    objectors = one_line(", ".join(review.author for review in objections(pull, forge.rules)))
    yield _item("no requested change", objectors and f"by {objectors}")
    threads = open_threads(forge)
    yield _item("no unresolved thread", bool(threads) and f"it has {counted(len(threads), 'thread')} open")
    yield _item("required reviews given", pull.review_required and "the base branch's protection wants one")
    yield _item("the base branch's protection satisfied", protection_fault(forge))
    is_behind = forge.needs_base or forge.is_outdated
    yield _item("up to date where it must be", is_behind and "it lacks commits of the base")
    if forge.method == "rebase":
        yield _item("fit to be rebased", forge.needs_one_commit and "it has yet to be made one commit")


def _commands(candidate: Candidate) -> GateItem:
    name = "the project's commands green"
    if candidate.checks is None:
        return GateItem(name, None, f"the queue runs {', '.join(candidate.required)}")
    if red := check_failure((), candidate.checks):
        return GateItem(name, False, "; ".join(str(check) for check in candidate.checks if not check.green), red)
    if missing := sorted(set(candidate.required) - {check.name for check in candidate.checks}):
        message = f"{', '.join(missing)} did not run on the test merge."
        return _failed(name, Failure(kind="checks", message=message, remedy="again"))
    return GateItem(name, True)


def _item(name: str, fault: str | Literal[False] | None, outcome: Hold | Failure | None = None) -> GateItem:
    return GateItem(name, False, fault, outcome) if fault else GateItem(name, True)


def _checked(name: str, failure: Failure | None) -> GateItem:
    return _failed(name, failure) if failure else GateItem(name, True)


def _failed(name: str, failure: Failure) -> GateItem:
    return GateItem(name, False, failure.message, failure)
