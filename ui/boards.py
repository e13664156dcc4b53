"""Starting and stopping a board."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from ..adapters.boards import Survey, find_boards, survey
from ..core.board import board_name
from ..core.budget import Budget
from ..core.config import Config, Policy
from ..core.errors import Refusal
from ..core.gate import asks
from ..core.pipeline import Definition
from ..core.pulls import Site, base_ref
from ..core.text import counted, one_line
from ..flows.herding import lane_definition
from ..flows.launching import choices_of, require_agents
from ..flows.outside_work import notice_merges_by_hand
from ..flows.rows import match_rows, reopen, rows_of
from ..flows.starting import conclude, try_house_rules
from ..journal import budgets
from ..journal.events import about_board, emit
from ..journal.records import LIVE, BoardRecord, ProjectRecord
from ..journal.requests import withdraw
from ..journal.transaction import Transaction
from ..journal.wakeups import wake_parked, wake_run
from ..tasks.loading import load_definition
from ..tasks.services import Services
from .forges import forge_for_start, use_forge
from .integrating import has_yet_to_land, starting_ref
from .projects import name_for_board


class PlannedRow(BaseModel):
    lane: str
    work: str
    after: list[str]
    done: bool


class Announcement(BaseModel):
    """What `start` says before anything runs."""

    name: str
    path: str
    base: str
    rows: list[PlannedRow]
    runs: list[str]
    pushes: list[str]
    asks: list[str]


@dataclass(frozen=True)
class Prospect:
    """A board that has been read and found fit to start."""

    project: ProjectRecord
    path: str
    base: str
    config: Config
    pipeline: Definition
    seen: Survey
    uncommitted: list[str]
    site: Site | None
    unpushed: int
    into: str | None
    """The integration branch. `base` is the real base branch."""


async def prospect(
    services: Services, project: ProjectRecord, directory: Path, wanted: str | None, into: str | None, by_owner: bool
) -> Prospect:
    checkout = services.checkout(project.id)
    config, pipeline = checkout.config(), lane_definition(checkout)
    load_definition(checkout, "land-plan")
    await notice_merges_by_hand(services, project.id)
    with services.journal.read() as tx:
        path = _board_path(tx, project, directory, wanted)
        known = tx.boards.find(project=project.id, path=path)
        in_flight = known if known and tx.runs.find(board=known.id, state=LIVE) else None
    base = (in_flight.target or in_flight.base) if in_flight else await checkout.base_branch(config)
    if in_flight and config.base_branch not in (None, base):
        raise Refusal(
            f"{in_flight.name} has work under way for {base}, and base_branch is now {config.base_branch}",
            "set base_branch back until that work is merged",
        )
    site = await forge_for_start(services, project.id, base)
    # Work that is merged so far is on the branch that the board began with, and what follows builds on it.
    begun = in_flight or (known if known and await has_yet_to_land(services, known, site) else None)
    if begun and into not in (None, begun.base if begun.target else None):
        instead = f"delete {begun.base} to give that up" if begun.state == "done" else "wait until that has landed"
        raise Refusal(f"{begun.name} has work for {begun.base}", f"leave --into out, or {instead}")
    into = begun.base if begun and begun.target else into
    ref = base_ref(base, hosted=site is not None)
    start_ref = await starting_ref(services, project.id, site, into, base, by_owner) if into is not None else ref
    async with services.checkout_lock(project.id):
        seen = await survey(checkout, path, start_ref, known.files if known else ())
    try_house_rules(config, seen, board_name(path), base, site is not None)
    require_agents(checkout, choices_of(pipeline, config, [w for w in seen.board.work if not w.builds <= seen.ticked]))
    status = await checkout.git.names("status", "-z", "--no-renames")
    ours = (path, *seen.board.plans, ".laneherd/")
    unseen = [
        entry[3:] for entry in status if not any(own.startswith(entry[3:]) or entry[3:].startswith(own) for own in ours)
    ]
    unpushed = await checkout.git.text("rev-list", "--count", f"{ref}..refs/heads/{base}", ok=None)
    return Prospect(project, path, base, config, pipeline, seen, unseen, site, int(unpushed or 0), into)


def announce(tx: Transaction, board: Prospect) -> Announcement:
    config, seen = board.config, board.seen
    rows = [
        PlannedRow(
            lane=row.lane,
            work=row.title,
            after=[*(f"P{n.number}" + ("" if n.plan == row.plan else f" of {n.plan}") for n in row.needs), *row.gates],
            done=row.builds <= seen.ticked,
        )
        for row in seen.board.work
    ]
    commands = config.commands.named("install", "dev") | config.commands.checks
    to_do = [work for work in seen.board.work if not work.builds <= seen.ticked]
    names = dict.fromkeys(choice.name for choice in choices_of(board.pipeline, config, to_do or [None]))
    runs = (
        [f"the agent{'s' * (len(names) > 1)} {', '.join(names)}, in at most {config.lanes.max} lanes at once"]
        if names
        else []
    )
    runs += [f"{name}: {command}" for name, command in commands.items()]
    if not config.is_checked(board.site is not None):
        runs.append("no test, lint or typecheck command: nothing will be checked, and every merge asks")
    if board.uncommitted:
        runs.append(f"all without what is uncommitted in your checkout: {one_line(', '.join(board.uncommitted), 100)}")
    if board.unpushed:
        runs.append(f"all without {counted(board.unpushed, 'commit')} of your {board.base} that origin does not have")
    runs += [f"smoke test of {target}: {command}" for target, command in config.watch.deploy.smoke.items() if command]
    pushes = [f"nothing: work is squashed into your local branch {board.base}"]
    if site := board.site:
        what = "the plan and each row" if seen.incoming else "each row"
        pushes = [f"a branch and a pull request for {what}, to {site.url}/{site.repo}, merged there into {board.base}"]
    if board.into:
        where = f"{board.site.url}/{board.site.repo}" if board.site else None
        pushes = [
            f"{board.into}, a pull request into it for each row, and last one into {board.base}, to {where}"
            if where
            else f"nothing: work is squashed into your local branch {board.into}"
        ]
    runs += [f"acceptance {name}: {rule.run}" for name, rule in config.merge.acceptance.items() if rule.run]
    return Announcement(
        name=name_for_board(tx, board.project.id, board.path),
        path=board.path,
        base=board.into or board.base,
        rows=rows,
        runs=runs,
        pushes=pushes,
        asks=_what_asks(board),
    )


def start(tx: Transaction, board: Prospect, budget: Budget | None = None, until: float | None = None) -> BoardRecord:
    """Starting a board that is running only tries again what has failed or was refused."""
    project, path = board.project.id, board.path
    use_forge(tx, project, board.site)
    known = tx.boards.find(project=project, path=path)
    record = known or tx.boards.add(
        BoardRecord(project=project, name=name_for_board(tx, project, path), path=path, base=board.base)
    )
    record = tx.boards.update(
        record.id, state="running", base=board.into or board.base, target=board.base if board.into else None,
        due=True, round=record.round + 1, problem=None,
        started_with=board.seen.incoming_key, files=(path, *board.seen.board.plans), hosted=board.site is not None,
    )  # fmt: skip
    reopen(tx, record, board.seen)
    match_rows(tx, record, board.seen)
    wake_parked(tx, project)
    anew = known is None or known.state != "running"
    if anew or budget or until:
        budgets.grant(tx, budgets.of_board(record.id), budget, until)
        withdraw(tx, "the board has a new budget", board=record.id, run=None, topic="budget")
        for run in tx.runs.all(board=record.id, state="waiting"):
            wake_run(tx, run.id)
    if anew:
        emit(tx, about_board(record), "board.started", f"{record.name}, from {path}")
    if not (board.seen.incoming or board.into) and all(work.state == "merged" for work in rows_of(tx, record.id)):
        conclude(tx, record, expects_more=False)
    return record


def _board_path(tx: Transaction, project: ProjectRecord, directory: Path, wanted: str | None) -> str:
    root = Path(project.root)
    if wanted is None:
        unfinished = [board.path for board in tx.boards.all(project=project.id) if board.state != "done"]
        if len(unfinished) > 1:
            raise Refusal(f"several boards are unfinished: {', '.join(unfinished)}", "name one: laneherd start PATH")
        files = [root / path for path in unfinished] or find_boards(root)
        if not files:
            raise Refusal(
                "found no docs/plans/board-*/board.md, board.md or PLAN.md",
                "name a board or a plan: laneherd start PATH",
            )
        file = files[0]
    else:
        file = (directory / wanted).resolve()
        if not file.is_file() and (known := tx.boards.find(project=project.id, name=wanted)):
            file = root / known.path
        elif file.is_dir():
            file /= "board.md"
    if not file.is_relative_to(root):
        raise Refusal(f"{file} is outside the main checkout, {root}", "move it there, and start it from there")
    return file.relative_to(root).as_posix()


def _what_asks(board: Prospect) -> list[str]:
    policy, checked, seen = board.config.approval, board.config.is_checked(board.site is not None), board.seen
    waits: list[str] = []
    if board.into:
        waits.append(f"no merge into {board.into}; at the end, the merge of {board.into} into {board.base}")
    elif board.config.merge.by == "person":
        waits.append("each merge, which is left to you (merge.by: person)")
    else:
        waits += _approvals(board, policy, checked)
    waits += [f'the gate "{gate}"' for row in seen.board.work for gate in row.gates if not row.builds <= seen.ticked]
    return [*waits, "an agent's questions and permission prompts, and work that its repairs cannot mend"]


def _approvals(board: Prospect, policy: Policy, checked: bool) -> list[str]:
    waits: list[str] = []
    if board.seen.incoming:
        files = ", ".join(board.seen.incoming)
        if asks(policy, "merge", checked):
            waits.append(f"one approval to commit {files} to {board.base}; lanes start meanwhile")
        else:
            waits.append(f"not the plan: under approval: never, starting commits {files} to {board.base}")
    if policy == "publish":
        return [*waits, "each piece of work before it is published, and its merge if it has changed since"]
    if asks(policy, "merge", checked):
        return [*waits, "each merge"]
    paths = board.config.always_ask
    return [*waits, f"a merge that changes {', '.join(paths)}" if paths else "no merge (approval: never)"]
