"""One process of an agent's turn: starting it when it may start, following it, and recording how it ended."""

import asyncio
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...adapters.agents import agent_for, has_seat, kind_of
from ...adapters.agents.protocol import Agent, Broke, Finished, Halted, Limited, Turn, Vanished, Working
from ...adapters.git.worktrees import OwnWorktree
from ...adapters.process.children import Child, Unstarted
from ...adapters.process.isolation.generated_files import stamp
from ...adapters.project.mcp_servers import passed_on
from ...adapters.project.profiles import with_skills
from ...core.agents.provider import Trouble
from ...core.agents.routing import Choice
from ...core.errors import Refusal
from ...core.pipelines.outcomes import Interrupted, Waiting
from ...core.text import ends_of, plain
from ...journal import agents, limits, runs, spending
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord
from ...journal.requests import withdraw
from ...journal.vetting import has_question_to_vet
from ..lanes.stash_guard import StashGuard
from ..steps.call import Call, waiting_for
from ..steps.programs import Environment, child, environment, heed_if_stopped, heed_in_flight
from ..steps.sandbox import confinement_in
from . import dialogs, metering, takeover
from .account import MAX_WORDS
from .confinement import ObstacleWatch, environment_of, told_of
from .holder import Holder, change_holder, holder_of
from .provider_watch import ProcessStart, ProviderWatch
from .vitals import TurnMonitor

MAX_MESSAGE = 200_000
TOLD = "told"
"""The child's note that has the prompt."""
PROFILE = "profile"
"""The child's note that has the profile, since an agent's turns may differ in that."""
_LOGIN = "login"
_SESSION_LOST = "You take over from an earlier session, which cannot be continued."
_LINES_OF_THE_LOG = 12
_LOOK_EVERY = 0.1

Ended = Finished | Broke | Limited | Vanished | Halted


class TurnEnding(BaseModel):
    message: str | None = None
    broke: str | None = None
    vanished: bool = False
    died: bool = False
    """Its kind can take it up again."""
    heard: bool = False
    """It was cut short, and its session has the prompt."""
    keeps_session: bool = False
    messages: list[int] = []
    """Those that were part of its prompt."""
    overflow: Literal["at once", "later"] | None = None
    """Its prompt was too long: for a fresh session that had not answered yet, or for any other."""
    report: str = ""
    """Of an overflow, a trouble or a session that is forgotten."""
    was_answered: bool = False
    """Before it met a trouble."""
    first_refused: tuple[str, Trouble] | None = None
    """It got no answer from a profile that was working until then."""
    lost: float = 0
    """The seconds that its provider's trouble has cost."""
    is_moot: bool = False
    """It was not started, since the session that it was for has been given up."""


@dataclass(frozen=True)
class Prompt:
    text: str
    is_filler: bool
    """A message replaces such a text, and follows any other."""
    with_messages: bool
    owed: tuple[int, ...]
    """Messages that an earlier process has taken, and that no session holds."""


@dataclass(frozen=True)
class TurnProcess:
    call: Call
    agent: str
    choice: Choice
    name: str
    charge: str
    """The name under which it is charged as a turn. Empty for one that resumes another."""

    @property
    def is_unstarted(self) -> bool:
        return isinstance(self._program().state(), Unstarted)

    async def run(self, prompt: Prompt, start: ProcessStart) -> dict[str, object]:
        call, program, provider = self.call, self._program(), ProviderWatch(self.call, start)
        agent = agent_for(self.choice.profile, program)
        directory = Path(self._record().directory)
        worktree, guard = OwnWorktree(call.checkout.git, directory), StashGuard.of(call, directory)
        if isinstance(program.state(), Unstarted):
            if (told := program.kept(TOLD)) is None:
                with call.write() as tx:
                    told = self._compose(tx, program, prompt).encode(errors="replace")
                program.keep(PROFILE, self.choice.profile.model_dump_json().encode())
                program.keep(TOLD, told)
            tracing = await guard.begin(is_sandboxed=self._is_confined(directory)) if guard else {}
            turn = await self._turn(told.decode(), agent.patience, tracing)
            call.note(runs.TURN_BEGUN, True)
            if login := turn.confinement and turn.confinement.needs.login:
                program.keep(_LOGIN, json.dumps([str(login), stamp(login)]).encode())
            await asyncio.to_thread(agent.begin, turn)
        elif call.recall(f"{self.name}/interrupted"):
            await program.stop()
        opened = call.remember(
            f"{self.name}/opened",
            lambda tx: spending.open_turn(tx, call.run, self.agent, self.choice, str(program.directory)),
        )
        try:
            state = await self._follow(agent, program, guard, provider)
        except (Waiting, Interrupted):
            await _settle(worktree, guard)
            raise
        await _settle(worktree, guard)
        if isinstance(state, Broke):
            heed_if_stopped(call, program)
            obstacles = await self._watch().explain(state.reason, wakes=True)
            state = replace(state, reason=state.reason + obstacles, died=state.died or _has_a_new_login(program))
        if not isinstance(state, Finished):
            # In a pane it is still there, and might go on by itself.
            await program.stop()
        env = await environment(call)
        with call.write() as tx:
            metering.charge(tx, opened, self.choice.profile, state)
        interrupted = bool(call.recall(f"{self.name}/interrupted"))
        log = "" if isinstance(state, Finished) else "\n".join(agent.story()[-_LINES_OF_THE_LOG:])

        def end(tx: Transaction) -> dict[str, object]:
            ending = self._end(tx, state, interrupted, env, provider)
            self._note_progress(tx, state, ending, env.mask.text(log))
            return ending.model_dump()

        return call.remember(f"{self.name}/ended", end)

    @property
    def _has_sessions(self) -> bool:
        return "resume" in kind_of(self.choice.profile).sessions

    def _program(self) -> Child:
        return child(self.call, self.name, takeover.home_of(self.call.services, self._record()))

    def _record(self) -> AgentRecord:
        with self.call.read() as tx:
            return tx.agents.get(self.agent)

    def _is_confined(self, directory: Path) -> bool:
        return has_seat(self.choice.profile) and confinement_in(self.call, directory) is not None

    def _watch(self) -> ObstacleWatch:
        return ObstacleWatch(self.call, self._record(), self.choice.profile)

    async def wait_for_people(self) -> None:
        self.call.heed()
        await takeover.leave_alone(self.call, self.agent)
        with self.call.read() as tx:
            self._wait_if_interrupted(tx)

    async def wait_for_room(self) -> None:
        """In the budget, and among the lanes."""
        call, record = self.call, self._record()
        call.mind_budget(for_a_turn=bool(self.charge), once=self.charge)
        await call.take_seat()
        # A person may have come while it waited for a seat.
        await takeover.leave_alone(call, self.agent)
        if record.turn:
            await Child(Path(record.turn)).stop()

    def _wait_if_interrupted(self, tx: Transaction) -> None:
        if (record := tx.agents.get(self.agent)).interrupted and not agents.waiting_messages(tx, self.agent):
            raise Waiting(f"{record.name} is interrupted; laneherd agent message or resume goes on", held=True)

    def _compose(self, tx: Transaction, program: Child, prompt: Prompt) -> str:
        self._wait_if_interrupted(tx)
        tx.agents.update(self.agent, turn=str(program.directory), interrupted=False, message=None)
        waiting = agents.waiting_messages(tx, self.agent) if prompt.with_messages else []
        messages = tx.messages.all(id=(*prompt.owed, *(message.id for message in waiting)))
        for message in messages:
            tx.messages.update(message.id, turn=str(program.directory))
        said = [m.text if m.sender == "owner" else f"A message from the {m.sender}:\n{m.text}" for m in messages]
        return "\n\n".join(filter(None, ["" if prompt.is_filler and said else prompt.text, *said]))

    async def _turn(self, text: str, patience: float | None, tracing: dict[str, str]) -> Turn:
        call, record = self.call, self._record()
        try:
            served = passed_on(self.choice.profile, call.checkout.root, Path(record.directory), call.checkout.env)
        except Refusal as refusal:
            raise call.park(f"{refusal.cause}; {refusal.next}") from None
        call.services.secrets_read |= served.masked
        env, commands = await environment_of(call, record, served.profile), call.config.commands
        extra = {"LANEHERD_ASK_WAIT": str(patience or ""), "LANEHERD_RESUMED": "" if self.charge else "1", **tracing}
        extra = {name: value for name, value in extra.items() if value} | served.variables
        seat, terminal = takeover.seat_of(call.services, record), takeover.terminal_of(call.services, record)
        if terminal and has_seat(self.choice.profile):
            try:
                await asyncio.to_thread(seat.prepare, terminal, record.name, Path(record.directory), record.kind)
            except Refusal as refusal:
                raise call.park(f"{record.name} gets no pane: {refusal.cause}") from None
        return Turn(
            prompt=text,
            profile=told_of(env.confinement, with_skills(served.profile, call.checkout.root, call.checkout.env)),
            worktree=Path(record.directory),
            checkout=call.checkout.root,
            env={**env.values, "LANEHERD_AGENT": record.name, **extra},
            secrets=env.secrets | served.secrets,
            withheld=env.withheld,
            commands=tuple(commands.install_and_checks.values()),
            session=record.session,
            fork=record.forks and record.session is not None,
            seat=seat.directory if terminal else None,
            confinement=env.confinement,
        )

    async def _follow(self, agent: Agent, program: Child, guard: StashGuard | None, provider: ProviderWatch) -> Ended:
        call, monitor, had_dialogs = self.call, TurnMonitor(self.call, self.agent, self.name), True
        obstacles = self._watch()
        while True:
            state = await asyncio.to_thread(agent.look)
            monitor.take(vitals := agent.vitals())
            provider.take(vitals, isinstance(state, Working))
            await obstacles.look(vitals.failures)
            if guard:
                await guard.look()
            if not isinstance(state, Working):
                await self._yield_to_a_person(state)
                return state
            await heed_in_flight(call, program, self.name)
            if (record := self._record()).interrupted or record.attached:
                call.note(f"{self.name}/interrupted", True)
                await program.stop()
                continue
            if state.dialogs or had_dialogs:
                await dialogs.settle(call, record, agent, self.name, state.dialogs)
                call.doing("working", "its agent is at work")
            had_dialogs = bool(state.dialogs)
            with call.read() as tx:
                asked = tx.requests.find(key=dialogs.own_keys(call), topic="ask", state="open")
                is_to_vet = asked and has_question_to_vet(tx, call.run.id, call.key)
            # Its `ask` holds out for as long as it takes, so nothing more happens until the answer.
            # A question is vetted when the step is entered again.
            if asked and (agent.patience is None or is_to_vet):
                raise waiting_for(asked)
            if await program.wait_for(_LOOK_EVERY):
                await asyncio.sleep(0.01)

    async def _yield_to_a_person(self, state: Ended) -> None:
        call = self.call
        with call.write() as tx:
            withdraw(tx, "the agent's turn has ended", key=dialogs.own_keys(call), topic=dialogs.TOPICS)
        if isinstance(state, Halted):
            call.remember(
                f"{self.name}/halted", lambda tx: takeover.take_over(tx, tx.agents.get(self.agent), tx.now).id
            )
        if (await takeover.check_takeover(call.services, self.agent)).taken_over and not call.recall(
            f"{self.name}/interrupted"
        ):
            await takeover.leave_alone(call, self.agent)

    def _end(
        self, tx: Transaction, state: Ended, interrupted: bool, env: Environment, provider: ProviderWatch
    ) -> TurnEnding:
        run, record = self.call.run, tx.agents.get(self.agent)
        forks = record.forks and state.session in (None, record.session)
        session = record.session if forks else state.session
        trouble = state.trouble if isinstance(state, Broke) else None
        reason = env.mask.text(state.reason) if isinstance(state, Broke) else ""
        if trouble or isinstance(state, Limited):
            # One that is refused at the door names no session, and has lost none.
            session = session or record.session
        was_working = limits.setback_of(tx, run, self.choice.name) is None
        provider.end(tx, state, reason)
        tx.agents.update(self.agent, session=session, forks=forks)
        if run.work and not self.call.reviewer:
            tx.works.update(run.work, verified=None)
        if isinstance(state, Finished):
            message = plain(env.mask.text(state.message)[-MAX_MESSAGE:])
            agents.mark_delivered(tx, tx.agents.update(self.agent, message=message, interrupted=False))
            # In a pane it stays for people to read and to talk to, beyond this step.
            tx.children.delete(run=run.id, key=f"{self.call.key}#{self.name}")
            return TurnEnding(message=message)
        cut_short = TurnEnding(
            heard=isinstance(state, Halted) or state.heard,
            keeps_session=session is not None,
            messages=[message.id for message in tx.messages.all(agent=self.agent, turn=record.turn)],
        )
        was_answered = _was_answered(state)
        if isinstance(state, Broke) and trouble == "too_long":
            overflow = "at once" if provider.start.is_fresh and not was_answered else "later"
            return cut_short.model_copy(update={"overflow": overflow, "report": reason, "keeps_session": False})
        if isinstance(state, Broke | Limited) and (trouble or isinstance(state, Limited)):
            lost = 0 if was_answered else self.call.awake_since(provider.start.time)
            first = (self.choice.name, trouble) if trouble and was_working and not was_answered else None
            facts = {"lost": lost, "report": reason, "was_answered": was_answered, "first_refused": first}
            return cut_short.model_copy(update=facts)
        if interrupted or isinstance(state, Limited | Halted) or (isinstance(state, Broke) and state.is_forgotten):
            return cut_short.model_copy(update={"report": reason})
        revivable = self._has_sessions
        if isinstance(state, Vanished):
            return cut_short.model_copy(update={"vanished": True, "died": revivable})
        return cut_short.model_copy(update={"broke": reason, "died": revivable and state.died})

    def _note_progress(self, tx: Transaction, state: Ended, ending: TurnEnding, log: str) -> None:
        """For whoever may take the work over."""
        run, is_lost = self.call.run, self._has_sessions and tx.agents.get(self.agent).session is None
        if ending.message is not None:
            said = ends_of(ending.message, MAX_WORDS)
            change_holder(tx, run, self.agent, hand_over=_SESSION_LOST if is_lost else "", said=said, doing="")
            return
        holder = holder_of(tx, run, self.agent) or Holder()
        # A try that got no answer has only an error to show.
        is_news = not holder.doing or _was_answered(state)
        hand_over = "" if ending.heard and ending.keeps_session else holder.hand_over
        if is_lost and (ending.heard or (isinstance(state, Broke) and state.is_forgotten)):
            hand_over = _SESSION_LOST
        if isinstance(state, Broke) and state.is_forgotten:
            agent = tx.agents.update(self.agent, context=None)
            agents.tell(tx, agent, "agent.handed_over", f"goes on in a fresh session, since {ending.report}")
        if ending.overflow:
            hand_over = "You take over from a session whose context has overflowed."
            agent = tx.agents.update(self.agent, session=None, forks=False, context=None)
            if ending.overflow == "later":
                agents.tell(tx, agent, "agent.handed_over", "goes on in a fresh session, since its prompt was too long")
        change_holder(tx, run, self.agent, hand_over=hand_over, doing=log[-MAX_WORDS:] if is_news else holder.doing)


def _was_answered(state: Ended) -> bool:
    return not isinstance(state, Vanished) and (state.tokens > 0 or state.is_uncounted)


async def _settle(worktree: OwnWorktree, guard: StashGuard | None) -> None:
    await worktree.take_back()
    if guard:
        await guard.mend()


def _has_a_new_login(program: Child) -> bool:
    """A session outside has renewed it. The sandbox still shows the old file, and a new process gets the new one."""
    path, then = json.loads(program.kept(_LOGIN) or '["", null]')
    return bool(path) and list(stamp(path) or ()) != (then or [])
