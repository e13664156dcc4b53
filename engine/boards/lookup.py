"""Which board a caller means."""

import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ...adapters.backlogs.protocol import Backlog
from ...adapters.project.backlog_md import tasks_in
from ...adapters.project.boards import find_boards
from ...adapters.project.checkout import Checkout
from ...adapters.project.files import is_yaml, yaml_file, yaml_files
from ...adapters.project.plan_places import only_file_in, open_plans
from ...adapters.project.task_files import PlanningFiles
from ...core.errors import Refusal
from ...core.forge.pulls import Site
from ...core.plans.plan_summary import read_as
from ...core.text import listed
from ...journal.db.conditions import other_than
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord, ProjectRecord
from ..services import Services
from ..tickets.backlogs import goal_at, tracked_by

_TICK = re.compile(rb"\[[xX]\]")


class BoardChoice(BaseModel):
    directory: Path
    board: str | None = None
    goal: str | None = None
    root: str | None = None
    into: str | None = Field(default=None, max_length=200)
    launching: bool = False
    """For one ticket, and not for all that are ready."""


@dataclass(frozen=True)
class Chosen:
    """The file of a board, which need not have been started."""

    path: str
    """From the project's root, unless it is a goal's in another repository."""
    kind: Literal["plan", "goal", "tracker"]
    planning: PlanningFiles | None = None
    goal: str | None = None
    worktree: Path | None = None
    """The owner's linked worktree from which a plan is read. `path` is then from its root."""

    async def backlog(self, services: Services, project: str, site: Site | None, base: str) -> Backlog:
        if self.planning and self.goal is not None:
            return await goal_at(services, project, site, base, self.planning, self.goal)
        return await tracked_by(services, project, site, self.path)


def chosen_board(tx: Transaction, project: ProjectRecord, checkout: Checkout, wish: BoardChoice) -> Chosen:
    if wish.goal is not None and wish.board is not None:
        raise Refusal("a board and a goal are both named", "name one of them")
    if wish.goal is not None:
        chosen = _goal(checkout, PlanningFiles.at(wish.directory, wish.root), wish.goal)
    elif wish.root is not None:
        raise Refusal("--root goes with --goal", "laneherd start --goal NAME --root DIRECTORY")
    else:
        chosen = _by_file(tx, project, checkout, _file(tx, project, checkout, wish))
        chosen = _beside_the_known(tx.boards.find(project=project.id, path=chosen.path), checkout, chosen)
    if wish.into is not None and chosen.kind != "plan":
        raise Refusal("--into is for plans, since a task or a ticket is told of each merge", "leave it out")
    return chosen


def _goal(checkout: Checkout, planning: PlanningFiles, name: str) -> Chosen:
    return Chosen(checkout.name_of(planning.root / planning.layout.goal_file(name)), "goal", planning, name)


def _by_file(tx: Transaction, project: ProjectRecord, checkout: Checkout, file: Path) -> Chosen:
    if known := tx.boards.find(project=project.id, path=checkout.name_of(file), kind="goal"):
        record = tx.backlogs.get(known.id)
        return _goal(checkout, PlanningFiles(Path(str(record.root))), str(record.goal))
    if (planning := PlanningFiles.around(file.parent)) and (name := planning.goal_in(file)):
        return _goal(checkout, planning, name)
    tree = checkout.in_worktree_of(file)
    if not file.is_relative_to(tree.root):
        raise Refusal(f"{file} is outside the repository, {checkout.root}", "move it there, and start it from there")
    if is_yaml(file):
        # Like all settings, it is read from the main checkout.
        return Chosen(tree.name_of(file), "tracker")
    # In a lane the owner means the board, and not what its agent has made of the plan.
    is_linked = tree.root != checkout.root and tx.works.find(worktree=str(tree.root)) is None
    return Chosen(tree.name_of(file), "plan", worktree=tree.root if is_linked else None)


def _beside_the_known(known: BoardRecord | None, checkout: Checkout, chosen: Chosen) -> Chosen:
    """A board that runs goes on reading its plan where it began: another worktree may have another of that name."""
    if not (known and known.state == "running" and chosen.kind == "plan"):
        return chosen
    worktree = worktree_of(known)
    files = [(each or checkout.root) / known.path for each in (worktree, chosen.worktree)]
    if worktree == chosen.worktree or (chosen.worktree and not files[0].exists()):
        return chosen
    if all(map(Path.is_file, files)) and len({_TICK.sub(b"[ ]", file.read_bytes()) for file in files}) > 1:
        raise Refusal(
            f"the board {known.name} runs from {files[0]}, and {files[1]} differs from that",
            f"start it from there, or give this file another name, or first: laneherd stop {known.name}",
        )
    return replace(chosen, worktree=worktree)


def worktree_of(board: BoardRecord) -> Path | None:
    """The linked worktree from which its plans are read. `files` then lists them there too, by their whole paths."""
    return next((Path(file.removesuffix(board.path)) for file in board.files if file[0] == "/"), None)


def _file(tx: Transaction, project: ProjectRecord, checkout: Checkout, wish: BoardChoice) -> Path:
    def file_of(board: BoardRecord) -> Path:
        worktree = worktree_of(board) if board.kind == "plan" else None
        return (worktree if worktree and worktree.exists() else checkout.root) / board.path

    if (wanted := wish.board) is None:
        boards = tx.boards.all(project=project.id, kind=other_than("queue"))
        unfinished = {board.path: board for board in boards if board.state != "done"}
        if len(unfinished) > 1:
            raise Refusal(f"several boards are unfinished: {', '.join(unfinished)}", "name one: laneherd start PATH")
        here = checkout.in_worktree_of(wish.directory).root
        if files := [*map(file_of, unfinished.values())] or find_boards(here) or find_boards(checkout.root):
            return files[0]
        if len(files := yaml_files(checkout.boards)) > 1:
            raise Refusal(f"there are several tracker boards: {', '.join(f.stem for f in files)}", "name one")
        if not files:
            raise _nothing_named(here, wish.directory)
        return files[0]
    file = (wish.directory / wanted).resolve()
    if file.is_file():
        return file
    if tasks := tasks_in(file):
        return tasks
    if known := tx.boards.find(project=project.id, name=wanted):
        if known.kind == "queue":
            way = "laneherd queue resume continues it, and laneherd queue retry ID tries an entry again"
            raise Refusal(f"{known.name} is the board of the queue of prompts, and has no file to start", way)
        return file_of(known)
    if "/" not in wanted and (tracked := yaml_file(checkout.boards, wanted)).is_file():
        return tracked
    return only_file_in(file, wanted)


def _nothing_named(root: Path, directory: Path) -> Refusal:
    """Another tool's plan is never started unasked: it may be a draft, or someone else's."""
    missing = "found no docs/plans/board-*/board.md, board.md or PLAN.md"
    read = {plan.path: read_as([plan]) for plan in open_plans(root)}
    read |= {name: ["a Backlog.md project"] for name in ("backlog", ".backlog") if tasks_in(root / name)}
    if not read:
        return Refusal(missing, "name a board or a plan: laneherd start PATH")
    paths = [os.path.relpath(root / path, directory.resolve()) for path in read]
    found = [", ".join([path, *lines]) for path, lines in zip(paths, read.values(), strict=True)]
    return Refusal(
        f"{missing}, but these plans have work left:\n{listed(found, 10)}",
        f"name one: laneherd start {shlex.quote(paths[0])}",
    )
