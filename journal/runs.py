"""The life of a run."""

from collections.abc import Callable
from typing import TypeVar, cast
from uuid import uuid4

from ..core.errors import Refusal
from ..core.pipelines.inputs import resolve_inputs
from ..core.pipelines.outcomes import Waiting
from ..core.pipelines.pipeline import ROOT, Definition
from ..core.reasons import Reason
from ..core.scheduling.budget import Budget
from ..core.text import one_line
from . import agents, budgets, hosts, leases, merges, prompt_queue, works
from .db.conditions import json_at, under
from .db.transaction import Transaction
from .due import TAKER, offer_seat, wake_boards, wake_run
from .events import about_run, emit
from .records.agents import AgentRecord
from .records.boards import WorkRecord
from .records.forge import PullRecord
from .records.merges import IN_LINE
from .records.runs import LIVE, Activity, DefinitionRecord, Ending, MemoRecord, RunRecord
from .requests import withdraw

T = TypeVar("T")
AGENT_WANTED = "agent wanted"
"""The memo of a run in which one step has had to wait for the agent of another."""
TURN_BEGUN = "turn begun"
"""The memo of a step whose agent may have heard its prompt."""
JUDGED_BY = "judged by"
"""The memo of the rules under which a run's work was last verified."""
STRANGERS = "warning about "
"""Begins the memo for a head of a pull request. It is empty unless that is a stranger's code."""
CONFIRMED_FOR_THE_SANDBOX = "confirmed for the sandbox"
"""The memo of a run whose owner was told that a stranger's code would run there."""
LANDS_AS = "lands as"
"""Noted before a batch lands: its place there, its commit, the last one's, and the titles of all."""
UNSANDBOXED_MERGE = "merges outside the sandbox"
"""The memo of a run whose step that waits for the merge has `sandbox: false`."""
PROVES = "proof/assignment"
"""The memo of a run that proves a board's base branch."""
TURN_TO_UPDATE = "#turn"
"""Ends the holder's name in the lease that lets one lane at a time take in the base branch."""


def new_id() -> str:
    return uuid4().hex[:12]


def add_run(
    tx: Transaction, run: RunRecord, definition: Definition, budget: Budget | None, until: float | None = None
) -> RunRecord:
    tx.definitions.add(DefinitionRecord(id=run.id, value=definition.journalled()))
    if (budget or until) and not tx.budgets.find(id=run.lineage):
        budgets.grant(tx, run.lineage, budget, until)
    return tx.runs.add(run)


def definition_of(tx: Transaction, run: str) -> Definition:
    if (found := tx.definitions.find(id=run)) is None:
        raise pruned(tx.runs.get(run))
    return Definition.model_validate(found.value)


def pruned(run: RunRecord) -> Refusal:
    cause = f"{run.name} ({run.id}) ended longer ago than history.keep, and its steps are pruned"
    return Refusal(cause, "laneherd decisions still has what was decided in it")


def start_work(tx: Transaction, work: WorkRecord, pipeline: str, definition: Definition) -> RunRecord:
    board = tx.boards.get(work.board)
    title = work.definition.title
    run = RunRecord(
        id=new_id(),
        project=board.project,
        board=board.id,
        work=work.id,
        name=f"{work.definition.lane}: {title}" if work.lane else title,
        pipeline=pipeline,
        source=pipeline,
        inputs=resolve_inputs(definition.pipeline.inputs, {}),
        activity="working" if work.lane else "waiting",
        host=hosts.place(tx, work),
        started=tx.now,
    )
    add_run(tx, run, definition, definition.pipeline.budget)
    works.start(tx, work, run)
    for pull in tx.pulls.all(work=work.id):
        take_back_feedback(tx, pull)
    return run


def take_back_feedback(tx: Transaction, pull: PullRecord) -> None:
    """No agent may have seen what is still unanswered, so it is handed over again."""
    owed = {each.remark.id for each in pull.owed}
    tx.pulls.update(pull.id, owed=(), handed={id: seen for id, seen in pull.handed.items() if id not in owed})


def remember(tx: Transaction, run: str, key: str, find_out: Callable[[], T]) -> T:
    """What was found out under this key the first time. It has to be JSON."""
    memo = tx.memos.find(run=run, key=key) or tx.memos.add(MemoRecord(run=run, key=key, value=find_out()))
    return cast(T, memo.value)


def note(tx: Transaction, run: str, key: str, value: object) -> None:
    """Like `remember`, for a value that moves on."""
    if memo := tx.memos.find(run=run, key=key):
        tx.memos.update(memo.id, value=value)
    else:
        tx.memos.add(MemoRecord(run=run, key=key, value=value))


def at_work(tx: Transaction, project: str) -> set[str]:
    """The runs that count against `lanes.max`."""
    blocked = {run for (run,) in tx.requests.values("run", project=project, state="open")}
    return {run.id for run in tx.runs.all(project=project, state="running", activity="working") if run.work} - blocked


def set_activity(tx: Transaction, id: str, activity: Activity, reason: str) -> None:
    before = tx.runs.get(id)
    tx.runs.update(id, activity=activity, reason=reason)
    if before.activity == "working" != activity:
        offer_seat(tx, before.project)


def rest(tx: Transaction, id: str, waiting: Waiting, wakes: int) -> bool:
    """Put the run to sleep, unless it was woken since it had this many `wakes`."""
    run = tx.runs.get(id)
    if run.wakes != wakes:
        return False
    if run.paused:
        tx.runs.update(id, state="paused", reason="archived" if run.archived else Reason.of("paused"), wake_at=None)
    else:
        tx.runs.update(
            id, state="parked" if waiting.parked else "waiting", reason=waiting.reason, wake_at=waiting.until
        )
    if run.paused or waiting.parked:
        give_up_turn(tx, id)
    offer_seat(tx, run.project)
    return True


def take_turn(tx: Transaction, run: RunRecord, step: str) -> bool:
    """To take in the base branch, which lanes do one at a time. `step` is the run's id and the key of its step."""
    group = f"update:{run.project}:{tx.boards.get(run.board).base}"
    return leases.take_one_of(tx, group, 1, f"{step}{TURN_TO_UPDATE}")


def give_up_turn(tx: Transaction, id: str) -> None:
    for (holder,) in tx.leases.values("holder", holder=under(id)):
        if holder.endswith(TURN_TO_UPDATE):
            leases.release(tx, holder)


def end_run(tx: Transaction, id: str, ending: Ending, reason: Reason | str) -> None:
    """Whoever still executes the run is fenced off, and nothing of it stays in the inbox or the queue."""
    if tx.runs.get(id).state not in LIVE:
        return
    state = "cancelled" if ending == "abandoned" else ending
    run = tx.runs.update(id, state=state, reason=reason, untidy=True, wake_at=None, ended=tx.now)
    withdraw(tx, f"the run ended: {one_line(str(reason), 100)}", run=id)
    release_step(tx, id, ROOT, "the run ended")
    merges.leave_queue(tx, id)
    leases.release(tx, id)
    tx.callers.delete(name=id)
    _end_agents(tx, run)
    if tx.memos.find(run=id, key=TAKER):
        # The queue's board may have run only for the entries that this would have taken.
        wake_boards(tx, run.project)
    if run.work:
        works.end_with(tx, run, ending)
        if (work := tx.works.get(run.work)).outside and work.state in ("failed", "abandoned"):
            merges.detach_pulls(tx, work.id)
    elif tx.memos.find(run=id, key=PROVES):
        # Its board tells what has come of it.
        for board in tx.boards.all(proof=id):
            tx.boards.update(board.id, due=True)
    else:
        told = f"{run.name} ({run.id}) is {state}" + ("" if state == "completed" else f": {reason}")
        data = {"pipeline": run.pipeline, "outputs": run.outputs}
        emit(tx, about_run(tx, run), f"run.{state}", told, wakes=state == "failed", data=data)


def release_step(tx: Transaction, run: str, key: str, reason: str) -> None:
    """Nothing that the step or those inside it have asked for stays open."""
    whole = f"{run}/{key}"
    withdraw(tx, reason, key=under(whole))
    leases.release(tx, whole)
    if tx.merges.find(key=under(whole), state=IN_LINE):
        merges.leave_queue(tx, run)
    for agent in tx.agents.all(step=under(key), run=run):
        tx.agents.update(agent.id, step=None, interrupted=False)
        if tx.memos.find(run=run, key=f"{AGENT_WANTED}/{agent.id}"):
            wake_run(tx, run)
    for alarm in tx.alarms.all(step=under(key), run=run, state="pending"):
        tx.alarms.update(alarm.id, state="cancelled", reason=reason)
    for entry in tx.queued.all(step=under(key), run=run, state="running"):
        if entry.land:
            prompt_queue.let_go(tx, entry, reason)
        elif tx.memos.find(run=run, key=f"{entry.step}#{TURN_BEGUN}"):
            prompt_queue.cut_short(tx, entry, reason)
        else:
            prompt_queue.put_back(tx, entry)
    for step in tx.steps.all(key=under(key), run=run, state="started"):
        tx.steps.update(step.id, state="stopped", ended=tx.now)


def _end_agents(tx: Transaction, run: RunRecord) -> None:
    """A spawned one waits for a message, and a lane's for the lane's next work."""
    reason = f"its run is {run.state}"
    for agent in tx.agents.all(run=run.id, closed=None, origin=("pipeline", "spawned")):
        if agent.origin == "spawned" and run.state != "completed":
            agents.give_up_messages(tx, agent, reason)
        elif agent.origin == "pipeline" and not (agent.lane and run.state == "completed"):
            agents.close(tx, agent, reason)
    if run.agent:
        _wake_after_a_spawn(tx, tx.agents.get(run.agent))


def _wake_after_a_spawn(tx: Transaction, ended: AgentRecord) -> None:
    """Those who wait for its result, for its directory and for its place."""
    lanes = [work.run for work in tx.works.all(worktree=ended.directory, state="started")]
    waiting = tx.runs.all(project=ended.project, state="waiting", reason=json_at(("code",), "no_agent_slot"))
    queue = [run for run in waiting if run.agent and tx.agents.get(run.agent).depth == ended.depth]
    first = min(queue, key=lambda run: (run.started, run.id), default=None)
    for run in filter(None, [ended.parent, *lanes, first and first.id]):
        wake_run(tx, run)
