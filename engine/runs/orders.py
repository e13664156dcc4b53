"""Starting a run for a caller, finding the one that they name, and carrying out their orders to it."""

from typing import Literal

from pydantic import BaseModel

from ...adapters.project.checkout import Checkout
from ...core.errors import Refusal
from ...core.inbox.callers import Authority, Caller, decide, refuse_lanes
from ...core.merge.approval_policy import reviewers_for
from ...core.pipelines.pipeline import Definition
from ...core.text import one_line
from ...journal import host_moves, hosts, orders
from ...journal.accepted_settings import accepted_of, is_in_force, is_rejected
from ...journal.db.conditions import either, starts_with
from ...journal.db.transaction import Transaction
from ...journal.events import about_run, emit
from ...journal.records.boards import BoardRecord
from ...journal.records.runs import LIVE, RunRecord
from ...journal.requests import record_decision
from ...journal.runs import definition_of, pruned
from ..agents.reassign import give_by_hand
from ..services import Services
from ..start_request import StartRequest
from ..steps.launch import choices_of, prepare, reload, require_agents
from ..steps.loading import load_definition, load_for_work


class NewRun(StartRequest):
    pipeline: str
    inputs: dict[str, str]


class RunOrder(BaseModel):
    run: str | None
    verb: Literal["pause", "resume", "cancel", "skip", "retry", "archive", "restore"]
    now: bool = False
    reload: bool = False
    step: str = ""
    profile: str | None = None


def start_run(services: Services, project: str, asked: NewRun) -> RunRecord:
    checkout = services.checkout(project)
    launch = prepare(checkout, asked.pipeline, asked.inputs, asked.directory)
    require_agents(checkout, choices_of(launch.loaded.definition, checkout.config()))
    with services.journal.write() as tx:
        return launch.start(tx, project, asked.limits(), asked.until)


def order_run(services: Services, caller: Caller, projects: tuple[str, ...], order: RunOrder) -> RunRecord:
    refuse_lanes(caller, f"{order.verb} a run")
    with services.journal.read() as tx:
        run = run_named(tx, projects, order.run)
    if run.pruned and order.verb not in ("archive", "restore"):
        raise pruned(run)
    checkout = services.checkout(run.project)
    load = load_for_work if run.work and caller.kind != "owner" else load_definition
    edited = load(checkout, run.source) if order.reload else None
    if order.verb == "retry" and run.work:
        _refuse_retry_by_old_settings(services, run, checkout)
    with services.journal.write() as tx:
        run = reload(tx, tx.runs.get(run.id), edited) if edited else tx.runs.get(run.id)
        if order.verb == "resume" and order.profile is not None:
            give_by_hand(tx, checkout, run, order.profile, caller)
        match order.verb:
            case "pause":
                orders.pause(tx, run, order.now)
                if not run.paused:
                    emit(tx, about_run(tx, run), "run.paused", f"{run.name} is paused by {caller}")
            case "cancel" if order.now and run.ended is None and hosts.is_lost(tx, run.host):
                host_moves.end_at_once(tx, run, f"cancelled by {caller}")
            case "cancel":
                orders.cancel(tx, run, f"cancelled by {caller}", order.now)
            case "skip":
                board = tx.boards.find(id=run.board or 0)
                _refuse_skipped_guard(definition_of(tx, run.id), order.step, caller, checkout, board)
                orders.skip(tx, run, order.step)
                if order.step not in run.skips:
                    emit(tx, about_run(tx, run), "run.skipped", f'{run.name} skips "{order.step}", says {caller}')
            case "resume" if not (edited and run.state == "failed"):
                orders.resume(tx, run)
                if run.paused or run.state in ("paused", "parked"):
                    emit(tx, about_run(tx, run), "run.resumed", f"{run.name} is resumed by {caller}")
            case "retry" if failures := tx.requests.all(run=run.id, topic="step", state="open"):
                for request in failures:
                    whose = Authority(request.escalation)
                    decision = decide(str(request.id), "failure", "answer", "retry", caller, None, authority=whose)
                    record_decision(tx, request.id, decision)
            case "resume" | "retry":
                orders.retry(tx, run)
            case "archive":
                orders.archive(tx, run)
            case "restore":
                orders.restore(tx, run)
        return tx.runs.get(run.id)


def retry_row(services: Services, caller: Caller, id: int) -> None:
    """One row of a plan whose run has ended without a merge. It goes on from the step that failed, if one did, and
    else gets a new run on its branch."""
    with services.journal.read() as tx:
        run = tx.runs.get(tx.works.get(id).run)
        goes_on = orders.can_be_retried(tx, run)
    if goes_on:
        order_run(services, caller, (), RunOrder(run=run.id, verb="retry"))
        return
    refuse_lanes(caller, "retry a run")
    _refuse_retry_by_old_settings(services, run, services.checkout(run.project))
    with services.journal.write() as tx:
        orders.run_anew(tx, tx.works.get(id))


def run_named(tx: Transaction, projects: tuple[str, ...], wanted: str | None) -> RunRecord:
    """By its id, the beginning of that, its pipeline or its lane. With no name, the one that has not ended."""
    if run := tx.runs.find(id=wanted):
        return run
    if wanted is None:
        found = tx.runs.all(project=projects, state=LIVE, archived=False)
    else:
        names = {name for (name,) in tx.runs.values("name", project=projects)}
        of_the_lane = tuple(name for name in names if name.lower().startswith(f"{wanted.lower()}: "))
        found = tx.runs.all(either({"pipeline": wanted}, {"name": (wanted, *of_the_lane)}), project=projects)
        # Of several by that name, those that have not ended, else the latest.
        found = [run for run in found if run.ended is None] or sorted(found, key=lambda run: run.started)[-1:]
        found = found or (tx.runs.all(id=starts_with(wanted.lower())) if len(wanted) >= 4 else [])
    if len(found) > 1:
        listed = ", ".join(f"{run.id} ({one_line(run.name, 40)})" for run in found[:10])
        raise Refusal(f"that could be any of the runs {listed}", "name one by its id")
    if not found:
        raise Refusal(
            f'there is no run "{one_line(wanted)}"' if wanted else "no run is under way here", "laneherd runs --all"
        )
    return found[0]


def _refuse_retry_by_old_settings(services: Services, run: RunRecord, checkout: Checkout) -> None:
    """It would fail as before, and end its board again before anyone could approve the edit that was to mend it."""
    with services.journal.read() as tx:
        board, accepted = tx.boards.get(run.board), accepted_of(tx, run.project)
        if accepted is None or board.state != "failed" or is_in_force(tx, run.project) or is_rejected(tx, run.project):
            return
    if edits := checkout.loosened(checkout.config(), accepted):
        raise Refusal(
            f"the config has an edit that waits for the owner ({one_line(str(edits[0]), 200)})",
            f"laneherd start {board.path}, which accepts it and tries the work again",
        )


def _refuse_skipped_guard(
    definition: Definition, name: str, caller: Caller, checkout: Checkout, board: BoardRecord | None
) -> None:
    steps = [step for step in definition.steps() if name in step.labels and caller.kind != "owner"]
    into = bool(board and board.target)
    if any(map(definition.guards_review, steps)) and reviewers_for(
        checkout.config(), into_integration_branch=into, by_a_model=True
    ):
        raise Refusal(
            f'skipping "{name}" would leave out the review, which only the owner may do', "ask the owner to skip it"
        )
    if any(map(definition.guards, steps)):
        raise Refusal(
            f'skipping "{name}" would leave out an approval, which only the owner may do',
            'ask the owner to skip it, or pass on their word: laneherd approve ID --relay "what they said"',
        )
