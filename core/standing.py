"""What a lane does next about its pull request on a hosted forge."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .forge_config import Watch
from .news import is_feedback, is_trusted
from .pulls import CheckRun, Pull, Remark, digest, is_ours, says_done
from .text import counted, one_line

GATHER = 10 * 60
"""How long after a push a red check waits for the others, so that one repair has them all."""
NO_CHECKS = 15 * 60
ENDLESS_CHECKS = 6 * 3600
MAX_REMARKS = 50


@dataclass(frozen=True)
class Situation:
    pull: Pull
    base_checks: Sequence[CheckRun]
    required: Sequence[str] | None
    rules: Watch
    account: str
    handed: Mapping[str, str]
    now: float
    pushed: float
    stirred: float
    conflicts: Sequence[str] = ()
    needs_base: bool = False
    has_base: bool = True
    """The head holds the base branch's tip."""
    blamed: Collection[str] = ()
    """The checks that have failed on this head and on the base branch alike."""
    has_agent: bool = True


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Pending:
    reason: str
    until: float


@dataclass(frozen=True)
class WithPeople:
    reason: str


@dataclass(frozen=True)
class Stuck:
    reason: str
    blamed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Behind:
    """Merging the base branch in will do, and that needs no agent."""


@dataclass(frozen=True)
class Repair:
    red: Sequence[CheckRun]
    remarks: Sequence[Remark]
    conflicts: Sequence[str]


Standing = Ready | Pending | WithPeople | Stuck | Behind | Repair


def standing(now: Situation) -> Standing:
    pull = now.pull
    checks = _counting(now)
    red = [check for check in checks if check.result == "red"]
    on_base = {check.name: check.result for check in sorted(now.base_checks, key=lambda c: c.result == "red")}

    def is_the_bases(name: str) -> bool:
        mended = on_base.get(name) == "green" and now.has_base
        return on_base.get(name) == "red" or (name in now.blamed and not mended)

    own, shared = [c for c in red if not is_the_bases(c.name)], [c.name for c in red if is_the_bases(c.name)]
    remarks = _for_the_agent(now) if now.has_agent else []
    if remarks and now.now < now.stirred + now.rules.settle:
        return Pending("a review is coming in", now.stirred + now.rules.settle)
    if own and not (remarks or now.conflicts) and now.now < now.pushed + GATHER:
        undecided = [c for c in checks if c.result == "pending"] or [c for c in own if on_base.get(c.name) == "pending"]
        if undecided:
            return Pending(f"{_names(own)} failed; waits for the other checks, or the base's", now.pushed + GATHER)
    if own and not (now.has_agent or now.conflicts):
        return Stuck(f"{_names(own)} failed on #{pull.number}")
    if own or remarks or now.conflicts:
        return Repair(own, remarks, now.conflicts)
    if failing := [name for name in shared if on_base.get(name) != "green"]:
        return Stuck(
            f"{one_line(', '.join(failing))} fails on {pull.base} too, so it is no lane's to repair", (*shared,)
        )
    if shared or now.needs_base:
        return Behind()
    return _unfinished(now, checks) or _people(now) or (Behind() if pull.behind and not now.has_base else Ready())


def _counting(now: Situation) -> list[CheckRun]:
    """A required check is skipped when one that it needs has failed, and then that one counts."""
    every = now.pull.checks
    named = [check for check in every if check.name in (now.required or ())]
    return list(every) if not now.required or any(check.result == "skipped" for check in named) else named


def _unfinished(now: Situation, checks: Sequence[CheckRun]) -> Pending | Stuck | None:
    number = now.pull.number
    if pending := [check for check in checks if check.result == "pending"]:
        if now.now < now.pushed + ENDLESS_CHECKS:
            return Pending(f"waits for {_names(pending)} on #{number}", now.pushed + ENDLESS_CHECKS)
        return Stuck(f"{_names(pending)} on #{number} has not ended in {ENDLESS_CHECKS // 3600} hours")
    missing = one_line(", ".join(sorted(set(now.required or ()) - {check.name for check in checks})))
    if missing or (now.required is None and not any(check.result == "green" for check in checks)):
        # A required job may be reported only once those before it have ended.
        patience = ENDLESS_CHECKS if any(check.result == "pending" for check in now.pull.checks) else NO_CHECKS
        if now.now < now.pushed + patience:
            return Pending(f"waits for {missing or 'a first check'} on #{number}", now.pushed + patience)
        if missing:
            return Stuck(
                f"{missing} has not reported on #{number}; is merge.required_checks spelled as the forge has it?"
            )
        return Stuck(f"no check has passed on #{number}; a repository without CI needs merge.required_checks: none")
    if now.required is None and now.now < now.pushed + now.rules.settle:
        return Pending(f"waits for further checks to appear on #{number}", now.pushed + now.rules.settle)
    return None


def _people(now: Situation) -> WithPeople | None:
    pull = now.pull
    if pull.draft:
        return WithPeople(f"#{pull.number} is a draft, and waits for someone to mark it ready")
    if objectors := [review.author for review in objections(pull, now.rules)]:
        return WithPeople(f"#{pull.number} waits for {one_line(', '.join(objectors))}, who requested changes")
    last: dict[str, Remark] = {}
    for remark in pull.remarks:
        if remark.form == "inline" and (
            _heeded(remark, now) or (remark.thread in last and is_ours(remark, now.account))
        ):
            last[remark.thread] = remark
    if unsettled := [r for r in last.values() if not (r.resolved or says_done(r, now.account))]:
        return WithPeople(f"#{pull.number} waits for someone to resolve {counted(len(unsettled), 'thread')}")
    return WithPeople(f"#{pull.number} waits for a required review") if pull.review_required else None


def objections(pull: Pull, rules: Watch) -> list[Remark]:
    """The requests for changes that their authors have not taken back."""
    latest = {r.author: r for r in pull.remarks if r.verdict not in (None, "commented") and is_trusted(r, rules)}
    return [review for review in latest.values() if review.verdict == "changes requested"]


def _for_the_agent(now: Situation) -> list[Remark]:
    objectors = {review.author for review in objections(now.pull, now.rules)}
    closed_by_us: set[str] = set()
    found: list[Remark] = []
    for remark in now.pull.remarks:
        if says_done(remark, now.account):
            closed_by_us.add(remark.thread)
        # People answer on a thread that we have resolved without reopening it.
        inline = remark.form == "inline" and (not remark.resolved or remark.thread in closed_by_us)
        asks = inline or (remark.verdict == "changes requested" and remark.author in objectors)
        if asks and remark.body.strip() and _heeded(remark, now) and now.handed.get(remark.id) != digest(remark.body):
            found.append(remark)
    return found[:MAX_REMARKS]


def _heeded(remark: Remark, now: Situation) -> bool:
    return is_trusted(remark, now.rules) and is_feedback(remark, now.rules, now.account)


def _names(checks: Sequence[CheckRun]) -> str:
    return one_line(", ".join(dict.fromkeys(check.name for check in checks)), 100)
