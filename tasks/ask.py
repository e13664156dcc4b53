"""ask.approval, ask.question and report."""

from typing import Any

from pydantic import BaseModel, Field

from ..core.documents.fields import Format, Word
from ..core.inbox.callers import RequestKind
from ..core.pipelines.outcomes import failed
from ..engine.steps.call import Call, waiting_for
from ..engine.steps.registry import step
from ..journal.records.inbox import RequestRecord
from ..journal.requests import MAX_TEXT


class ApprovalArgs(Format):
    text: Word = Field(min_length=1, description="What is to be approved")


class QuestionArgs(Format):
    text: Word = Field(min_length=1, description="The question")
    options: tuple[Word, ...] = Field(default=(), max_length=20, description="Suggestions; the answer may be any text")


class ReportArgs(Format):
    text: Word = Field(description="What `laneherd watch` shows")
    wake: bool = Field(default=True, description="False makes it routine: it comes with the next report")
    data: Any = Field(default=None, description="For a pipeline that the event triggers, as `event.data`")


class Approved(BaseModel):
    by: str = Field(description="Who decided")


class Answer(Approved):
    answer: str


@step("ask.approval")
async def approval(args: ApprovalArgs, call: Call) -> Approved:
    """Wait for an approval from the inbox, and fail with the reason when it is rejected."""
    return Approved(by=str(_decided(call, "approval", args.text).decided_by))


@step("ask.question")
async def question(args: QuestionArgs, call: Call) -> Answer:
    """Wait for an answer from the inbox, and fail with the reason when the question is rejected."""
    request = _decided(call, "question", args.text, args.options)
    return Answer(by=str(request.decided_by), answer=request.answer)


@step("report")
async def report(args: ReportArgs, call: Call) -> None:
    """Tell the coordinator, with an event of the kind `run.report`."""
    call.tell("report", "run.report", _bounded(args.text), wakes=args.wake, data=args.data)


def _decided(call: Call, kind: RequestKind, text: str, options: tuple[str, ...] = ()) -> RequestRecord:
    request = call.request("asked", kind, "pipeline", _bounded(text), options=options)
    if request.state == "open":
        raise waiting_for(request)
    if request.state in ("rejected", "withdrawn"):
        raise failed("rejected", request.answer)
    return request


def _bounded(text: str) -> str:
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\n[laneherd: cut after {MAX_TEXT:,} characters]"
