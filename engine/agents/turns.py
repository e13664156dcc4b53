"""One turn of an agent, seen through its provider's troubles, interruptions and the death of its process."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

from ...core.agents.provider import Trouble
from ...core.agents.routing import Choice
from ...core.errors import Refusal
from ...core.pipelines.outcomes import Waiting, failed
from ...core.text import quoted
from ...journal import agents, runs
from ...journal.records.agents import AgentRecord
from ..lanes.base_moves import notice_base_moves
from ..steps.call import Call
from .account import with_account
from .fallback import adopt, assign, note_begun
from .holder import Holder, holder_of
from .provider_watch import ProcessStart
from .turn_process import Prompt, TurnEnding, TurnProcess

MAX_RESUMPTIONS = 2000
MAX_REVIVALS = 3
MAX_HAND_OVERS = 3
TOO_LONG = "The prompt is too long for the model's context, also in a fresh session."
SINGLED_OUT = "The provider keeps refusing this turn while it serves others."
CUT_OFF = "The agent's turn was cut off, as by a kill or a reboot. Its work so far is kept."
GO_ON = "You were interrupted. Go on from where you were, and do not repeat what you have done."


class SessionReplaced(Exception):
    """What was to be said made sense only to a session that has been given up."""


@dataclass(frozen=True)
class Conversation:
    call: Call
    agent: str
    choice: Choice
    """The step's. Another profile may take any of its turns."""
    prompt: str = ""
    """The step's, which a session that takes over has to hear too."""

    @property
    def record(self) -> AgentRecord:
        with self.call.read() as tx:
            return tx.agents.get(self.agent)

    async def say(self, label: str, text: str, *, is_for_the_session: bool = False) -> str:
        """Returns the agent's final message."""
        call, heard, deaths, overflows = self.call, False, 0, 0
        given: list[int] = []
        owed: list[int] = []
        refusals = Counter[tuple[str, Trouble]]()
        for number in range(MAX_RESUMPTIONS):
            name = f"{label}/{number}"
            process = TurnProcess(call, self.agent, self.choice, name, "" if number else f"{label}/charged")
            known = call.recall(f"{name}/ended")
            prompt = Prompt(GO_ON if heard else text, heard, not is_for_the_session, tuple(owed))
            anew = None if is_for_the_session else Prompt(text, False, True, tuple(given))
            ending = TurnEnding.model_validate(known or await self._run(process, prompt, anew))
            if not known:
                # Once the lane is at rest, a move of the base branch that it has made would pass for the owner's.
                with suppress(Refusal):
                    await notice_base_moves(call.services, call.run.project)
            if ending.message is not None:
                return ending.message
            if ending.is_moot:
                raise SessionReplaced
            if ending.overflow and (ending.overflow == "at once" or (overflows := overflows + 1) > MAX_HAND_OVERS):
                raise failed("agent", f"{TOO_LONG} What it reported, quoted:\n{quoted(ending.report)}", "person")
            if ending.first_refused:
                refusals[ending.first_refused] += 1
                if refusals[ending.first_refused] >= _refusals_to_fail(ending.first_refused[1]):
                    raise failed("agent", f"{SINGLED_OUT} What it reported, quoted:\n{quoted(ending.report)}", "person")
            elif ending.was_answered:
                refusals.clear()
            if ending.died and (deaths := deaths + 1) <= MAX_REVIVALS:
                self._tell_revival(name, deaths)
            elif ending.vanished:
                raise failed("unknown", CUT_OFF, "ask")
            elif ending.broke is not None:
                again = f" It was resumed {MAX_REVIVALS} times." if ending.died else ""
                raise failed("agent", f"The agent failed.{again} What it reported, quoted:\n{quoted(ending.broke)}")
            if ending.lost and not known and call.setting.timer:
                pause = Waiting("its agent is started again", held=True, until=call.now)
                pause.lost = ending.lost
                raise pause
            heard = ending.keeps_session and (heard or ending.heard)
            given = sorted({*given, *ending.messages})
            owed = ([] if ending.heard else ending.messages) if ending.keeps_session else given
        raise failed("agent", f"The agent was resumed {MAX_RESUMPTIONS:,} times in one turn.", "person")

    async def _run(self, process: TurnProcess, prompt: Prompt, anew: Prompt | None) -> dict[str, object]:
        """`anew` is for a session that takes over, if there is anything to say to one."""
        call, name = self.call, process.name
        kept = call.recall(f"{name}/start")
        start = ProcessStart.model_validate(kept) if kept else ProcessStart(choice=self.choice, time=call.now)
        if not process.is_unstarted:
            if not kept:
                await adopt(call, self.agent)
            return await replace(process, choice=start.choice).run(prompt, start)
        await process.wait_for_people()
        await assign(call, self.agent, self.choice)
        if anew or self._has_its_session():
            await process.wait_for_room()
        # That may have taken long.
        choice, holder = await assign(call, self.agent, self.choice), self._holder()
        is_moot = anew is None and not self._has_its_session()
        if is_moot or (kept and start.choice.name != choice.name):
            return call.remember(f"{name}/ended", lambda _: TurnEnding(is_moot=is_moot).model_dump())
        if holder.hand_over and anew:
            text = await with_account(call, self.record, holder, (self.prompt, anew.text), anew.owed)
            prompt = replace(anew, text=text)
        start = ProcessStart(choice=choice, time=start.time if kept else call.now, is_fresh=self.record.session is None)
        with call.write() as tx:
            runs.note(tx, call.run.id, f"{call.key}#{name}/start", start.model_dump(mode="json"))
            note_begun(tx, call.run, self.agent)
        return await replace(process, choice=choice).run(prompt, start)

    def _has_its_session(self) -> bool:
        return self.record.session is not None and not self._holder().hand_over

    def _holder(self) -> Holder:
        with self.call.read() as tx:
            return holder_of(tx, self.call.run, self.agent) or Holder()

    def _tell_revival(self, name: str, deaths: int) -> None:
        text = f"died in the middle of a turn, and is resumed ({deaths} of {MAX_REVIVALS})"
        self.call.remember(f"{name}/told", lambda tx: agents.tell(tx, tx.agents.get(self.agent), "agent.resumed", text))


def _refusals_to_fail(trouble: Trouble) -> int:
    """An overloaded provider turns some away and serves others by chance."""
    return 10 if trouble == "outage" else 4
