"""The API's routes for runs."""

from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from ...adapters.project.checkout import Checkout
from ...core.errors import Refusal
from ...core.inbox.callers import Caller, refuse_lanes
from ...core.pipelines.pipeline import Definition
from ...engine.arrival import Arrival
from ...engine.projects.registry import project_ids_at, registered
from ...engine.steps.launch import choices_of, prepare, reload, require_agents
from ...engine.steps.loading import load_definition, load_for_work
from ...journal import host_moves, hosts, orders
from ...journal.db.transaction import Transaction
from ...journal.runs import definition_of
from ..views.runs import RunView, run_named
from .access import Addresses, Calling, Engine
from .long_polling import wait_until

LISTED = 50

router = APIRouter()


class RunBody(Arrival):
    pipeline: str
    inputs: dict[str, str]


class Order(BaseModel):
    directory: Path
    run: str | None
    verb: Literal["pause", "resume", "cancel", "skip", "retry", "archive", "restore"]
    now: bool = False
    reload: bool = False
    step: str = ""


@router.post("/runs")
async def start(asked: RunBody, caller: Calling, services: Engine, endpoints: Addresses) -> RunView:
    refuse_lanes(caller, "start a run")
    project = await registered(services, asked)
    checkout = services.checkout(project.id)
    launch = prepare(checkout, asked.pipeline, asked.inputs, asked.directory)
    require_agents(checkout, choices_of(launch.loaded.definition, checkout.config()))
    with services.journal.write() as tx:
        return RunView.of(tx, launch.start(tx, project.id, asked.limits(), asked.until), endpoints.ui_url)


@router.get("/runs")
async def runs(
    directory: Path, everything: bool, caller: Calling, services: Engine, endpoints: Addresses
) -> list[RunView]:
    """The newest first: all that have not ended, and the latest that have."""
    refuse_lanes(caller, "list runs")
    projects = await project_ids_at(services, directory)
    with services.journal.read() as tx:
        found = sorted(tx.runs.all(project=projects, archived=(False, everything)), key=lambda run: -run.started)
        shown = [run for index, run in enumerate(found) if everything or index < LISTED or run.ended is None]
        return [RunView.of(tx, run, endpoints.ui_url) for run in shown]


@router.get("/run")
async def one(
    directory: Path, name: str, caller: Calling, services: Engine, endpoints: Addresses, unlike: str | None = None
) -> RunView:
    """With `unlike`, waits a while for a state and reason other than that, and leaves the steps out."""
    refuse_lanes(caller, "read a run")
    projects = await project_ids_at(services, directory)

    def view(tx: Transaction) -> RunView:
        return RunView.of(tx, run_named(tx, projects, name), endpoints.ui_url, with_steps=unlike is None)

    if unlike is not None:
        await wait_until(services.journal, lambda tx: f"{(now := view(tx)).state}: {now.reason}" != unlike)
    with services.journal.read() as tx:
        return view(tx)


@router.post("/run")
async def give(order: Order, caller: Calling, services: Engine, endpoints: Addresses) -> RunView:
    refuse_lanes(caller, f"{order.verb} a run")
    projects = await project_ids_at(services, order.directory)
    with services.journal.read() as tx:
        run = run_named(tx, projects, order.run)
    checkout = services.checkout(run.project)
    load = load_for_work if run.work and caller.kind != "owner" else load_definition
    edited = load(checkout, run.source) if order.reload else None
    with services.journal.write() as tx:
        run = reload(tx, tx.runs.get(run.id), edited) if edited else tx.runs.get(run.id)
        match order.verb:
            case "pause":
                orders.pause(tx, run, order.now)
            case "cancel" if order.now and run.ended is None and hosts.is_lost(tx, run.host):
                host_moves.end_at_once(tx, run, f"cancelled by {caller}")
            case "cancel":
                orders.cancel(tx, run, f"cancelled by {caller}", order.now)
            case "skip":
                _refuse_skipped_guard(definition_of(tx, run.id), order.step, caller, checkout)
                orders.skip(tx, run, order.step)
            case "resume" if not (edited and run.state == "failed"):
                orders.resume(tx, run)
            case "resume" | "retry":
                orders.retry(tx, run)
            case "archive":
                orders.archive(tx, run)
            case "restore":
                orders.restore(tx, run)
        return RunView.of(tx, tx.runs.get(run.id), endpoints.ui_url)


def _refuse_skipped_guard(definition: Definition, name: str, caller: Caller, checkout: Checkout) -> None:
    steps = [step for step in definition.steps() if name in step.labels and caller.kind != "owner"]
    if any(map(definition.guards_review, steps)) and checkout.config().check.reviewers:
        raise Refusal(
            f'skipping "{name}" would leave out the review, which only the owner may do', "ask the owner to skip it"
        )
    if any(map(definition.guards, steps)):
        raise Refusal(
            f'skipping "{name}" would leave out an approval, which only the owner may do',
            'ask the owner to skip it, or pass on their word: laneherd approve ID --relay "what they said"',
        )
