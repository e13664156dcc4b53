"""Which board a caller means."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ...adapters.backlogs.protocol import Backlog
from ...adapters.project.boards import find_boards
from ...adapters.project.checkout import Checkout
from ...adapters.project.files import is_yaml, yaml_file, yaml_files
from ...adapters.project.task_files import PlanningFiles
from ...core.errors import Refusal
from ...core.forge.pulls import Site
from ...journal.db.transaction import Transaction
from ...journal.records.boards import ProjectRecord
from ..services import Services
from ..tickets.backlogs import goal_at, tracked_by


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
    if not file.is_relative_to(checkout.root):
        raise Refusal(f"{file} is outside the main checkout, {checkout.root}", "move it there, and start it from there")
    return Chosen(checkout.name_of(file), "tracker" if is_yaml(file) else "plan")


def _file(tx: Transaction, project: ProjectRecord, checkout: Checkout, wish: BoardChoice) -> Path:
    root, wanted = checkout.root, wish.board
    if wanted is None:
        unfinished = [board.path for board in tx.boards.all(project=project.id) if board.state != "done"]
        if len(unfinished) > 1:
            raise Refusal(f"several boards are unfinished: {', '.join(unfinished)}", "name one: laneherd start PATH")
        if files := [root / path for path in unfinished] or find_boards(root):
            return files[0]
        if len(files := yaml_files(checkout.boards)) > 1:
            raise Refusal(f"there are several tracker boards: {', '.join(f.stem for f in files)}", "name one")
        if not files:
            raise Refusal(
                "found no docs/plans/board-*/board.md, board.md or PLAN.md",
                "name a board or a plan: laneherd start PATH",
            )
        return files[0]
    file = (wish.directory / wanted).resolve()
    if file.is_file():
        return file
    if known := tx.boards.find(project=project.id, name=wanted):
        return root / known.path
    if "/" not in wanted and (tracked := yaml_file(checkout.boards, wanted)).is_file():
        return tracked
    return file / "board.md" if file.is_dir() else file
