"""Prompts an agent, and gives it turns until it has answered."""

from dataclasses import replace
from typing import Any, Self

from pydantic import Field, model_validator

from ...adapters.agents import has_seat
from ...core.agents.structured_output import JsonSchema, instruction, structured
from ...core.documents.fields import Format, Word
from ...core.pipelines.outcomes import failed
from ...journal import agents
from ..steps.lane import Lane
from . import wake_ups
from .follow_ups import follow_up
from .hand_over import hand_over_if_full
from .turns import Conversation

MAX_TURNS = 1000
_NO_COMMANDS = "`laneherd ask` does not work in this pane. Put a question to the person at the pane instead."


class PromptArgs(Format):
    prompt: Word = Field(description="What the agent is told")
    profile: Word | None = Field(default=None, description="By default the work's profile, else `agents.default`")
    model: Word | None = Field(default=None, description="Overrides the board's, the plan's and the profile's")
    effort: Word | None = Field(default=None, description="Overrides the profile's")
    labels: tuple[Word, ...] = Field(default=(), description="For `agents.routes`, beside those of the work")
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


async def answer(talk: Conversation, args: PromptArgs) -> tuple[str, Any]:
    hint = talk.call.setting.hint and f"A hint from the owner: {talk.call.setting.hint}"
    offer, shape = wake_ups.OFFER if talk.choice.profile.wake else "", instruction(args.shape) if args.shape else ""
    cut_off = _NO_COMMANDS if isinstance(talk.call, Lane) and not has_seat(talk.choice.profile) else ""
    text = "\n\n".join(filter(None, [args.prompt, hint, offer, cut_off, shape]))
    talk = replace(talk, prompt=text)
    message = await _until_it_rests(talk, "turn", text)
    if not args.shape:
        return message, None
    try:
        return message, structured(message, args.shape)
    except ValueError as fault:
        again = f"{fault}\n{instruction(args.shape)}"
    recap = f"{text}\n\nYou answered:\n{message}\n\n"
    message = await _until_it_rests(talk, "correction", again if talk.record.session else recap + again)
    return message, _data(message, args.shape)


async def _until_it_rests(talk: Conversation, label: str, text: str) -> str:
    for number in range(MAX_TURNS):
        name = f"{label}/{number}"
        message = await talk.say(name, await hand_over_if_full(talk, name, text))
        text = follow_up(talk, name)
        if not text and not _has_mail(talk, name) and not (text := await wake_ups.next_prompt(talk, name)):
            return message
    raise failed("agent", f"The agent has had {MAX_TURNS:,} turns in one step.", "person")


def _has_mail(talk: Conversation, turn: str) -> bool:
    """Asked again each time that the step is woken, so that a message ends the wait for a wake-up."""
    call = talk.call
    if call.recall(f"{turn}/woken"):
        return False
    with call.read() as tx:
        # A spawned agent's message gets a run of its own, so that each prompt has its result.
        ends = talk.agent == call.run.agent and not tx.alarms.find(run=call.run.id, step=call.key, state="pending")
        waiting = not ends and agents.waiting_messages(tx, talk.agent)
    return bool(call.recall(f"{turn}/mail") or (waiting and call.remember(f"{turn}/mail", lambda _: True)))


def _data(message: str, shape: dict[str, Any]) -> Any:
    try:
        return structured(message, shape)
    except ValueError as fault:
        raise failed("schema", f"The agent's answer is wrong after one correction. {fault}") from None
