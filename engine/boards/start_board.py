"""Starting a board, whatever its work comes from."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from ...adapters.git.runner import Git
from ...adapters.process.isolation import require_own_code
from ...adapters.project.checkout import Checkout
from ...adapters.project.manifests import tree_in
from ...core.agents.routing import Choice
from ...core.checks.packages import KINDS
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.pulls import Site, base_ref_on
from ...core.hashes import short_hash
from ...core.merge.approval_policy import reviewers_for
from ...core.scheduling.budget import Budget
from ...core.setup.findings import Finding
from ...core.text import unused
from ...journal import budgets, host_moves, hosts
from ...journal.accepted_settings import accepted_of
from ...journal.bases import redo_undone
from ...journal.db.transaction import Transaction
from ...journal.due import wake_parked, wake_run
from ...journal.events import about_board, emit
from ...journal.holds import described, holds_on
from ...journal.orders import retry_failures
from ...journal.records.boards import BoardRecord, ProjectRecord
from ...journal.records.runs import LIVE
from ...journal.requests import withdraw
from ..forge.selection import forge_for_start, use_forge
from ..lanes.base_moves import notice_base_moves
from ..lanes.screenshots import screenshots_finding
from ..projects.registry import name_for_board
from ..projects.settings_review import Settings, accept_at_start, ask_again, loosened_by, may_accept, settings_in_files
from ..projects.sync import read_project
from ..services import Services
from ..steps.launch import PipelineLaunch, choices_of, prepare, require_agents
from ..steps.loading import load_definition
from ..steps.obstacles import try_all_again
from ..steps.sandbox import sandbox_finding
from .base_choice import BaseChoice, choose_base, unseen_commits
from .errands import reopen_errands
from .hand_edits import notice_merges_by_hand
from .integration_branch import dated_branch, has_yet_to_land, refuse_sharing_with_a_night, starting_ref
from .kinds import kind_of
from .lookup import BoardChoice, Chosen, chosen_board
from .night import begin_night, left_out
from .proof import PIPELINE, ProofOrder, begin_proof, give_up_proof
from .protocol import BoardKind, StartPreview
from .start_work import Rules, rules_for, try_house_rules


class StartWish(BoardChoice):
    base: str | None = Field(default=None, max_length=200)
    red_base: bool = False
    night: bool = False


@dataclass(frozen=True)
class NightPlan:
    left_out: dict[str, str]
    """By key, why a row cannot be built."""
    asking: list[str]
    """The pipelines with a step that may wait for a person."""
    hold: str | None


@dataclass(frozen=True)
class StartPlan:
    """A board that has been read and found fit to start."""

    project: ProjectRecord
    chosen: Chosen
    base: str
    config: Config
    name: str
    choices: list[Choice]
    plans_first: int
    """How many pieces of work will."""
    reviewers: list[str]
    unreviewed: list[str]
    """The pipelines that would pass over the configured reviewers."""
    kind: BoardKind
    preview: StartPreview
    tip: str
    """The commit at which its lanes would begin."""
    uncommitted: list[str]
    site: Site | None
    unseen: list[str]
    """What it says of the owner's commits that lanes will lack."""
    into: str | None
    """The integration branch. `base` is the real base branch."""
    settings: Settings | None
    """Those that starting it accepts. None if that is not the caller's to do."""
    loosened: list[str]
    packages: list[str]
    """Those that have checks of their own."""
    sandbox: Finding
    screenshots: Finding | None
    choice: BaseChoice
    red_base: bool
    proof: tuple[PipelineLaunch, ProofOrder] | None
    """None if it has nothing to build."""
    pipeline_budgets: list[Budget | None]
    budget: Budget | None
    """What it has so far, if it is running."""
    night: NightPlan | None
    ends_a_night: bool

    @property
    def is_sandboxed(self) -> bool:
        return self.config.sandbox.enabled and self.sandbox.level == "ok"


async def plan_start(services: Services, project: ProjectRecord, wish: StartWish, by_owner: bool) -> StartPlan:
    project = _scheduled_here(services, project)
    with services.journal.read() as tx:
        # Launching a ticket shows no settings, and so is no decision on them.
        accepted = None if may_accept(tx, project.id, by_owner and not wish.launching) else accepted_of(tx, project.id)
    checkout = replace(services.checkout(project.id), accepted=lambda: accepted)
    config = checkout.config()
    rules_for(checkout, config, [])
    load_definition(checkout, "land-plan")
    await asyncio.to_thread(require_own_code, checkout.root, checkout.env, config.commands.install)
    await notice_base_moves(services, project.id)
    await notice_merges_by_hand(services, project.id)
    with services.journal.read() as tx:
        chosen = chosen_board(tx, project, checkout, wish)
        path, name = chosen.path, name_for_board(tx, project.id, chosen.path, chosen.goal)
        known = tx.boards.find(project=project.id, path=path)
        granted = tx.budgets.find(id=budgets.of_board(known.id)) if known and known.state == "running" else None
    if wish.night and chosen.kind != "plan":
        raise Refusal("--night is for plans, since a task or a ticket is told of each merge", "leave it out")
    choice, into, site = await _branches(services, checkout, config, project.id, chosen, known, wish)
    if into is not None:
        await refuse_sharing_with_a_night(services, project.id, site, path, into, wish.night)
    ref = base_ref_on(site, base := choice.branch)
    start_ref = await starting_ref(services, project.id, site, into, base, by_owner) if into is not None else ref
    draft = known or BoardRecord(project=project.id, name=name, path=path, base=base)
    kind = kind_of(services, draft.model_copy(update={"kind": chosen.kind, "base": base}))
    preview = await kind.preview(chosen, site, start_ref)
    is_finished = chosen.kind == "plan" and not preview.incoming and all(row.done for row in preview.rows)
    if is_finished and start_ref == ref and not (known and known.state in ("running", "stopped")):
        # Nothing would be merged into the branch.
        into = None
    try_house_rules(config, preview.facts, site is not None)
    rules, to_do = rules_for(checkout, config, preview.to_do), preview.to_do
    choices = [choice for work in to_do for choice in choices_of(rules.pipeline(work).definition, config, [work])]
    require_agents(checkout, list({choice.model_dump_json(): choice for choice in choices}.values()))
    by_a_model = any(choice.profile.is_a_model for choice in choices)
    reviewers = reviewers_for(config, into_integration_branch=into is not None, by_a_model=by_a_model)
    pipelines = {each.name: each.definition for each in map(rules.pipeline, to_do) if reviewers}
    settings = None if accepted else settings_in_files(services, project.id, rules.pipelines)
    with services.journal.read() as tx:
        loosened = loosened_by(tx, project.id, settings) if settings else []
    tip = await checkout.git.tip(start_ref)
    packages = (await tree_in(checkout.git, tip, tip, config.check.packages.exclude)).packages
    choices = choices or choices_of(rules.pipelines[config.lanes.pipeline].definition, config)
    lanes = [each.definition for each in rules.pipelines.values()]
    launch, order = (
        prepare(checkout, PIPELINE, {}),
        ProofOrder.of(to_do, next(iter(preview.facts), None), choices, lanes),
    )
    order.settings = short_hash(repr((tip, config.model_dump_json(), launch.loaded.definition.journalled())))
    home = chosen.worktree or checkout.root
    return StartPlan(
        project=project,
        chosen=chosen,
        base=base,
        config=config,
        name=name,
        choices=choices,
        plans_first=sum(map(rules.plans_first, to_do)),
        reviewers=[each.name for each in reviewers],
        unreviewed=[name for name, each in pipelines.items() if all(s.uses != "lane.review" for s in each.steps())],
        kind=kind,
        preview=preview,
        tip=tip,
        uncommitted=await _uncommitted(checkout.git.at(home), (path, *preview.own_files, ".laneherd/")),
        site=site,
        unseen=await unseen_commits(checkout, home, base, await checkout.git.tip(ref), site),
        into=into,
        settings=settings,
        loosened=loosened,
        sandbox=await asyncio.to_thread(sandbox_finding, checkout, config),
        screenshots=await screenshots_finding(config, checkout.env),
        packages=[package.directory for package in packages if package.commands.keys() & KINDS],
        choice=choice,
        pipeline_budgets=[rules.pipeline(work).definition.pipeline.budget for work in to_do],
        budget=granted and granted.budget,
        red_base=wish.red_base or bool(known and known.red_base and wish.launching),
        proof=(launch, order) if to_do or chosen.kind == "tracker" or wish.launching else None,
        night=_night_plan(services, draft, preview, rules) if wish.night and into else None,
        ends_a_night=bool(known and known.state == "running" and known.night is not None and not wish.night),
    )


def _night_plan(services: Services, board: BoardRecord, preview: StartPreview, rules: Rules) -> NightPlan:
    with services.journal.read() as tx:
        unbuilt = left_out(tx, board, preview.to_do, preview.merged, rules.plans_first, is_starting=True)
        hold = described([each for each in holds_on(tx, board.project) if not each.cause])
    pipelines = [rules.pipeline(row) for row in preview.to_do if row.key not in unbuilt]
    asking = [each.name for each in pipelines if any(str(s.uses).startswith("ask.") for s in each.definition.steps())]
    return NightPlan(unbuilt, list(dict.fromkeys(asking)), hold)


async def _branches(
    services: Services, checkout: Checkout, config: Config, project: str, chosen: Chosen, known: BoardRecord | None,
    wish: StartWish,
) -> tuple[BaseChoice, str | None, Site | None]:  # fmt: skip
    """The base branch, the integration branch and their forge. A board with work under way keeps its branches."""
    with services.journal.read() as tx:
        in_flight = known if known and tx.runs.find(board=known.id, state=LIVE) else None
    base = await choose_base(
        checkout,
        config,
        chosen,
        known,
        named=wish.base,
        into=(into := wish.into),
        is_under_way=bool(in_flight),
    )
    site = await forge_for_start(services, project, base.branch)
    # Work that is merged so far is on the branch that the board began with, and what follows builds on it.
    begun = in_flight or (known if known and await has_yet_to_land(services, known, site) else None)
    if begun and wish.night and not begun.target:
        raise Refusal(
            f"{begun.name} has work under way for {begun.base}, and a night merges into a branch of its own",
            "let that work land, or end it with laneherd cancel LANE; the night then goes on from its branch",
        )
    if begun and into not in (None, begun.base if begun.target else None):
        instead = f"delete {begun.base} to give that up" if begun.state == "done" else "wait until that has landed"
        raise Refusal(f"{begun.name} has work for {begun.base}", f"leave --into out, or {instead}")
    if begun and begun.target:
        return base, begun.base, site
    if wish.night and into is None:
        into = await dated_branch(services, project, site)
    return base, into, site


async def _uncommitted(git: Git, ours: Sequence[str]) -> list[str]:
    changed = (entry[3:] for entry in await git.names("status", "-z", "--no-renames"))
    return [path for path in changed if not any(own.startswith(path) or path.startswith(own) for own in ours)]


def _scheduled_here(services: Services, project: ProjectRecord) -> ProjectRecord:
    """Among workers alone, the first to start a board schedules."""
    with services.journal.write() as tx:
        if is_first := tx.projects.get(project.id).host is None:
            host_moves.take_over(tx, project.id)
        hosts.require_scheduler(tx, project.id)
        project = tx.projects.get(project.id)
    if is_first:
        read_project(services, project.id)
    return project


def start(
    tx: Transaction,
    board: StartPlan,
    budget: Budget | None = None,
    until: float | None = None,
    ticket: str | None = None,
) -> BoardRecord:
    """Starting a board that is running only tries again what has failed or was refused. `ticket` is being launched."""
    project, path = board.project.id, board.chosen.path
    hosts.require_scheduler(tx, project)
    use_forge(tx, project, board.site)
    if board.settings:
        accept_at_start(tx, project, board.settings)
    elif ticket is None:
        ask_again(tx, project)
    known = tx.boards.find(project=project, path=path)
    name = known.name if known else unused(board.name, (other.name for other in tx.boards.all(project=project)))
    record = known or tx.boards.add(BoardRecord(project=project, name=name, path=path, base=board.base))
    record = tx.boards.update(
        record.id, state="running", base=board.into or board.base, target=board.base if board.into else None,
        due=True, round=record.round + 1, problem=None, hosted=board.site is not None, kind=board.chosen.kind,
        forked=bool(board.site and board.site.fork), has_own_base=board.choice.is_own, red_base=board.red_base,
        night=board.night and tx.now, asked_only=False,
    )  # fmt: skip
    wake_parked(tx, project)
    anew = known is None or known.state != "running"
    if anew or budget or until:
        budgets.grant(tx, budgets.of_board(record.id), budget, until)
        withdraw(tx, "the board has a new budget", board=record.id, run=None, topic="budget")
        for run in tx.runs.all(board=record.id, state="waiting"):
            wake_run(tx, run.id)
    if anew:
        emit(tx, about_board(record), "board.started", f"{record.name}, from {path}")
    if ticket is None:
        retry_failures(tx, record)
        reopen_errands(tx, record)
    if board.night:
        begin_night(tx, record)
    redo_undone(tx, record, ticket)
    board.kind.take_up(tx, record, anew, launching=ticket is not None)
    if anew or ticket is None:
        is_as_before = known and (known.base, known.red_base) == (record.base, record.red_base)
        if not (board.proof and is_as_before):
            give_up_proof(tx, record, "the board was started again")
        if board.proof:
            begin_proof(tx, tx.boards.get(record.id), *board.proof)
        try_all_again(tx, project)
    return tx.boards.get(record.id)
