"""agent.prompt."""

from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from ..core.fields import Format, Word
from ..core.outcomes import Failed, failed
from ..core.profile import Profile
from ..core.structured import JsonSchema, instruction, structured
from ..core.text import one_line
from ..journal import schema
from ..journal.records import RequestRecord
from ..journal.transaction import Transaction, under
from . import wake_ups
from .call import Call, waiting_for
from .lane import Lane
from .own_worktrees import commit_own, open_own
from .registry import step
from .turns import Conversation

MAX_TURNS = 1000


class PromptArgs(Format):
    prompt: Word = Field(description="What the agent is told")
    profile: Word | None = Field(default=None, description="One of `agents.profiles`; `agents.default` if left out")
    model: Word | None = Field(default=None, description="Goes before the board's, the plan's and the profile's")
    effort: Word | None = Field(default=None, description="Goes before the profile's")
    fresh: bool = Field(default=False, description="Begin a new session")
    session: Word | None = Field(
        default=None, description="Names the session within the run; the step's slot if left out"
    )
    shape: JsonSchema | None = Field(default=None, alias="schema", description="A JSON Schema that the answer must fit")
    worktree: bool = Field(default=False, description="Work in a worktree that only this session has, and commit there")
    ref: Word | None = Field(
        default=None, description="Where that worktree starts; the lane's branch, else the base branch"
    )

    @model_validator(mode="after")
    def _ref_has_a_use(self) -> Self:
        if self.ref and not self.worktree:
            raise ValueError('"ref" goes with "worktree: true"')
        return self


class Answered(BaseModel):
    message: str = Field(description="The agent's final message")
    data: Any = Field(default=None, description="With `schema`, that message as JSON")
    worktree: str | None = Field(default=None, description="With `worktree`, its path until the run ends")
    branch: str | None = Field(default=None, description="With `worktree`, the branch that keeps the work")


@step("agent.prompt")
async def prompt(args: PromptArgs, call: Call) -> Answered:
    """Give an agent a turn. The answer to a question that it left open, or a wake-up, gets it another."""
    slot = args.session or call.setting.slot
    readable = args.session or call.setting.slot_name
    claim = await open_own(call, slot, readable or call.setting.labels[-1][0], args.ref) if args.worktree else None
    talk = _conversation(args, call, slot, Path(claim.path) if claim else None)
    call.remember("slot", lambda _: {"name": readable, "may_wake": talk.profile.wake})
    try:
        message, data = await _answer(talk, args)
    except Failed:
        # Else the next step in this worktree would commit it as its own.
        if claim:
            await commit_own(call, claim, f"Unfinished: {one_line(args.prompt, 58)}")
        raise
    if claim:
        await commit_own(call, claim, f"{one_line(args.prompt, 70)}\n\n{message[:2000]}")
    call.tell("finished", "agent.finished", one_line(message, 300) or "its turn has ended")
    return Answered(message=message, data=data, worktree=claim and claim.path, branch=claim and claim.branch)


async def _answer(talk: Conversation, args: PromptArgs) -> tuple[str, Any]:
    hint = talk.call.setting.hint and f"A hint from the owner: {talk.call.setting.hint}"
    offer, shape = wake_ups.OFFER if talk.profile.wake else "", instruction(args.shape) if args.shape else ""
    text = "\n\n".join(filter(None, [args.prompt, hint, offer, shape]))
    message = await _until_it_rests(talk, "turn", text)
    if not args.shape:
        return message, None
    try:
        return message, structured(message, args.shape)
    except ValueError as fault:
        again = f"{fault}\n{instruction(args.shape)}"
    recap = f"{text}\n\nYou answered:\n{message}\n\n"
    message = await _until_it_rests(talk, "correction", again if talk.has_session() else recap + again)
    return message, _data(message, args.shape)


def _conversation(args: PromptArgs, call: Call, slot: str, directory: Path | None) -> Conversation:
    agents = call.config.agents
    name = call.remember("profile", lambda _: args.profile or agents.default)
    profile = Profile.model_validate(call.remember("settings", lambda _: agents.profile(name).model_dump(mode="json")))
    lane = call if isinstance(call, Lane) else None
    # A lane's own session goes on with its next work.
    session = f"lane:{lane.record.id}/{name}" if lane and not slot else f"{call.run.id}/{slot}/{name}"
    if args.fresh:
        call.remember("fresh", lambda tx: tx.sessions.delete(id=session))
    directory = directory or (lane.worktree.path if lane else call.directory)
    return Conversation(
        call, name, profile, session, directory, args.model or (lane and lane.work.definition.model), args.effort
    )


async def _until_it_rests(talk: Conversation, label: str, text: str) -> str:
    call = talk.call
    for number in range(MAX_TURNS):
        message = await talk.say(name := f"{label}/{number}", text)
        text = call.remember(f"{name}/answers", partial(_take_answers, call)) or await wake_ups.next_prompt(talk, name)
        if not text:
            return message
    raise failed("agent", f"The agent has had {MAX_TURNS:,} turns in one step.", "person")


def _data(message: str, shape: dict[str, Any]) -> Any:
    try:
        return structured(message, shape)
    except ValueError as fault:
        raise failed("schema", f"The agent's answer is wrong after one correction. {fault}") from None


def _take_answers(call: Call, tx: Transaction) -> str:
    """What `laneherd ask` did not live to print, as the next prompt."""
    own = under(schema.requests.c.key, f"{call.run.id}/{call.key}")
    asked = tx.requests.all(own, topic="ask", delivered=False, state=("open", "answered", "rejected"))
    if unanswered := [request for request in asked if request.state == "open"]:
        raise waiting_for(unanswered[0])
    for request in asked:
        tx.requests.update(request.id, delivered=True)
    return "\n\n".join([*map(_retold, asked), "Go on with your work."]) if asked else ""


def _retold(request: RequestRecord) -> str:
    outcome = "The answer" if request.state == "answered" else "The question was declined"
    return f"You asked: {request.text}\n{outcome}: {request.answer}"
