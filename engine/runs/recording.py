"""One try of a step: its intent is written before its effect and its result after, and it may have a deadline."""

from collections.abc import Awaitable, Callable

from ...core.pipelines.outcomes import Failed, Failure, Interrupted, Waiting
from ...core.pipelines.pipeline import Step
from ...journal import runs
from ...journal.records.runs import StepRecord
from ..steps.call import Call, Timer
from ..steps.programs import let_go
from .frame import Frame, Outputs

_ENDED = "its step has ended"


async def recorded(call: Call, label: str, body: Callable[[], Awaitable[Outputs]], leaf: Step | None = None) -> Outputs:
    """A group that has ended is replayed as a whole, without a look at the steps inside it.

    A leaf gives up its agent, its leases and its requests together with its result.
    """
    with call.read() as tx:
        record = tx.steps.find(run=call.run.id, key=call.key)
    if record and record.state == "failed":
        raise Failed(Failure.model_validate(record.result))
    if record and record.state == "succeeded":
        return record.result
    if record is None or record.state == "stopped":
        call.heed()
    if record is None:
        with call.write() as tx:
            record = tx.steps.add(
                StepRecord(run=call.run.id, key=call.key, label=label, is_leaf=leaf is not None, started=tx.now)
            )
    try:
        outputs = await body()
    except Failed as error:
        with call.write() as tx:
            tx.steps.update(record.id, state="failed", result=error.failure.model_dump(mode="json"), ended=tx.now)
            if leaf:
                runs.release_step(tx, call.run.id, call.key, _ENDED)
        raise
    with call.write() as tx:
        tx.steps.update(record.id, state="succeeded", result=outputs, ended=tx.now)
        if leaf and leaf.uses:
            runs.release_step(tx, call.run.id, call.key, _ENDED)
    return outputs


async def timed(step: Step, key: str, frame: Frame, body: Callable[[Frame], Awaitable[Outputs]]) -> Outputs:
    """The clock stands still while all that the step waits for is a person, or the end of a usage limit, and
    while the machine sleeps."""
    if step.timeout is None:
        return await body(frame)
    call = frame.call(key)
    # The deadline, the time at which the clock was stopped, and that since which it has been running.
    deadline, stopped, *since = call.recall("timer") or (call.now + step.timeout, None)
    deadline += call.now - stopped if stopped else 0
    own = Timer(deadline, key, since[0] if since else call.now)
    call.note("timer", [deadline, None, own.since])
    try:
        return await body(frame.setting_with(timer=min(own, frame.setting.timer or own, key=call.deadline_of)))
    except Waiting as waiting:
        deadline = call.deadline_of(own)
        if waiting.held:
            call.note("timer", [deadline + waiting.lost, call.now])
        elif not waiting.closing or deadline > call.now:
            waiting.until = min(deadline, waiting.until or deadline)
        raise
    except Interrupted as stop:
        if (stop.kind, stop.key) != ("timeout", key):
            raise
    await let_go(call, "its step timed out")
    message, left = f"It did not end within {step.timeout:g} s.", frame.inside(step) if step.steps else None
    raise Failed(Failure(kind="timeout", message=message, step=step.label, outputs=left))
