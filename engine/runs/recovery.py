"""What follows a failure: a delay, the step's `on_error`, or a person's word."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeVar

from ...core.checks.result import Check
from ...core.inbox.callers import FAILURE_ANSWERS, split_answer
from ...core.inbox.request_sections import AGENT_ASKS, UNREPAIRED
from ...core.pipelines.expressions import Scope
from ...core.pipelines.failure_causes import cause_of, what_failed
from ...core.pipelines.outcomes import Failed, Failure, Waiting, abandoned
from ...core.pipelines.pipeline import ROOT, Step
from ...core.recap.text import details_of, lead_of
from ...core.text import one_line
from ...journal.closing_words import closing_words, quoted_words
from ...journal.nights import has_set_aside
from ...journal.orders import STOPPED
from ...journal.recap import recap_with
from ...journal.skipping import needed_at
from ..agents.reviewer import reviewers_of
from ..steps.call import Call, waiting_for
from .frame import Frame

T = TypeVar("T")


class GoOn(Exception):
    """One of the step's own expressions failed, and the run goes on without the step."""


def after_failure(
    step: Step, key: str, frame: Frame, failure: Failure, is_stuck: bool = False, repairs: int = 0
) -> str | None:
    """The hint for another try, or None to go on with the next step. `is_stuck` when a repair has changed nothing."""
    call = frame.call(key)
    if failure.remedy != "ask" and step.on_error == "stop":
        if call.recall("retry"):
            return ""
        # No lane fails without a request.
        if frame.is_handled or not frame.run.work:
            raise Failed(failure.model_copy(update={"origins": failure.origins or (key,)}))
        call.note(STOPPED, True)
    if failure.remedy != "ask" and step.on_error == "continue":
        return None
    # It stands for what is no step, such as a pipeline's outputs, so there is nothing to skip.
    is_stand_in = step.steps == ()
    with call.read() as tx:
        request = tx.requests.find(key=f"{frame.run.id}/{key}#failure")
    if request is None or request.state == "open" or has_set_aside(request):
        call.heed()
        red = red_checks(call)
        with call.read() as tx:
            words = quoted_words(tx, frame.run.id) if frame.run.work else []
            head = f"{frame.run.name}: {what_failed(failure, red, repairs, call.definition.pipeline)}."
            if is_stuck:
                said = "".join(closing_words(tx, frame.run.id)[-1:]).rpartition("\n")[2]
                head += f' {AGENT_ASKS}"{one_line(said, 150)}"' if said.endswith("?") else ""
                head += f"\n{UNREPAIRED}"
            if recap := recap_with(tx, frame.run.work):
                head, words = f"{head}\n{lead_of(recap)}", [*details_of(recap, with_figures=False)]
            text = "\n".join([head, failure.message.removesuffix(failure.instruction), *words])
            is_needed = is_stand_in or needed_at(tx, tx.runs.get(frame.run.id), key) is not None
        options = [answer for answer in FAILURE_ANSWERS if not (is_needed and answer == "skip")]
        why = None if is_needed else _guarded_by(step, call)
        cause = cause_of(failure, red)
        raise waiting_for(call.request("failure", "failure", "step", text, cause, options=options, escalation=why))
    answer, hint = split_answer(request.answer if request.state == "answered" else "skip")
    if answer == "abandon":
        raise abandoned(f"abandoned by {request.decided_by}" + (f": {hint}" if hint else ""))
    return hint if answer == "retry" or is_stand_in else None


def red_checks(call: Call) -> Sequence[Check]:
    """The project's commands that failed when they last ran on its work."""
    with call.read() as tx:
        work = tx.works.find(id=call.run.work or 0)
    return work.red if work else ()


def ask_about_unmerged_work(frame: Frame) -> None:
    """For a pipeline that has reached its end. Returns once the work is to have another run."""
    message = "Another try is a new run of the pipeline as it is then."
    failure = Failure(kind="unmerged", message=message, remedy="ask", step="the end of its pipeline")
    frame.call(key := f"{ROOT}/+merged").note(STOPPED, True)
    after_failure(Step(name=failure.step, steps=()), key, frame, failure)


def _guarded_by(step: Step, call: Call) -> str | None:
    """Why only the owner may skip it."""
    if call.definition.guards(step):
        return "skipping it would leave out an approval"
    if call.definition.guards_review(step) and reviewers_of(call):
        return "skipping it would leave out the review"
    return None


def judged(step: Step, stem: str, frame: Frame, judge: Callable[[Scope], T]) -> T:
    """What an expression of the step gave when it was first evaluated. An error in it is the step's failure."""
    for attempt in count():
        call = frame.call(f"{stem}:{attempt}")
        verdict: dict[str, Any] | None = call.recall("verdict")
        if verdict is None:
            # A run that is paused judges nothing, since its file may be about to change.
            call.heed()
            try:
                verdict = {"value": judge(call.scope())}
            except ValueError as error:
                verdict = {"error": str(error)}
            call.note("verdict", verdict)
        if "value" in verdict:
            return verdict["value"]
        failure = Failure(kind="expression", message=verdict["error"], remedy="person", step=step.label)
        if after_failure(step, call.key, frame, failure) is None:
            break
    raise GoOn


def sleep(call: Call, seconds: float | None, reason: str) -> None:
    if seconds and call.now < (until := call.remember("sleep", lambda tx: tx.now + seconds)):
        call.heed()
        raise Waiting(reason, until=until)
