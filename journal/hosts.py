"""Which host does what. With a journal of its own, an engine does everything."""

from collections import Counter

from sqlalchemy import ColumnElement

from ..core.config.shared_section import least_busy
from ..core.errors import Refusal
from ..core.text import slug, unused
from . import leases
from .db.transaction import Transaction
from .records.boards import LaneRecord, ProjectRecord, WorkRecord
from .records.hosts import CloneRecord, HostRecord
from .records.runs import LIVE, ChildRecord


def join(tx: Transaction, home: str, wanted: str | None) -> str:
    """Returns this host's name, which stays when the machine's changes. `wanted` is the config's."""
    if own := tx.hosts.find(home=home):
        if wanted not in (None, own.name):
            raise Refusal(
                f"this host has joined as {own.name}, and cannot be renamed", f"set shared.host to {own.name}"
            )
        return own.name
    # Also while that one is lost: it may only be asleep.
    if wanted and tx.hosts.find(name=wanted):
        raise Refusal(f"another host is called {wanted}", "give each machine its own shared.host")
    name = wanted or unused(slug(tx.host.partition(".")[0]) or "host", (other.name for other in tx.hosts.all()))
    return tx.hosts.add(HostRecord(name=name, home=home)).name


def is_lost(tx: Transaction, host: str | None) -> bool:
    return host is not None and (known := tx.hosts.find(name=host)) is not None and known.lost is not None


def clone_here(tx: Transaction, project: str) -> CloneRecord | None:
    return tx.clones.find(project=project, host=tx.here) if tx.here else None


def projects_here(tx: Transaction) -> list[ProjectRecord]:
    """Those that have a checkout on this host, with that as their root."""
    if tx.here is None:
        return tx.projects.all()
    return [
        tx.projects.get(each.project).model_copy(update={"root": each.root}) for each in tx.clones.all(host=tx.here)
    ]


def root_here(tx: Transaction, id: str) -> str:
    project = tx.projects.get(id)
    if tx.here is None:
        return project.root
    if (clone := clone_here(tx, id)) is None:
        raise Refusal(f"{project.name} has no clone on this host", "run laneherd up in one")
    return clone.root


def scheduled_here(tx: Transaction) -> tuple[str, ...]:
    return tuple(id for (id,) in tx.projects.values("id", host=tx.here))


def schedules(tx: Transaction, project: str) -> bool:
    return tx.here is None or tx.projects.get(project).host == tx.here


def require_scheduler(tx: Transaction, id: str) -> None:
    if not schedules(tx, id):
        project = tx.projects.get(id)
        there = f"run it on {project.host}, or " * (not is_lost(tx, project.host))
        raise Refusal(
            f"{project.name} is scheduled and merged by the host {project.host}",
            f"{there}take that over here: laneherd worker --schedule",
        )


def take_as_scheduler(tx: Transaction, project: str, name: str, holder: str) -> leases.Lease:
    """A host that has slept may come to a job that it had begun when it still scheduled the project."""
    if not schedules(tx, project):
        raise leases.Fenced(name)
    return leases.take(tx, name, holder)


def reports(tx: Transaction, project: str) -> bool:
    """The scheduling host does. While it is lost another stands in, or nobody would hear of that."""
    if tx.here is None:
        return True
    hosts = [tx.projects.get(project).host, *(clone.host for clone in tx.clones.all(project=project))]
    return hosts[0] is not None and next((host for host in hosts if not is_lost(tx, host)), None) == tx.here


def takers(tx: Transaction, project: str) -> list[str]:
    """The hosts that can be given a lane."""
    return [clone.host for clone in tx.clones.all(project=project, takes=True) if not is_lost(tx, clone.host)]


def free_host(tx: Transaction, project: str, but: str | None = None) -> str | None:
    live = Counter(
        run.host for run in tx.runs.all(project=project, state=LIVE) if run.work and not _is_laneless(tx, run.work)
    )
    return least_busy([host for host in takers(tx, project) if host != but], live)


def is_bound(lane: LaneRecord, work: WorkRecord) -> bool:
    return bool(lane.worktree or work.branch or work.moved_from)


def place(tx: Transaction, work: WorkRecord) -> str | None:
    """The host for work that starts. Only a hosted forge can carry commits from one to another."""
    board = tx.boards.get(work.board)
    if tx.here is None or work.lane is None:
        return tx.here
    lane = tx.lanes.get(work.lane)
    # The board may have given the row to another lane since its branch was made.
    began = tx.runs.get(work.run).host if work.run and work.branch and not work.moved_from else None
    if not (lane.worktree or work.moved_from):
        lane = tx.lanes.update(lane.id, host=began or (board.hosted and free_host(tx, board.project)) or tx.here)
    if began not in (None, lane.host):
        tx.works.update(work.id, worktree=None, moved_from=began)
    return lane.host


def is_here(tx: Transaction, host: str) -> bool:
    """For a lane's or a child's, which on a single machine is the name that it had at the time."""
    return tx.here in (None, host)


def has_branch(tx: Transaction, work: WorkRecord) -> bool:
    """Whether the work's branch is in this host's checkout, where a person could commit to it."""
    if work.outside and tx.boards.get(work.board).hosted:
        return False
    return work.branch is not None and (tx.here is None or tx.runs.find(id=work.run, host=tx.here) is not None)


def children_here(tx: Transaction, run: str, *conditions: ColumnElement[bool]) -> list[ChildRecord]:
    """A lane's test merge runs on the scheduling host."""
    return [child for child in tx.children.all(*conditions, run=run) if is_here(tx, child.host)]


def require_here(host: str | None, here: str | None, what: str) -> None:
    if host != here:
        raise Refusal(f"{what} is on the host {host}", "run the same command there")


def _is_laneless(tx: Transaction, work: int) -> bool:
    return tx.works.get(work).lane is None
