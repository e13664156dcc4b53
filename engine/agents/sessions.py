"""Finds the agent that a step talks to, and queues a spawned one that is over the cap."""

from pathlib import Path

from ...adapters.agents import refuse_unenforceable
from ...core.agents.routing import Choice, choose
from ...core.errors import Invalid
from ...core.pipelines.outcomes import Waiting
from ...core.reasons import Reason
from ...core.text import slug, unused
from ...journal import agents, runs
from ...journal.db.transaction import Transaction
from ...journal.hosts import key_on
from ...journal.records.agents import AgentRecord
from ...journal.records.runs import LIVE, RunRecord
from ..steps.call import LOOK_AGAIN, Call
from ..steps.lane import Lane


def choice_for(
    call: Call, profile: str | None, model: str | None, effort: str | None, labels: tuple[str, ...]
) -> Choice:
    """A step keeps the settings that it began with."""
    if known := call.recall("choice"):
        return Choice.model_validate(known)
    work = call.work.definition if isinstance(call, Lane) else None
    try:
        choice = choose(call.config.agents, work, profile, model, effort, labels)
    except Invalid as invalid:
        raise call.park(f"its profile cannot be read, and it goes on once that is mended: {invalid.cause}") from None
    if call.run.agent and choice.model_from == "step":
        choice = choice.model_copy(update={"model_from": "spawn"})
    refuse_unenforceable(choice.name, choice.profile)
    call.note("choice", choice.model_dump(mode="json"))
    return choice


def wait_for_admission(call: Call) -> None:
    """Spawned agents start in order. Each depth has the whole cap, so that none waits for ever on its own child."""
    if not call.run.agent or call.recall("admitted"):
        return
    settings = call.config.agents
    with call.read() as tx:
        depth = tx.agents.get(call.run.agent).depth
        peers = [
            run
            for run in tx.runs.all(project=call.run.project, state=LIVE, archived=False)
            if run.agent and tx.agents.get(run.agent).depth == depth
        ]
    ahead = sum((run.started, run.id) < (call.run.started, call.run.id) for run in peers)
    if settings.kill_switch or ahead >= settings.max_parallel:
        reason = Reason.of("no_agent_slot", max_parallel=None if settings.kill_switch else settings.max_parallel)
        raise Waiting(reason, held=True, until=call.now + LOOK_AGAIN)
    call.note("admitted", True)


def session_for(call: Call, choice: Choice, slot: str, slot_name: str, directory: Path | None) -> AgentRecord | None:
    """None while it is busy with another step. `directory` is a worktree of the step's own."""
    # A branch that no lane owns is judged too.
    lane = call.record if isinstance(call, Lane) and (call.work.lane or not call.reviewer) else None
    # A lane's own session goes on with its next work, on the same host.
    owner = key_on(call.run.host, f"lane:{lane.id}") if lane and not slot else f"{call.run.id}/{slot}"
    id = f"{owner}/{choice.name}"
    id = call.run.agent if call.run.agent and not slot else id
    usual = call.worktree.path if isinstance(call, Lane) and not directory else call.directory
    with call.write() as tx:
        agent = tx.agents.find(id=id)
        if agent is None or (agent.closed and agent.origin == "pipeline"):
            stem = lane.name if lane else f"{slug(call.run.pipeline, 20) or 'run'}-{call.run.id[:4]}"
            name = _free_name(tx, call.run, lane and lane.id, "-".join(filter(None, [stem, slug(slot_name, 20)])))
            agent = agent or tx.agents.add(
                AgentRecord(
                    id=id, project=call.run.project, name=name, kind="", directory="", host=tx.here, started=tx.now
                )
            )
            agent = tx.agents.update(id, name=name, host=tx.here, closed=None, untidy=False, reason="")
        if agent.step and (agent.run, agent.step) != (call.run.id, call.key):
            runs.remember(tx, call.run.id, f"{runs.AGENT_WANTED}/{id}", lambda: True)
            return None
        in_lane = lane.id if lane and not directory else None
        place = directory or (agent.directory if agent.origin == "spawned" else usual)
        # Whether a profile that stands in keeps the work is decided before each turn.
        if agent.choice and agent.choice.replaces:
            choice = agent.choice
        # A lane that was closed begins anew.
        goes_on = agent.kind == choice.profile.kind and (agent.lane is not None or in_lane is None)
        session, context = (agent.session, agent.context) if goes_on else (None, None)
        return tx.agents.update(
            id, run=call.run.id, step=call.key, lane=in_lane, kind=choice.profile.kind, choice=choice,
            directory=str(place), session=session, context=context,
        )  # fmt: skip


def _free_name(tx: Transaction, run: RunRecord, lane: int | None, wanted: str) -> str:
    for former in tx.agents.all(lane=lane or 0, name=wanted, closed=None):
        if former.run != run.id:
            agents.close(tx, former, "its lane goes on with another profile")
    return unused(wanted, (agent.name for agent in tx.agents.all(project=run.project, closed=None)))
