"""Gives work to another profile for good: to a stronger one after repairs that fail, or by hand."""

from ...adapters.project.checkout import Checkout
from ...core.agents.routing import Choice
from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...core.pipelines.pipeline import PROMPT
from ...journal import runs
from ...journal.db.conditions import IS_SET, under
from ...journal.db.transaction import Transaction
from ...journal.records.runs import RunRecord
from ..steps.call import Call
from ..steps.launch import fit_stand_in
from .fallback import BY_HAND
from .holder import change_holder, holder_of


def escalate(call: Call, why: str) -> bool:
    """Whether an agent that has made the repair of this try hands its work to a stronger one."""
    if (known := call.recall("escalates")) is not None:
        return known
    with call.read() as tx:
        memos = tx.memos.all(run=call.run.id, key=under(f"{call.key}/+repair"))
        repairers = tx.agents.all(id=tuple(memo.value for memo in memos if memo.key.endswith("#agent")))
        left = [each for each in repairers if not ((own := holder_of(tx, call.run, each.id)) and own.is_escalated)]
    successors = {each.id: names for each in left if each.choice and (names := _successors(call, each.choice))}

    def hand_on(tx: Transaction) -> bool:
        for id, names in successors.items():
            change_holder(
                tx, call.run, id, successors=names, why_succeeded=why, profile=None, is_escalated=True, wants_fresh=True
            )
        return bool(successors)

    return call.remember("escalates", hand_on)


def give_by_hand(tx: Transaction, checkout: Checkout, run: RunRecord, name: str, caller: Caller) -> None:
    """It replaces the profile of each step that has an agent now, or else that of all but the reviewers."""
    config = checkout.config()
    settings = config.agents
    settings.profile(name)
    if all(step.uses not in (PROMPT, "lane.review", "queue.next") for step in runs.definition_of(tx, run.id).steps()):
        raise Refusal(f"{run.name} ({run.id}) has no agent", f"laneherd resume {run.id}")
    busy = [agent.choice.first for agent in tx.agents.all(run=run.id, step=IS_SET) if agent.choice]
    known = busy or [agent.choice.first for agent in tx.agents.all(run=run.id, closed=None) if agent.choice]
    for first in known or [Choice(name=name, profile=settings.profile(name), model_from=None)]:
        fit_stand_in(checkout, config, first, name)
    earlier = runs.remember(tx, run.id, BY_HAND, list[object])
    runs.note(tx, run.id, BY_HAND, [*earlier, [name, str(caller), [first.name for first in busy]]])


def _successors(call: Call, choice: Choice) -> tuple[str, ...]:
    """The `escalate` of the first profile, or else of its stand-in. The first one's fallbacks follow, since the
    stronger one often shares its login and its limits."""
    settings = call.config.agents
    names = (settings.profiles.get(each.name, each.profile).escalate for each in (choice.first, choice))
    if (name := next(filter(None, names), None)) is None:
        return ()
    try:
        fit_stand_in(call.checkout, call.config, choice.first, name)
    except Refusal as refusal:
        call.tell("no escalation", "agent.not_escalated", f"the work is not escalated: {refusal.cause}")
        return ()
    return name, *settings.profiles.get(choice.first.name, choice.first.profile).fallback
