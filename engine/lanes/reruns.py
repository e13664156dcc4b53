"""Running a declared failure again, once for each check and head, whichever step of the run meets it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from ...adapters.forges.host import Host, Log
from ...adapters.http.api import Declined
from ...core.checks.result import Check
from ...core.forge.ci_logs import diagnose
from ...core.forge.flakes import Ci, Match, match
from ...core.forge.next_action import red_checks
from ...core.forge.pulls import CheckRun
from ...core.hashes import short_hash
from ...core.text import one_line
from ...journal import runs
from ...journal.db.transaction import Transaction
from ...journal.events import about_run, emit
from ..steps.call import Call
from ..steps.forge_access import connect
from ..steps.lane import Lane

MAX_CHECKS = 20
PATIENCE = {"asked": 3600, "started": 600}
"""Seconds for the rest of a workflow to end, and for the forge to show a rerun that it has accepted."""
_STILL_RUNNING = 409

Place = Literal["forge", "command"]


class Rerun(BaseModel):
    state: Literal["asked", "started", "refused"]
    since: float
    of: list[str] = []
    """The ids of the forge's failed runs. One with another id is the rerun."""


def rerun_of(tx: Transaction, run: str, place: Place, head: str, name: str) -> Rerun | None:
    memo = tx.memos.find(run=run, key=_key(place, head, name))
    return Rerun.model_validate(memo.value) if memo else None


def match_of_command(ci: Ci, check: Check) -> Match:
    return match(ci, check.name, check.name, check.diagnosis or diagnose(check.output))


async def log_of(host: Host, check: CheckRun) -> Log:
    try:
        log = await host.log(check)
    except Declined:
        log = Log()
    return Log(log.step, log.text or check.summary)


def commands_to_rerun(call: Call, purpose: str, head: str, red: Sequence[Check]) -> list[str]:
    """All of them or none, and the same each time that the step is entered."""
    ci = call.config.ci

    def claim(tx: Transaction) -> list[str]:
        matches = {check.name: match_of_command(ci, check) for check in red}
        if any(not found.declared or rerun_of(tx, call.run.id, "command", head, n) for n, found in matches.items()):
            return []
        for name in matches:
            _record(tx, call, "command", head, name, Rerun(state="started", since=tx.now))
        _announce(tx, call, head, "runs again", {name: found.reason for name, found in matches.items()})
        return list(matches)

    return call.remember(f"rerun/{purpose}", claim) if red else []


async def rerun_if_declared(lane: Lane, red: Sequence[CheckRun]) -> bool:
    """True while the lane should wait for the watcher, and not repair.

    A cancelled check is passed over: a matrix cancels its other jobs when one fails, and they are rerun with it.
    """
    ci, head, record = lane.config.ci, str(lane.work.head), lane.pull
    red = [check for check in red if check.judged]
    if not (record and (ci.flakes or ci.setup_steps) and 0 < len(red) <= MAX_CHECKS):
        return False
    with lane.read() as tx:
        reruns = {c.name: found for c in red if (found := rerun_of(tx, lane.run.id, "forge", head, c.name))}
    if any(_is_spent(reruns[check.name], check, lane.now) for check in red if check.name in reruns):
        return False
    if not (left := [check for check in red if check.name not in reruns or reruns[check.name].state == "asked"]):
        return True
    host = (await connect(lane.services, lane.run.project)).host
    reasons: dict[str, str] = {}
    for check in (check for check in left if check.name not in reruns):
        if not (reason := await _why_declared(lane, host, check)):
            return False
        reasons[check.name] = reason
    # The forge reruns all failed jobs of a workflow, and so also one that has failed since the watcher looked.
    fresh = await host.pull(record.number)
    failing = {check.id for check in red_checks(fresh, lane.config.merge.required_checks) if check.judged}
    if fresh.head != head or failing - {check.id for check in red}:
        return True
    with lane.write() as tx:
        for name in reasons:
            reruns[name] = Rerun(state="asked", since=tx.now, of=[check.id for check in red if check.name == name])
            _record(tx, lane, "forge", head, name, reruns[name])
        if reasons:
            _announce(tx, lane, head, f"is to run again on #{record.number}", reasons)
    for name in dict.fromkeys(check.name for check in left):
        if (state := await _ask(host, [check for check in left if check.name == name])) != "asked":
            with lane.write() as tx:
                _record(tx, lane, "forge", head, name, Rerun(state=state, since=tx.now, of=reruns[name].of))
        if state == "refused":
            return False
    return True


def _is_spent(rerun: Rerun, check: CheckRun, now: float) -> bool:
    return check.id not in rerun.of or rerun.state == "refused" or now >= rerun.since + PATIENCE[rerun.state]


async def _why_declared(lane: Lane, host: Host, check: CheckRun) -> str:
    """Empty if it is not. A parked lane looks again and again, and a log is fetched once."""
    name = f"declared/{short_hash(repr((check, lane.config.ci)))}"
    if (reason := lane.recall(name)) is None:
        log = await log_of(host, check)
        found = match(lane.config.ci, check.name, log.step, diagnose(log.text))
        reason = lane.remember(name, lambda _: found.reason if found.declared else "")
    return reason


async def _ask(host: Host, checks: Sequence[CheckRun]) -> Literal["asked", "started", "refused"]:
    try:
        for check in checks:
            if not await host.rerun(check):
                return "refused"
    except Declined as refusal:
        return "asked" if refusal.status == _STILL_RUNNING else "refused"
    return "started"


def _record(tx: Transaction, call: Call, place: Place, head: str, name: str, rerun: Rerun) -> None:
    runs.note(tx, call.run.id, _key(place, head, name), rerun.model_dump())


def _announce(tx: Transaction, call: Call, head: str, what: str, reasons: Mapping[str, str]) -> None:
    text = "\n".join(f"{one_line(name)} {what}: {reason}" for name, reason in reasons.items())
    emit(tx, about_run(tx, call.run), "ci.rerun", text, data={"head": head, "checks": list(reasons)})


def _key(place: Place, head: str, name: str) -> str:
    return f"rerun/{place}/{head}/{short_hash(name)}"
