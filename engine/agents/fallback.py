"""Gives an agent's next turn to the profile that can take it, or parks it until one can."""

import asyncio
from contextlib import suppress
from pathlib import Path

from ...adapters.process.children import Child
from ...core.agents.availability import Hindrance, ProfileCandidate, Taker, who_takes
from ...core.agents.profile import Profile
from ...core.agents.routing import Choice
from ...core.agents.stand_ins import account_of, with_fallbacks
from ...core.errors import Refusal
from ...core.pipelines.outcomes import Waiting
from ...core.reasons import Reason
from ...journal import agents, limits, runs
from ...journal.db.conditions import ends_with, is_under, other_than, under
from ...journal.db.transaction import Transaction
from ...journal.events import about_run
from ...journal.orders import PAST_THE_RESERVE
from ...journal.records.agents import AgentRecord
from ...journal.records.runs import RunRecord
from ...journal.requests import withdraw
from ..steps.call import Call
from ..steps.launch import fit_stand_in
from . import takeover
from .holder import Holder, holder_of, keep_holder

BY_HAND = "profiles by hand"
"""The memo of a run with the orders `resume --profile`, each as the profile, who gave it, and whom it replaces."""
_LOGINS = {
    "claude": "claude auth login",
    "codex": "codex login",
    "opencode": "opencode auth login",
    "gemini": "gemini",
    "pi": "pi auth login PROVIDER",
}


async def assign(call: Call, id: str, first: Choice) -> Choice:
    """`first` is the step's. The agent keeps its name, its messages and its directory, whoever takes the turn."""
    holder = _with_orders(call, await _holder(call, id), first)
    with call.read() as tx:
        agent = tx.agents.get(id)
    # A fork's session is what it was spawned for, and means nothing to another profile.
    profiles, unfit = (
        ({first.name: first.profile}, []) if agent.forks and not holder.successors else _able(call, first, holder)
    )
    with call.write() as tx:
        candidates = [_candidate(tx, call, name, profile) for name, profile in profiles.items()]
        taker = who_takes(candidates, _is_new_work(tx, call, agent, holder), tx.now)
        for each in taker.hindrances:
            limits.tell_once(tx, call.run, each, _advice(each, profiles[each.profile]), taker.profile is not None)
        keep_holder(tx, call.run, id, holder)
    if taker.profile is None:
        raise _park(call, taker, profiles, unfit)
    why = _why(taker, holder)
    choice = first
    if taker.profile != first.name:
        profile = profiles[taker.profile]
        choice = Choice(
            name=taker.profile, profile=profile, model_from=profile.model and "profile", replaces=first, why=why
        )
    is_another = agent.choice is not None and agent.choice.name != choice.name
    if is_another or holder.wants_fresh:
        await _clear_the_way(call, agent)
    with call.write() as tx:
        if is_another or holder.wants_fresh:
            holder = _switch(tx, call, tx.agents.get(id), holder, choice, why)
        elif agent.kind != choice.profile.kind:
            tx.agents.update(id, session=None, forks=False, context=None)
        tx.agents.update(id, kind=choice.profile.kind, choice=choice)
        keep_holder(tx, call.run, id, holder.model_copy(update={"profile": choice.name, "why": why}))
        runs.remember(tx, call.run.id, f"{call.key}#agent", lambda: id)
        for request in tx.requests.all(run=call.run.id, key=under(_stem(call)), state="open"):
            if not is_under(request.key, f"{_stem(call)}/{choice.name}"):
                withdraw(tx, f"its work goes on with {choice.name}", id=request.id)
    return choice


def note_begun(tx: Transaction, run: RunRecord, agent: str) -> None:
    """From here on the work finishes, whatever is left of a reserve."""
    holder = holder_of(tx, run, agent) or Holder()
    keep_holder(tx, run, agent, holder.model_copy(update={"has_begun": True}))
    runs.remember(tx, run.lineage, f"begun/{holder.entry}", lambda: True)


async def adopt(call: Call, agent: str) -> None:
    """For a turn that an earlier release has started."""
    holder = await _holder(call, agent)
    with call.write() as tx:
        keep_holder(tx, call.run, agent, holder)
        note_begun(tx, call.run, agent)


async def _holder(call: Call, id: str) -> Holder:
    with call.read() as tx:
        agent, holder = tx.agents.get(id), holder_of(tx, call.run, id)
        entry = tx.queued.find(run=call.run.id, step=call.key, state="running")
        work = tx.works.find(id=call.run.work or 0) if agent.lane else None
        past = tx.messages.newest(1, agent=id, state=other_than("queued"))
        # In a run from before there were holders.
        has_begun = bool(
            holder is None and agent.turn and tx.memos.find(run=call.run.id, key=ends_with(runs.TURN_BEGUN))
        )
    if holder is None:
        start = work.start if work else await call.checkout.git.at(Path(agent.directory)).resolve("HEAD")
        after = past[0].id if past else 0
        return Holder(entry=entry.id if entry else None, start=start, after_message=after, has_begun=has_begun)
    if entry and entry.id != holder.entry:
        kept = {"start", "after_message", "said", "hand_over", "has_begun", "orders"}
        return Holder(entry=entry.id, **holder.model_dump(include=kept))
    return holder


def _with_orders(call: Call, holder: Holder, first: Choice) -> Holder:
    orders: list[tuple[str, str, list[str]]] = call.recall_of_run(BY_HAND) or []
    for name, by, replaced in orders[holder.orders :]:
        if first.name in replaced or not (replaced or call.reviewer):
            why = f"the {by} has said so"
            holder = holder.model_copy(update={"successors": (name,), "why_succeeded": why, "profile": None})
    return holder.model_copy(update={"orders": len(orders)})


def _able(call: Call, first: Choice, holder: Holder) -> tuple[dict[str, Profile], list[str]]:
    """The profiles in the order in which they are asked, and why any other cannot stand in."""
    config, able, unfit = call.config, dict[str, Profile](), list[str]()
    names = with_fallbacks(config.agents, holder.successors or [first.name])
    for name in dict.fromkeys(filter(None, [holder.profile, *names])):
        try:
            able[name] = first.profile if name == first.name else fit_stand_in(call.checkout, config, first, name)
        except Refusal as refusal:
            unfit.append(refusal.cause)
    return able or {first.name: first.profile}, unfit


def _candidate(tx: Transaction, call: Call, name: str, profile: Profile) -> ProfileCandidate:
    account, reserve = account_of(profile), call.config.agents.profiles.get(name, profile).reserve
    setback, windows = limits.setback_of(tx, call.run, name), limits.windows_of(tx, call.run, account)
    return ProfileCandidate(name, setback, account, reserve or 0, windows)


def _is_new_work(tx: Transaction, call: Call, agent: AgentRecord, holder: Holder) -> bool:
    """A review, and an agent that a lane has spawned, are part of work that has begun."""
    begun = tx.memos.find(run=call.run.lineage, key=f"begun/{holder.entry}")
    is_wanted = tx.memos.find(run=call.run.id, key=f"{call.key}#{PAST_THE_RESERVE}")
    return not (begun or is_wanted or call.reviewer or agent.parent or holder.successors)


def _why(taker: Taker, holder: Holder) -> str:
    if taker.hindrances:
        return " and ".join(each.state for each in taker.hindrances)
    return holder.why if taker.profile == holder.profile else holder.why_succeeded


async def _clear_the_way(call: Call, agent: AgentRecord) -> None:
    """Its process and its pane are those of the profile that it had."""
    if agent.turn:
        await Child(Path(agent.turn)).stop()
    if terminal := takeover.terminal_of(call.services, agent):
        with suppress(Refusal):
            await asyncio.to_thread(takeover.seat_of(call.services, agent).leave, terminal)


def _switch(tx: Transaction, call: Call, agent: AgentRecord, holder: Holder, choice: Choice, why: str) -> Holder:
    former, sessions = agent.choice.name if agent.choice else agent.kind, dict(holder.sessions)
    if agent.session and not agent.forks:
        sessions[former] = agent.session, agent.context
    session, context = sessions.pop(choice.name, (None, None))
    if holder.wants_fresh:
        session, context = None, None
    tx.agents.update(agent.id, session=session, context=context, forks=False, answered_by=None, turn=None)
    if why:
        kind = "agent.escalated" if holder.wants_fresh else "agent.fallback"
        agents.tell(tx, agent, kind, f"goes on with {choice.name}, since {why}")
    hand_over = f"You take over from another agent{f', since {why}' if why else ''}." if holder.has_begun else ""
    return holder.model_copy(update={"sessions": sessions, "hand_over": hand_over, "wants_fresh": False})


def _park(call: Call, taker: Taker, profiles: dict[str, Profile], unfit: list[str]) -> Waiting:
    # Its time may run out before any profile is back.
    call.mind_budget()
    reason = "; ".join([*map(str, taker.hindrances), *unfit])
    with call.write() as tx:
        for each in taker.hindrances:
            setback = limits.setback_of(tx, call.run, each.profile)
            if setback and setback.needs_a_person and each.cause != "reserve":
                advice = f"{_advice(each, profiles[each.profile])}\nIts work is parked, and is tried again by itself."
                text, about = limits.described(each.state, advice.strip(), setback), about_run(tx, call.run)
                reason += f" (request {limits.ask_once(tx, call.run, about, _stem(call), each.profile, text).id})"
                break
    told = reason if call.run.work else f"{call.run.name}: {reason}"
    causes = "/".join(f"{each.profile} {each.cause}" for each in taker.hindrances)
    call.tell(f"parked/{causes}", "lane.parked" if call.run.work else "run.parked", told)
    back = min((each.until for each in taker.hindrances if each.cause not in ("login", "credit")), default=None)
    return Waiting(Reason.of("provider", text=reason, back=back), parked=True, until=taker.until)


def _advice(hindrance: Hindrance, profile: Profile) -> str:
    if hindrance.cause == "credit":
        return "Add credit to the account that pays for it."
    if hindrance.cause != "login":
        return ""
    if profile.kind not in _LOGINS:
        return "Log in to the provider that its program uses."
    return f"Run: {_LOGINS[profile.kind]}. If an exported key pays, export a valid one and run laneherd start."


def _stem(call: Call) -> str:
    return f"{call.run.id}/{call.key}#provider"
