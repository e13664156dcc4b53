"""One turn of an agent, seen through to its end: across dialogs, usage limits and interruptions."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import ColumnElement

from ..adapters.agents import agent_for
from ..adapters.agents.protocol import Agent, Broke, Dialog, Finished, Halted, Limited, Reply, Turn, Vanished, Working
from ..adapters.children import Child, Unstarted
from ..core.outcomes import failed
from ..core.profile import Profile
from ..core.text import plain, quoted
from ..core.times import clock_time
from ..journal import budgets, runs, schema
from ..journal.records import LimitRecord, SessionRecord
from ..journal.requests import withdraw
from ..journal.transaction import Transaction, under
from .call import Call, waiting_for
from .programs import child, environment, heed_if_stopped, heed_in_flight

MAX_MESSAGE = 200_000
MAX_RESUMPTIONS = 2000
UNKNOWN_RESET = 600
GO_ON = "You were interrupted. Go on from where you were, and do not repeat what you have done."
_SHORTEST_PARK = 60
_LOOK_EVERY = 0.1


class Ending(BaseModel):
    message: str | None = None
    broke: str | None = None
    vanished: bool = False
    heard: bool = False
    """It was cut short, and its session has the prompt."""


@dataclass(frozen=True)
class Conversation:
    call: Call
    name: str
    profile: Profile
    session: str
    """Under which id the journal keeps the agent's session."""
    directory: Path
    model: str | None
    effort: str | None

    async def say(self, label: str, text: str) -> str:
        """Returns the agent's final message."""
        call, heard = self.call, False
        for number in range(MAX_RESUMPTIONS):
            name = f"{label}/{number}"
            known = call.recall(f"{name}/ended")
            ending = Ending.model_validate(
                known or await self._process(label, name, GO_ON if heard else text, number > 0)
            )
            if ending.vanished:
                raise failed("unknown", "The agent's turn was cut off, as by a reboot. Its work so far is kept.", "ask")
            if ending.broke is not None:
                raise failed("agent", f"The agent failed. What it reported, quoted:\n{quoted(ending.broke)}")
            if ending.message is not None:
                return ending.message
            heard = heard or ending.heard
        raise failed("agent", f"The agent met its usage limit {MAX_RESUMPTIONS:,} times in one turn.", "person")

    def has_session(self) -> bool:
        return self._session() is not None

    def _session(self) -> str | None:
        with self.call.read() as tx:
            found = tx.sessions.find(id=self.session)
        return found and found.session

    async def _process(self, label: str, name: str, text: str, resumed: bool) -> dict[str, object]:
        call, program = self.call, child(self.call, name)
        agent = agent_for(self.profile, program)
        if isinstance(program.state(), Unstarted):
            call.heed()
            self._mind_limit()
            call.mind_budget(for_a_turn=not resumed, once="" if resumed else f"{label}/charged")
            await call.take_seat()
            turn = await self._turn(text, agent.patience, resumed)
            call.note(runs.TURN_BEGUN, True)
            agent.begin(turn)
        elif call.recall(f"{name}/interrupted"):
            await program.stop()
        state = await self._see_through(agent, program, name)
        if isinstance(state, Broke):
            heed_if_stopped(call, program)
        interrupted = bool(call.recall(f"{name}/interrupted"))
        return call.remember(f"{name}/ended", lambda tx: self._record(tx, state, interrupted).model_dump())

    def _mind_limit(self) -> None:
        with self.call.read() as tx:
            limit = tx.limits.find(id=f"{self.call.run.project}/{self.name}")
        if limit and limit.until > self.call.now:
            raise self.call.park(
                f"{self.name} has met a usage limit, and goes on at {clock_time(limit.until)}", limit.until
            )

    async def _turn(self, text: str, patience: float | None, resumed: bool) -> Turn:
        env, commands = await environment(self.call), self.call.config.commands
        extra = {"LANEHERD_ASK_WAIT": str(patience or ""), "LANEHERD_RESUMED": "1" * resumed}
        return Turn(
            prompt=text,
            profile=self.profile.model_copy(
                update={"model": self.model or self.profile.model, "effort": self.effort or self.profile.effort}
            ),
            worktree=self.directory,
            checkout=self.call.checkout.root,
            env={**env.values, **{name: value for name, value in extra.items() if value}},
            secrets=env.secrets,
            commands=tuple((commands.named("install") | commands.checks).values()),
            session=self._session(),
        )

    async def _see_through(
        self, agent: Agent, program: Child, name: str
    ) -> Finished | Broke | Limited | Vanished | Halted:
        call = self.call
        while isinstance(state := agent.look(), Working):
            await heed_in_flight(call, program, name)
            if state.dialogs:
                self._settle(agent, name, state.dialogs)
            with call.read() as tx:
                asked = tx.requests.find(self._own(), topic="ask", state="open")
            # Its `ask` holds out for as long as it takes, so nothing more happens until the answer.
            if asked and agent.patience is None:
                raise waiting_for(asked)
            await program.wait_for(_LOOK_EVERY)
        return state

    def _settle(self, agent: Agent, name: str, dialogs: tuple[Dialog, ...]) -> None:
        """Pass on what has been decided. Wait once the agent needs nothing but decisions."""
        call = self.call
        requests = [
            call.request(
                f"{name}/{d.id}",
                "permission" if d.kind == "permission" else "question",
                "dialog",
                d.text,
                options=d.options,
            )
            for d in dialogs
        ]
        decided = [pair for pair in zip(dialogs, requests, strict=True) if pair[1].state != "open"]
        for dialog, request in decided:
            agent.reply(dialog.id, Reply(request.state in ("approved", "answered"), request.answer))
        with call.write() as tx:
            gone = schema.requests.c.id.not_in([request.id for request in requests])
            withdraw(tx, "the agent no longer waits for it", self._own(), gone, topic="dialog")
        if not decided:
            raise waiting_for(requests[0])
        call.doing("working", "its agent is at work")

    def _record(
        self, tx: Transaction, state: Finished | Broke | Limited | Vanished | Halted, interrupted: bool
    ) -> Ending:
        run = self.call.run
        withdraw(tx, "the agent's turn has ended", self._own(), topic="dialog")
        tx.sessions.put(SessionRecord(id=self.session, session=state.session))
        if run.work:
            tx.works.update(run.work, verified=None)
        if isinstance(state, Vanished | Halted):
            return Ending(vanished=not interrupted)
        budgets.charge(tx, run, tokens=state.tokens)
        if isinstance(state, Finished):
            return Ending(message=plain(state.message[-MAX_MESSAGE:]))
        if isinstance(state, Limited):
            until = max(state.reset or tx.now + UNKNOWN_RESET, tx.now + _SHORTEST_PARK)
            tx.limits.put(LimitRecord(id=f"{run.project}/{self.name}", until=until))
        return Ending(heard=state.heard, broke=state.reason if isinstance(state, Broke) and not interrupted else None)

    def _own(self) -> ColumnElement[bool]:
        return under(schema.requests.c.key, f"{self.call.run.id}/{self.call.key}")
