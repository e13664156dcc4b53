"""A question that is being vetted is open, so the owner can answer it, but nobody is told until it is passed on."""

from typing import Unpack

from ..core.inbox import vetting
from ..core.inbox.callers import RequestKind
from ..core.text import one_line
from . import nights, runs
from .db.conditions import starts_with
from .db.transaction import Transaction
from .due import wake_run
from .events import about_request, about_run, emit
from .records.inbox import RequestRecord
from .records.runs import RunRecord
from .requests import RequestDetails, close_untold, open_untold, tell_of

_STEP = "vetting/"
"""With a request's id, the memo that names the step which has it vetted."""
_PASSED_ON = "passed on/"


def put_vetted(
    tx: Transaction, run: RunRecord, step: str, key: str, kind: RequestKind, topic: str, text: str,
    **more: Unpack[RequestDetails],
) -> RequestRecord:  # fmt: skip
    """Like `put_request`, but a plain question of a lane is vetted first, when its step is next entered."""
    if (request := tx.requests.find(key=key)) and is_being_vetted(tx, request):
        return request
    is_plain = kind == "question" and topic in ("ask", "dialog") and not more.get("escalation")
    if request or not (is_plain and run.work and tx.works.get(run.work).lane) or tx.runs.get(run.id).paused:
        return nights.put_request(tx, run, key, kind, topic, text, **more)
    request = open_untold(tx, about_run(tx, run), key, kind, topic, text, **more)
    runs.note(tx, run.id, f"{_STEP}{request.id}", step)
    wake_run(tx, run.id)
    return request


def put_for_vetting(tx: Transaction, run: str) -> dict[int, str]:
    """The ids of all such questions of the run, each with its step."""
    return {int(memo.key.removeprefix(_STEP)): memo.value for memo in tx.memos.all(run=run, key=starts_with(_STEP))}


def is_being_vetted(tx: Transaction, request: RequestRecord) -> bool:
    if request.state != "open" or request.kind != "question" or request.escalation or not request.run:
        return False
    has_begun, is_over = (tx.memos.find(run=request.run, key=f"{each}{request.id}") for each in (_STEP, _PASSED_ON))
    return has_begun is not None and is_over is None


def has_question_to_vet(tx: Transaction, run: str, step: str) -> bool:
    return any(is_being_vetted(tx, tx.requests.get(id)) for id, of in put_for_vetting(tx, run).items() if of == step)


def record_answer(tx: Transaction, id: int, cited: str, commit: str) -> None:
    """Unless a person was first. `commit` has the passage."""
    if is_being_vetted(tx, tx.requests.get(id)):
        close_untold(tx, id, vetting.decision_for(cited), commit)
        request = tx.requests.update(id, chosen=cited)
        text = f"request {id} answered by {request.decided_by}: {one_line(request.text, 300)} → {one_line(cited, 600)}"
        emit(tx, about_request(request), "decision.answered", text, data={"request": str(id)})


def pass_on(tx: Transaction, id: int, why: str) -> None:
    """To the owner, or at night to an assumption."""
    if not is_being_vetted(tx, request := tx.requests.get(id)):
        return
    run = tx.runs.get(str(request.run))
    runs.note(tx, run.id, f"{_PASSED_ON}{id}", one_line(why, 300))
    if nights.night_of(tx, run):
        nights.settle(tx, request)
    else:
        tell_of(tx, request, str(vetting_note(tx, request)))


def vetting_note(tx: Transaction, request: RequestRecord) -> str | None:
    """For whoever looks at an open question."""
    if is_being_vetted(tx, request):
        return "An agent is looking this up in the plan and the code. You can answer first."
    memo = request.state == "open" and tx.memos.find(run=request.run or "", key=f"{_PASSED_ON}{request.id}")
    return f"Passed on by the vetter: {memo.value}" if memo else None
