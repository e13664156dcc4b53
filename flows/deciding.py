"""Recording a decision, by whichever route it came."""

from ..core.callers import ALWAYS, Caller, Verb, decide
from ..core.errors import Refusal
from ..journal import budgets, control
from ..journal.events import about_board, emit
from ..journal.records import LIVE, BoardRecord, RequestRecord
from ..journal.requests import record_decision, refuse_closed, withdraw
from ..journal.transaction import Transaction
from ..journal.wakeups import wake_run
from ..tasks.services import Services


async def settle(
    services: Services, request: RequestRecord, verb: Verb, text: str, caller: Caller, relay: str | None = None
) -> RequestRecord:
    decision = decide(str(request.id), request.kind, verb, text, caller, relay)
    refuse_closed(request)
    if request.topic == "screen":
        raise Refusal(f"request {request.id} can be settled only in the agent's pane", "laneherd agent attach NAME")
    always = (decision.verdict, decision.text) == ("approved", ALWAYS)
    if always and not request.rule:
        raise Refusal(f"no rule can describe request {request.id}", f"allow it once: laneherd approve {request.id}")
    if decision.verdict == "approved":
        await _withdraw_if_moved(services, request)
    checkout = services.checkout(request.project)
    with services.journal.write() as tx:
        if tx.runs.find(id=request.run, archived=True):
            raise Refusal(f"the run of request {request.id} is archived", f"laneherd restore {request.run}")
        if request.head and decision.verdict == "approved":
            _refuse_while_a_person_has_the_lane(tx, request)
        decided = record_decision(tx, request.id, decision)
        if always and request.rule:
            # Within the transaction, so that a file that cannot be edited leaves the request open.
            checkout.allow_always(request.rule)
            for other in tx.requests.all(project=request.project, state="open", rule=request.rule):
                wake_run(tx, str(other.run))
        if decided.topic == "budget":
            _follow_up_budget(tx, decided)
        return decided


def stop_board(tx: Transaction, board: BoardRecord) -> None:
    tx.boards.update(board.id, state="stopped", due=True)
    emit(tx, about_board(board), "board.stopped", board.name)


def _refuse_while_a_person_has_the_lane(tx: Transaction, request: RequestRecord) -> None:
    """What they are changing would not be in the commit that is merged."""
    work = tx.works.find(id=request.work or 0)
    for agent in tx.agents.all(lane=work.lane) if work and work.lane else ():
        if agent.held:
            leave = "leave its session" if agent.attached else f"laneherd agent resume {agent.name}"
            raise Refusal(
                f"a person has the agent {agent.name}, and request {request.id} covers nothing that they change",
                f"{leave}; then approve it, or reject it to have their changes committed",
            )


def _follow_up_budget(tx: Transaction, request: RequestRecord) -> None:
    if request.state == "approved":
        budgets.renew(tx, tx.runs.get(request.run).lineage if request.run else budgets.of_board(request.board))
    elif request.run:
        control.cancel(tx, tx.runs.get(request.run), f"its budget was not renewed: {request.answer}")
    else:
        stop_board(tx, tx.boards.get(request.board))
    for run in tx.runs.all(project=request.project, state=LIVE):
        if run.agent or (not request.run and run.board == request.board):
            wake_run(tx, run.id)


async def _withdraw_if_moved(services: Services, request: RequestRecord) -> None:
    with services.journal.read() as tx:
        work = tx.works.find(id=request.work)
    if request.head and work and work.branch:
        head = await services.checkout(request.project).git.branch_head(work.branch)
        if head != request.head:
            with services.journal.write() as tx:
                withdraw(tx, "a new commit supersedes it", id=request.id)
