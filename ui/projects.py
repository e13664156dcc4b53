"""Which project a caller is in."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from ..adapters.checkout import Checkout
from ..core.board import board_name
from ..core.budget import Budget
from ..core.errors import Invalid, Refusal
from ..core.text import slug, unused
from ..core.yaml_file import Document
from ..flows.project_files import read_project
from ..journal.channels import try_again
from ..journal.records import BoardRecord, ProjectRecord, WatchRecord
from ..journal.sources import wake_failing_sources
from ..journal.transaction import Transaction
from ..journal.wakeups import wake_boards, wake_parked
from ..tasks.services import Services

T = TypeVar("T")


class Arrival(BaseModel):
    """A caller who hands over an environment, and may set limits for what is started."""

    directory: Path
    env: dict[str, str]
    budget: dict[str, str] = {}
    until: float | None = None

    def limits(self) -> Budget | None:
        try:
            return Document("", self.budget).read(Budget) if self.budget else None
        except Invalid as invalid:
            raise Refusal(
                f"--budget: {invalid.problems[0].message}", "write it like --budget turns=20,tokens=2M,time=4h"
            ) from None


async def registered(services: Services, arrival: Arrival) -> ProjectRecord:
    project = await register(services, arrival.directory, arrival.env)
    if project is None:
        raise Refusal(f"{arrival.directory} is not in a git repository", "change to one, or run: git init")
    return project


async def register(services: Services, directory: Path, env: Mapping[str, str]) -> ProjectRecord | None:
    """None outside a repository. A repository that was moved stays the same project, and a copy is a new one."""
    checkout = await Checkout.around(directory, env)
    if checkout is None:
        return None
    async with services.checkout_lock("register"):
        project = await _stored(services, checkout)
        if project and project.root != str(checkout.root):
            former = await Checkout.around(Path(project.root), env)
            if former and former.root != checkout.root and await former.stored_id() == project.id:
                project = None
            else:
                await checkout.git.run("worktree", "repair", ok=None)
        id = project.id if project else await checkout.store_new_id()
        services.environments[id] = env
        with services.journal.write() as tx:
            if project is None:
                name = unused(slug(checkout.root.name) or "project", (other.name for other in tx.projects.all()))
                tx.projects.add(ProjectRecord(id=id, name=name, root=str(checkout.root)))
                tx.watches.add(WatchRecord(id=id))
            take_up_secrets(tx, id)
            wake_boards(tx, id)
            project = tx.projects.update(id, root=str(checkout.root))
        read_project(services, id)
        return project


def only_project(projects: Sequence[T]) -> T:
    if len(projects) != 1:
        raise Refusal("no project is known here", "run it in a checkout where you have run laneherd up or start")
    return projects[0]


async def projects_at(services: Services, directory: Path | None) -> list[ProjectRecord]:
    """The one that `directory` is in, if it is known; all of them from outside a repository."""
    checkout = directory and await Checkout.around(directory, os.environ)
    if checkout is None:
        with services.journal.read() as tx:
            return tx.projects.all()
    project = await _stored(services, checkout)
    return [project] if project and project.root == str(checkout.root) else []


def boards_named(
    tx: Transaction, projects: list[ProjectRecord], directory: Path, wanted: str | None
) -> list[BoardRecord]:
    """`wanted` is a board's name or its file."""
    boards = tx.boards.all(project=tuple(project.id for project in projects))
    if wanted is None:
        return boards
    file = (directory / wanted).resolve()
    found = [b for b in boards if Path(tx.projects.get(b.project).root, b.path) == file] or [
        b for b in boards if b.name == wanted
    ]
    if not found:
        raise Refusal(f'no board "{wanted}" has been started here', "laneherd status")
    return found


def name_for_board(tx: Transaction, project: str, path: str, goal: str | None) -> str:
    known, usual = tx.boards.find(project=project, path=path), board_name(f"{goal}.md" if goal else path)
    return known.name if known else unused(usual, (board.name for board in tx.boards.all(project=project)))


async def _stored(services: Services, checkout: Checkout) -> ProjectRecord | None:
    id = await checkout.stored_id()
    with services.journal.read() as tx:
        return tx.projects.find(id=id)


def take_up_secrets(tx: Transaction, project: str) -> None:
    """What may have lacked one is tried again."""
    wake_parked(tx, project)
    wake_failing_sources(tx, project)
    try_again(tx, project)
    if tx.watches.get(project).down_since:
        tx.watches.update(project, due=True)
