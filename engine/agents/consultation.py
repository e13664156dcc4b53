"""One question to a fresh agent, which nobody waits on for long: what it cannot answer in time goes to a person."""

from dataclasses import dataclass, replace
from typing import Any

from ...core.errors import Refusal
from ...core.pipelines.outcomes import Failed, Interrupted, Waiting, failed
from ..lanes.base_guard import standing_trespass
from ..lanes.base_moves import notice_base_moves
from ..steps.call import Timer
from ..steps.lane import Lane
from ..steps.programs import let_go
from .reviewer import agents_of, ask_fresh_agent, discard_copy, dismiss_agents
from .sessions import choice_for


class Consultation(Lane):
    """The call of that agent, inside a step of the lane."""

    is_unattended = True

    async def take_seat(self) -> None:
        """It has the lane's."""

    def mind_budget(self, *, for_a_turn: bool = False, once: str = "") -> None:
        """A night sets no work aside for the want of this answer."""
        try:
            super().mind_budget(for_a_turn=for_a_turn, once=once)
        except Interrupted:
            raise failed("budget", "the budget is spent") from None


@dataclass(frozen=True)
class NoAnswer:
    cause: str


def consultation_in(lane: Lane, role: str, name: str) -> Consultation:
    """`name` tells it from the step's others."""
    key, setting = f"{lane.key}/{role}-{name}", replace(lane.setting, hint="")
    return Consultation(lane.services, lane.lease, lane.run, lane.definition, key, setting, lane.scope, role)


async def consult(call: Consultation, commit: str, prompt: str, shape: dict[str, Any], seconds: float) -> Any:
    """Its JSON, or `NoAnswer`; the same each time that the step is entered. The agent has a checkout of `commit`."""
    if (outcome := call.recall("outcome")) is None:
        call.note("outcome", outcome := await _outcome(call, commit, prompt, shape, seconds))
    await end_consultation(call)
    return NoAnswer(outcome["cause"]) if "cause" in outcome else outcome["data"]


async def end_consultation(call: Consultation) -> None:
    await let_go(call, f"the {call.reviewer} is no longer needed")
    await dismiss_agents(call)
    await discard_copy(call)


async def _why_swayed(call: Consultation) -> str | None:
    """Outside the sandbox a lane can commit to the base branch, and a coordinator can write to any agent."""
    await notice_base_moves(call.services, call.run.project)
    with call.read() as tx:
        message = tx.messages.find(agent=tuple(agent.id for agent in agents_of(tx, call)))
        return f"the {call.reviewer} was sent a message" if message else standing_trespass(tx, call.run.project)


async def _outcome(
    call: Consultation, commit: str, prompt: str, shape: dict[str, Any], seconds: float
) -> dict[str, Any]:
    if (since := call.recall("since")) is None:
        call.note("since", since := call.now)
    timer, outer = Timer(since + seconds, call.key, since), call.setting.timer
    if outer is None or call.deadline_of(timer) < call.deadline_of(outer):
        call = replace(call, setting=replace(call.setting, timer=timer))
    try:
        if why := await _why_swayed(call):
            return {"cause": why}
        choice = choice_for(call, call.config.agents.judge, None, None, ())
        if choice.profile.adapter != "herdr":
            # A pane may show a screen that only a person can get past.
            choice = choice.model_copy(update={"profile": choice.profile.model_copy(update={"terminal": "headless"})})
        data = await ask_fresh_agent(call, choice, call.reviewer, commit, prompt, shape)
        return {"cause": why} if (why := await _why_swayed(call)) else {"data": data}
    except Failed as error:
        return {"cause": error.failure.message}
    except Refusal as refusal:
        return {"cause": refusal.cause}
    except Interrupted as stop:
        if (stop.kind, stop.key) != ("timeout", call.key):
            raise
        cause = f"the {call.reviewer} has not answered in {seconds / 60:.0f} minutes"
        return {"cause": f"{cause} ({parked})" if (parked := call.recall("parked")) else cause}
    except Waiting as waiting:
        if waiting.parked:
            call.note("parked", str(waiting.reason))
        if waiting.held and not (waiting.parked or waiting.lost):
            # A pause or a spent budget is not the agent's time.
            call.note("since", None)
        elif call.now < (deadline := call.deadline_of(timer)):
            waiting.until = min(waiting.until or deadline, deadline)
        raise
