"""agent.prompt."""

import asyncio
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ..adapters.process.secret_scanner import without_secrets
from ..core.pipelines.outcomes import Failed, Waiting
from ..core.text import one_line, quoted
from ..engine.agents.hand_over import note_task
from ..engine.agents.holder import forget
from ..engine.agents.prompt import PromptArgs, answer
from ..engine.agents.sessions import choice_for, session_for, wait_for_admission
from ..engine.agents.turns import Conversation
from ..engine.lanes.agent_worktrees import commit_own, open_own
from ..engine.lanes.dev_server import keep_serving
from ..engine.lanes.revert import is_settled_by_the_revert
from ..engine.lanes.work_below import is_built
from ..engine.steps.call import Call
from ..engine.steps.lane import Lane
from ..engine.steps.registry import step
from ..journal.requests import spawned_name


class Answered(BaseModel):
    message: str = Field(description="The agent's final message")
    data: Any = Field(default=None, description="With `schema`, that message as JSON")
    worktree: str | None = Field(default=None, description="With `worktree`, its path until the run ends")
    branch: str | None = Field(default=None, description="With `worktree`, the branch that keeps the work")


@step("agent.prompt")
async def prompt(args: PromptArgs, call: Call) -> Answered:
    """Give an agent a turn. An answer to its open question, a message or a wake-up gives it a further turn."""
    if isinstance(call, Lane) and (is_built(call, args.prompt) or await is_settled_by_the_revert(call, args.prompt)):
        return Answered(message="")
    slot = args.session or call.setting.slot
    readable = args.session or call.setting.slot_name
    choice = choice_for(call, args.profile, args.model, args.effort, args.labels)
    wait_for_admission(call)
    claim = await open_own(call, slot, readable or _usual_folder(call), args.ref) if args.worktree else None
    if (agent := session_for(call, choice, slot, readable, Path(claim.path) if claim else None)) is None:
        raise Waiting("waits for its agent, which is busy with another step")
    if args.fresh:
        call.remember("fresh", lambda tx: forget(tx, call.run, agent.id))
    if isinstance(call, Lane) and agent.lane:
        await keep_serving(call)
    talk = Conversation(call, agent.id, choice)
    note_task(talk, args.prompt)
    call.remember("slot", lambda _: {"name": readable, "may_wake": choice.profile.wake})
    try:
        message, data = await answer(talk, args)
    except Failed:
        # Else the next step in this worktree would commit it as its own.
        if claim:
            await commit_own(call, claim, f"Unfinished: {one_line(args.prompt, 58)}")
        raise
    if isinstance(call, Lane):
        # From here it goes into a commit, requests, chat, the pull request and other agents' prompts.
        [message] = await asyncio.to_thread(without_secrets, [message])
    if claim:
        await commit_own(call, claim, f"{one_line(args.prompt or message, 70) or agent.name}\n\n{message[:2000]}")
    text = one_line(message, 300) or "its turn has ended"
    if agent.origin == "spawned":
        on_branch = f", on the branch {claim.branch}" if claim else ""
        text = f"{agent.name} has finished{on_branch}. Its message, quoted:\n{quoted(message)}"
    # An agent that has spawned another reads the result itself.
    wakes = agent.origin == "spawned" and agent.parent is None
    call.tell("finished", "agent.finished", text, wakes=wakes, data={"agent": agent.name})
    return Answered(message=message, data=data, worktree=claim and claim.path, branch=claim and claim.branch)


def _usual_folder(call: Call) -> str:
    with call.read() as tx:
        return spawned_name(tx, call.run.id) or call.setting.labels[-1][0]
