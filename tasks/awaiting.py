"""Waiting on a hosted forge. It goes by what the watcher has read, so a waiting lane costs no request."""

from contextlib import suppress

from ..adapters.forges.api import Declined
from ..adapters.forges.host import Log
from ..adapters.forges.protocol import Inspection
from ..core.gate import check_failure
from ..core.outcomes import Failed, Failure, Waiting, failed
from ..core.pulls import CheckRun, Pull, digest
from ..core.review_round import feedback_text
from ..core.standing import Behind, Pending, Ready, Repair, Situation, Standing, Stuck, WithPeople, standing
from ..core.text import one_line, quoted
from ..journal import runs
from ..journal.events import about_run
from ..journal.notices import clear_notices, raise_notice
from ..journal.records import Owed, PullRecord
from .call import LOOK_AGAIN, short_hash
from .catching_up import follow, merge_in_base
from .handed_in import forge_of, pull_of, unmoved_pull
from .hosting import connect
from .lane import Lane
from .repairing import for_the_agent, prepared_for_repair

MAX_LOGS = 5


async def until_ready(lane: Lane) -> None:
    """Returns once nothing but an approval stands between the head and its merge, or it is merged."""
    while lane.work.state != "merged":
        verdict, foreseen = await look(lane)
        if isinstance(verdict, Behind):
            await merge_in_base(lane, foreseen)
            continue
        _give_notice(lane, verdict)
        if not isinstance(verdict, Pending | WithPeople | Stuck):
            return
        lane.doing("waiting", verdict.reason)
        if isinstance(verdict, Pending):
            raise Waiting(verdict.reason, until=verdict.until)
        if isinstance(verdict, Stuck) and verdict.blamed:
            lane.note(f"blamed/{lane.work.head}", verdict.blamed)
        raise Waiting(verdict.reason, parked=isinstance(verdict, Stuck), held=True)


async def look(lane: Lane) -> tuple[Standing, Inspection]:
    """Raises what there is to repair."""
    if failure := lane.recall("repair"):
        raise Failed(Failure.model_validate(failure))
    record = _record(lane)
    if record.shown.head != lane.work.head and not record.stale:
        theirs = await (await connect(lane.services, lane.run.project)).remote.fetch(lane.branch)
        if theirs not in (None, lane.work.head):
            await follow(lane, str(theirs))
    foreseen = await forge_of(lane).foresee(await unmoved_pull(lane))
    record = _record(lane)
    verdict = standing(situation) if (situation := await _situation(lane, record, record.shown, foreseen)) else None
    if isinstance(verdict, Repair):
        raise await _repair(lane, record, verdict)
    return verdict or Pending(f"waits for the watcher to read #{record.number}", lane.now + LOOK_AGAIN), foreseen


async def objection(lane: Lane, inspection: Inspection) -> str | None:
    """Just before a merge: why the pull request, read anew, may not be merged."""
    record = _record(lane)
    fresh = await (await connect(lane.services, lane.run.project)).host.pull(record.number)
    known = {(remark.id, remark.body): remark.writer for remark in record.shown.remarks}
    if any((remark.id, remark.body) not in known for remark in fresh.remarks):
        return "it has feedback that the watcher has yet to read"
    remarks = tuple(r.model_copy(update={"writer": known[r.id, r.body]}) for r in fresh.remarks)
    situation = await _situation(lane, record, fresh.model_copy(update={"remarks": remarks}), inspection)
    verdict = situation and standing(situation)
    if isinstance(verdict, Ready):
        return None
    return verdict.reason if isinstance(verdict, Pending | WithPeople | Stuck) else "it has changed on the forge"


def _record(lane: Lane) -> PullRecord:
    if (record := lane.pull) is None:
        lane.heed()
        raise failed("error", "The work has no open pull request: pr.publish has to come first.", "person")
    return record


async def _situation(lane: Lane, record: PullRecord, shown: Pull, foreseen: Inspection) -> Situation | None:
    """None while what is shown is older than what the lane has done."""
    work, base, config = lane.work, lane.board.base, lane.config
    with lane.read() as tx:
        watch = tx.watches.get(lane.run.project)
    if shown.state != "open" or shown.head != work.head or record.stale:
        return None
    if shown.base != base:
        raise failed("error", f"#{shown.number} now goes into {one_line(shown.base)}, and not {base}.", "person")
    return Situation(
        pull=shown,
        base_checks=watch.bases[base].checks if base in watch.bases else (),
        required=config.merge.required_checks,
        rules=config.watch,
        account=watch.account,
        handed=record.handed,
        now=lane.now,
        pushed=record.pushed,
        stirred=record.stirred,
        conflicts=foreseen.conflicts,
        needs_base=foreseen.needs_base,
        has_base=await lane.checkout.git.is_ancestor(foreseen.base_tip, shown.head),
        blamed=lane.recall(f"blamed/{work.head}") or (),
        has_agent=work.lane is not None,
    )


def _give_notice(lane: Lane, verdict: Standing) -> None:
    stem, key, url = f"{lane.run.id}/{lane.key}#notice", "", _record(lane).shown.url
    head = lane.work.head
    with lane.write() as tx:
        if isinstance(verdict, WithPeople | Stuck):
            kind = "lane.parked" if isinstance(verdict, Stuck) else "pr.waiting"
            key = f"{stem}/{short_hash(f'{head}{verdict.reason}')}"
            raise_notice(tx, about_run(tx, lane.run), key, kind, f"{verdict.reason}\n{url}")
        clear_notices(tx, stem, keep=key)


async def _repair(lane: Lane, record: PullRecord, repair: Repair) -> Failed:
    """All that is wrong goes into one prompt, so that nothing hides behind something else."""
    head = pull_of(lane).change.head
    numbered = dict(enumerate(repair.remarks, len(record.owed) + 1))
    conflict = check_failure(repair.conflicts, ())
    parts = [conflict.message] if conflict else []
    parts += [await _red(lane, check, with_log=index < MAX_LOGS) for index, check in enumerate(repair.red)]
    if numbered:
        with lane.read() as tx:
            account = tx.watches.get(lane.run.project).account
        parts.append(feedback_text(numbered, record.shown, lane.config.watch, account))
    kind = "conflict" if conflict else "checks" if repair.red else "feedback"
    failure = conflict if conflict and len(parts) == 1 else Failure(kind=kind, message="\n\n".join(parts))
    if kind == "feedback":
        error = for_the_agent(lane, kind, failure.message)
    else:
        error = await prepared_for_repair(lane, failure)
    with lane.write() as tx:
        after = max(step.id for step in tx.steps.all(run=lane.run.id))
        owed = [Owed(remark=remark, number=number, head=head, after=after) for number, remark in numbered.items()]
        handed = {remark.id: digest(remark.body) for remark in repair.remarks}
        tx.pulls.update(record.id, handed=record.handed | handed, owed=(*record.owed, *owed))
        # With the same commit, or a crash could leave feedback that counts as handed over and never was.
        runs.remember(tx, lane.run.id, f"{lane.key}#repair", lambda: error.failure.model_dump(mode="json"))
    return error


async def _red(lane: Lane, check: CheckRun, with_log: bool) -> str:
    log = Log()
    if with_log:
        with suppress(Declined):
            log = await (await connect(lane.services, lane.run.project)).host.log(check)
    step = f', at its step "{one_line(log.step)}"' if log.step else ""
    output = log.text or check.summary
    told = f"The check {one_line(check.name)} failed on the forge{step}."
    return f"{told} Its output, quoted:\n{quoted(output)}" if output.strip() else f"{told} It has left no log."
