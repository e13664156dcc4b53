"""One turn of an agent, seen through to its end: across usage limits, interruptions and the death of its process."""

from contextlib import suppress
from dataclasses import dataclass

from ...core.agents.routing import Choice
from ...core.errors import Refusal
from ...core.pipelines.outcomes import failed
from ...core.text import quoted
from ...journal import agents
from ...journal.records.agents import AgentRecord
from ..lanes.base_moves import notice_base_moves
from ..steps.call import Call
from .turn_process import Prompt, TurnEnding, TurnProcess

MAX_RESUMPTIONS = 2000
MAX_REVIVALS = 3
CUT_OFF = "The agent's turn was cut off, as by a kill or a reboot. Its work so far is kept."
GO_ON = "You were interrupted. Go on from where you were, and do not repeat what you have done."


@dataclass(frozen=True)
class Conversation:
    call: Call
    agent: str
    choice: Choice

    @property
    def record(self) -> AgentRecord:
        with self.call.read() as tx:
            return tx.agents.get(self.agent)

    async def say(self, label: str, text: str, *, with_messages: bool = True) -> str:
        """Returns the agent's final message."""
        call, heard, deaths = self.call, False, 0
        given: list[int] = []
        owed: list[int] = []
        for number in range(MAX_RESUMPTIONS):
            name = f"{label}/{number}"
            process = TurnProcess(call, self.agent, self.choice, name, "" if number else f"{label}/charged")
            known = call.recall(f"{name}/ended")
            prompt = Prompt(GO_ON if heard else text, heard, with_messages, tuple(owed))
            ending = TurnEnding.model_validate(known or await process.run(prompt))
            if not known:
                # Once the lane is at rest, a move of the base branch that it has made would pass for the owner's.
                with suppress(Refusal):
                    await notice_base_moves(call.services, call.run.project)
            if ending.message is not None:
                return ending.message
            if ending.died and (deaths := deaths + 1) <= MAX_REVIVALS:
                self._tell_revival(name, deaths)
            elif ending.vanished:
                raise failed("unknown", CUT_OFF, "ask")
            elif ending.broke is not None:
                again = f" It was resumed {MAX_REVIVALS} times." if ending.died else ""
                raise failed("agent", f"The agent failed.{again} What it reported, quoted:\n{quoted(ending.broke)}")
            heard = ending.keeps_session and (heard or ending.heard)
            given = sorted({*given, *ending.messages})
            owed = ([] if ending.heard else ending.messages) if ending.keeps_session else given
        raise failed("agent", f"The agent was resumed {MAX_RESUMPTIONS:,} times in one turn.", "person")

    def _tell_revival(self, name: str, deaths: int) -> None:
        text = f"died in the middle of a turn, and is resumed ({deaths} of {MAX_REVIVALS})"
        self.call.remember(f"{name}/told", lambda tx: agents.tell(tx, tx.agents.get(self.agent), "agent.resumed", text))
