"""Recording a decision, by whichever route it came."""

from uuid import uuid4

from ...adapters.project.checkout import Checkout
from ...core.errors import Refusal
from ...core.inbox.callers import ALWAYS, Authority, Caller, Decision, Verb, decide
from ...core.inbox.delegation import Matter
from ...journal import budgets, hosts, orders
from ...journal.accepted_settings import accept_requested, accept_rule
from ...journal.boards import stop_board
from ...journal.db.transaction import Transaction
from ...journal.due import wake_run
from ...journal.events import Subject
from ...journal.holds import look_again
from ...journal.integration_branches import board_landed_by
from ...journal.merges import outlasts_its_head
from ...journal.records.inbox import RequestRecord
from ...journal.records.runs import LIVE
from ...journal.requests import (
    escalate,
    record_decision,
    record_unasked,
    ref_of,
    refuse_closed,
    request_numbered,
    withdraw,
)
from ...journal.skipping import answers_to
from ...journal.sorting import follow_rejection, has_landed
from ..forge.strangers import is_confirmation
from ..lanes.base_moves import notice_base_moves
from ..services import Services
from .delegations import authority_over, matter_of


async def settle(
    services: Services,
    request: RequestRecord,
    verb: Verb,
    text: str,
    caller: Caller,
    relay: str | None = None,
    route: str = "command",
) -> RequestRecord:
    def decided_in(tx: Transaction) -> Decision:
        current = tx.requests.get(request.id)
        authority, options = _authority(tx, current, caller), list(answers_to(tx, current))
        return decide(str(request.id), request.kind, verb, text, caller, relay, route, authority, options)

    if caller.kind == "coordinator" and verb != "reject" and is_confirmation(request):
        cause = f"only the owner can let a stranger's code run, so --relay does not settle request {request.id}"
        raise Refusal(cause, f"ask the owner to run: laneherd approve {request.id}")
    with services.journal.read() as tx:
        decision, ref = decided_in(tx), ref_of(tx, request)
    refuse_closed(request)
    if request.topic == "screen":
        raise Refusal(f"request {request.id} can be settled only in the agent's pane", "laneherd agent attach NAME")
    always = (decision.verdict, decision.text) == ("approved", ALWAYS)
    if always and not request.rule:
        raise Refusal(
            f"no rule for request {request.id} would match another",
            f"allow it once: laneherd approve {request.id}; or write a wider rule under agents.allow",
        )
    if decision.verdict == "approved":
        await _withdraw_if_moved(services, request)
    checkout = services.checkout(request.project)
    commit = request.head or await _commit_at(checkout, ref)
    with services.journal.write() as tx:
        if tx.runs.find(id=request.run, archived=True):
            raise Refusal(f"the run of request {request.id} is archived", f"laneherd restore {request.run}")
        if request.head and decision.verdict == "approved":
            _refuse_while_a_person_has_the_lane(tx, request)
        # Once more, since it may have been escalated meanwhile, or the delegation revoked.
        decided = record_decision(tx, request.id, decided_in(tx), commit)
        if always and request.rule:
            # Within the transaction, so that a file that cannot be edited leaves the request open.
            checkout.allow_always(request.rule)
            accept_rule(tx, request.project, request.rule)
            for other in tx.requests.all(project=request.project, state="open", rule=request.rule):
                wake_run(tx, str(other.run))
        if (decided.topic, decided.state) == ("merge", "rejected"):
            _follow_up_rejection(tx, decided, caller)
        if decided.topic == "budget":
            _follow_up_budget(tx, decided)
        if decided.topic == "gate" and decided.run:
            look_again(tx, decided.project)
        if (decided.topic, decided.state) == ("settings", "approved"):
            accept_requested(tx, decided)
    if decided.topic == "base":
        await notice_base_moves(services, request.project)
    return decided


def hand_to_the_owner(services: Services, caller: Caller, id: str, reason: str) -> RequestRecord:
    if not reason.strip():
        raise Refusal("the reason is empty", "say it in a few words")
    with services.journal.write() as tx:
        return escalate(tx, request_numbered(tx, id).id, reason, str(caller))


def authorise(services: Services, caller: Caller, project: str, topic: str, text: str, relay: str | None) -> None:
    """For an approval that nobody has asked for: refuse it unless it is the caller's to give, and record it."""
    with services.journal.write() as tx:
        authority = authority_over(tx, Matter(project, topic), caller.name)
        decision = decide("", "approval", "approve", "", caller, relay, authority=authority)
        record_unasked(tx, Subject(project), f"{topic}/{uuid4().hex}", text, decision, None, "approval", topic)


def _authority(tx: Transaction, request: RequestRecord, caller: Caller) -> Authority:
    if request.escalation or caller.kind != "coordinator":
        return Authority(request.escalation)
    return authority_over(tx, matter_of(tx, request), caller.name)


async def _commit_at(checkout: Checkout, ref: str) -> str | None:
    """A repository that has gone must not keep its failures from being answered."""
    try:
        return await checkout.git.resolve(ref)
    except Refusal:
        return None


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


def _follow_up_rejection(tx: Transaction, request: RequestRecord, caller: Caller) -> None:
    """No lane owns an integration branch, so its board takes the reason."""
    if (board := board_landed_by(tx, request.work)) and not has_landed(tx, board):
        follow_rejection(tx, board, request, is_the_owners=caller.kind == "owner" or request.relay is not None)


def _follow_up_budget(tx: Transaction, request: RequestRecord) -> None:
    if request.state == "approved":
        budgets.renew(tx, tx.runs.get(request.run).lineage if request.run else budgets.of_board(request.board))
    elif request.run:
        orders.cancel(tx, tx.runs.get(request.run), f"its budget was not renewed: {request.answer}")
    else:
        stop_board(tx, tx.boards.get(request.board))
    renewed = tx.queued.values("board", run=request.run, state="running") if request.state == "approved" else []
    for run in tx.runs.all(project=request.project, state=LIVE):
        if run.agent or (not request.run and run.board == request.board) or (run.board and (run.board,) in renewed):
            wake_run(tx, run.id)


async def _withdraw_if_moved(services: Services, request: RequestRecord) -> None:
    with services.journal.read() as tx:
        work = tx.works.find(id=request.work)
        # For any other branch, its run withdraws the request, and the gate reads the head anew.
        is_here = work and hosts.has_branch(tx, work) and not outlasts_its_head(tx, request)
    if request.head and work and work.branch and is_here:
        head = await services.checkout(request.project).git.branch_head(work.branch)
        if head != request.head:
            with services.journal.write() as tx:
                withdraw(tx, "a new commit supersedes it", id=request.id)
