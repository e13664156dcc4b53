"""Wake-ups: an agent asks for another turn later, and gets it when the time has come."""

from hashlib import sha256
from pathlib import Path

from ...adapters.git.runner import Git
from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...core.pipelines.outcomes import Waiting
from ...core.text import one_line, plain
from ...core.times import clock_time
from ...journal.db.transaction import Transaction
from ...journal.due import wake_run
from ...journal.events import about_run, emit
from ...journal.records.agents import AlarmRecord
from ..services import Services
from ..steps.masks import mask_for
from .turns import Conversation

FLOOR = 300
CEILING = 7 * 86400
MAX_IDLE = 5
MAX_PROMPT = 100_000
OFFER = 'To be given another turn later, run `laneherd wake --in 15m "what to do then"` before you end this one.'


async def arm(services: Services, caller: Caller, step: str, seconds: float, prompt: str) -> AlarmRecord:
    """A slot runs one step at a time, and a step has one alarm: a second replaces the first."""
    run, prompt = caller.name if caller.kind == "lane" else "", (await mask_for(services, caller)).text(prompt)
    with services.journal.write() as tx:
        slot = tx.memos.find(run=run, key=f"{step}#slot")
        if not (slot and slot.value["may_wake"] and tx.steps.find(run=run, key=step, state="started")):
            raise Refusal("this agent's profile does not allow wake-ups", "the owner can set wake: true on it")
        if not FLOOR <= seconds <= CEILING:
            raise Refusal("a wake-up is between five minutes and seven days away", 'laneherd wake --in 5m "…"')
        for earlier in tx.alarms.all(run=run, step=step, state="pending"):
            tx.alarms.update(earlier.id, state="cancelled", reason="a later one replaces it")
        alarm = AlarmRecord(run=run, step=step, slot=slot.value["name"], prompt=plain(prompt), at=tx.now + seconds)
        return tx.alarms.add(alarm)


def disarm(services: Services, caller: Caller, id: int) -> AlarmRecord:
    with services.journal.write() as tx:
        alarm = tx.alarms.find(id=min(id, 2**60), state="pending")
        if alarm is None or (caller.kind == "lane" and alarm.run != caller.name):
            raise Refusal(f"no wake-up {id} is pending", "laneherd status")
        emit(tx, about_run(tx, tx.runs.get(alarm.run)), "wake.cancelled", f"wake-up {id} is cancelled by {caller}")
        wake_run(tx, alarm.run)
        return tx.alarms.update(id, state="cancelled", reason=f"cancelled by {caller}")


async def next_prompt(talk: Conversation, turn: str) -> str:
    """The prompt of the wake-up that this turn asked for, once its time has come. Empty if it asked for none."""
    call = talk.call
    if not talk.choice.profile.wake:
        return ""
    if (known := call.recall(f"{turn}/woken")) is not None:
        return known
    files = await _fingerprint(call.checkout.git.at(Path(talk.record.directory)))
    # How many wake-ups in a row have changed no file, and the turn at which that was counted.
    last, idle, counted_at = call.recall("idle") or (None, 0, None)
    if counted_at != turn:
        call.note("idle", [files, idle := idle + 1 if files == last else 0, turn])

    def ring(tx: Transaction) -> str:
        alarm = tx.alarms.find(run=call.run.id, step=call.key, state="pending")
        if alarm is None:
            return ""
        if idle >= MAX_IDLE:
            reason = f"{MAX_IDLE} wake-ups in a row changed nothing"
            tx.alarms.update(alarm.id, state="stopped", reason=reason)
            emit(
                tx, about_run(tx, call.run), "wake.stopped", f"{call.run.name} is not woken again: {reason}", wakes=True
            )
            return ""
        if tx.now < alarm.at:
            raise Waiting(
                f"sleeps until {clock_time(alarm.at)} (wake-up {alarm.id}): {one_line(alarm.prompt, 60)}",
                until=alarm.at,
            )
        return tx.alarms.update(alarm.id, state="fired").prompt

    return call.remember(f"{turn}/woken", ring)


async def _fingerprint(git: Git) -> str:
    """Changes with a commit, an edit or a new file."""
    names = await git.names("ls-files", "-z", "--modified", "--others", "--exclude-standard")
    stamps = [(name, file.lstat().st_mtime_ns) for name in names if (file := Path(git.cwd, name)).exists()]
    return sha256(
        repr((await git.resolve("HEAD"), await git.text("diff", "--cached", "--raw"), stamps)).encode()
    ).hexdigest()
