"""agent.prompt."""

import asyncio
from functools import partial

from pydantic import BaseModel

from ..adapters.agents import agent_for
from ..adapters.agents.protocol import Agent, Broke, Dialog, Reply, Turn, Vanished, Working
from ..adapters.children import Unstarted
from ..core.fields import Format, Word
from ..core.outcomes import failed
from ..core.profile import Profile
from ..core.text import one_line, plain, quoted
from ..journal.records import RequestRecord
from ..journal.requests import withdraw
from ..journal.transaction import Transaction
from .call import waiting_for
from .lane import Lane
from .registry import step

MAX_TURNS = 100
MAX_MESSAGE = 200_000
_LOOK_EVERY = 0.1


class PromptArgs(Format):
    prompt: Word
    profile: str | None = None
    model: str | None = None
    effort: str | None = None
    fresh: bool = False


class Answered(BaseModel):
    message: str


@step("agent.prompt")
async def prompt(args: PromptArgs, lane: Lane) -> Answered:
    """Give the lane's agent a turn. The answer to a question that it left open gets it another."""
    agents = lane.config.agents
    name = lane.remember("profile", lambda _: args.profile or agents.default)
    profile = Profile.model_validate(lane.remember("settings", lambda _: agents.profile(name).model_dump(mode="json")))
    text = args.prompt + (f"\n\nA hint from the owner: {lane.hint}" if lane.hint else "")
    for number in range(MAX_TURNS):
        child = lane.child(f"turn/{number}")
        agent = agent_for(profile, child)
        if isinstance(child.state(), Unstarted):
            await lane.take_seat("its agent is at work")
            session = None if args.fresh and number == 0 else lane.record.sessions.get(name)
            agent.begin(await _turn(lane, args, profile, text, session, agent.patience))
        message = await _see_through(lane, agent, name, number)
        if not (text := lane.remember(f"answers/{number}", partial(_take_answers, lane))):
            lane.tell("finished", "agent.finished", one_line(message, 300) or "its turn has ended")
            return Answered(message=plain(message[-MAX_MESSAGE:]))
    raise failed("agent", f"The agent ended {MAX_TURNS} turns in a row with a question.", "person")


async def _turn(
    lane: Lane, args: PromptArgs, profile: Profile, text: str, session: str | None, patience: float | None
) -> Turn:
    env, commands = await lane.environment(), lane.config.commands
    return Turn(
        prompt=text,
        profile=profile,
        worktree=lane.worktree.path,
        checkout=lane.checkout.root,
        env={**env.values, **({"LANEHERD_ASK_WAIT": str(patience)} if patience else {})},
        secrets=env.secrets,
        commands=tuple((commands.named("install") | commands.checks).values()),
        session=session,
        model=args.model or lane.work.definition.model or profile.model,
        effort=args.effort or profile.effort,
    )


async def _see_through(lane: Lane, agent: Agent, profile: str, number: int) -> str:
    """The turn's final message."""
    while isinstance(state := agent.look(), Working):
        if state.dialogs:
            _settle(lane, agent, number, state.dialogs)
        await asyncio.sleep(_LOOK_EVERY)

    def close(tx: Transaction) -> None:
        withdraw(tx, "the agent's turn has ended", run=lane.run.id, topic="dialog")
        record = tx.lanes.get(tx.works.update(lane.run.work, verified=None).lane)
        others = {name: session for name, session in record.sessions.items() if name != profile}
        tx.lanes.update(record.id, sessions=others | ({profile: state.session} if state.session else {}))

    lane.remember(f"ended/{number}", close)
    if isinstance(state, Vanished):
        raise failed("unknown", "The agent's turn was cut off, as by a reboot. Its work so far is kept.", "ask")
    if isinstance(state, Broke):
        raise failed("agent", f"The agent failed. What it reported, quoted:\n{quoted(state.reason)}")
    return state.message


def _settle(lane: Lane, agent: Agent, number: int, dialogs: tuple[Dialog, ...]) -> None:
    """Pass on what has been decided. Wait once the agent needs nothing but decisions."""
    requests = [lane.request(f"{number}/{d.id}", d.kind, "dialog", d.text, options=d.options) for d in dialogs]
    decided = [(dialog, request) for dialog, request in zip(dialogs, requests, strict=True) if request.state != "open"]
    for dialog, request in decided:
        agent.reply(dialog.id, Reply(request.state in ("approved", "answered"), request.answer))
    with lane.write() as tx:
        for request in tx.requests.all(run=lane.run.id, topic="dialog", state="open"):
            if request.id not in {shown.id for shown in requests}:
                withdraw(tx, "the agent no longer waits for it", id=request.id)
    if not decided:
        raise waiting_for(requests[0])
    lane.doing("working", "its agent is at work")


def _take_answers(lane: Lane, tx: Transaction) -> str:
    """What `laneherd ask` did not live to print, as the next prompt."""
    asked = tx.requests.all(run=lane.run.id, topic="ask", delivered=False, state=("open", "answered", "rejected"))
    if unanswered := [request for request in asked if request.state == "open"]:
        raise waiting_for(unanswered[0])
    for request in asked:
        tx.requests.update(request.id, delivered=True)
    return "\n\n".join([*map(_retold, asked), "Go on with your work."]) if asked else ""


def _retold(request: RequestRecord) -> str:
    outcome = "The answer" if request.state == "answered" else "The question was declined"
    return f"You asked: {request.text}\n{outcome}: {request.answer}"
