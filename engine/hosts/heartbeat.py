"""Sends this host's heartbeat, and detects hosts whose own has stopped."""

from dataclasses import dataclass, field

from ...core.config.shared_section import BEAT
from ...core.text import one_line
from ...journal import host_moves
from ...journal.db.transaction import Transaction
from ...journal.events import Subject, emit
from ...journal.records.hosts import HostRecord
from ...journal.records.runs import LIVE
from ...journal.requests import clear_notices, raise_notice
from ...journal.runs import give_up_turn
from ..services import Services


@dataclass
class HostMonitor:
    """Silence is counted in our own looks. So neither our own sleep nor the journal's outage loses us a host."""

    services: Services
    lost_after: float
    _heard: dict[str, tuple[int, int]] = field(default_factory=dict[str, tuple[int, int]])
    """By host, its beats, and for how many looks they have stood still."""

    async def look(self) -> None:
        with self.services.journal.write() as tx:
            _beat(tx, tx.hosts.get(tx.here))
            for host in tx.hosts.all():
                beats, looks = self._heard.get(host.name, (None, 0))
                self._heard[host.name] = host.beats, (looks := looks + 1 if beats == host.beats else 0)
                if host.lost is None and looks * BEAT >= self.lost_after:
                    host = tx.hosts.update(host.name, lost=tx.now)
                if host.lost is not None:
                    _handle_lost(tx, host)


def _beat(tx: Transaction, own: HostRecord) -> None:
    for clone in tx.clones.all(host=own.name) if own.lost else ():
        if tx.requests.find(key=_key(clone.project, own)):
            emit(tx, Subject(clone.project), "host.back", f"{own.name} is back", data={"host": own.name})
        clear_notices(tx, _stem(clone.project, own))
    tx.hosts.update(own.name, beats=own.beats + 1, lost=None)


def _handle_lost(tx: Transaction, host: HostRecord) -> None:
    """Frees what a lost host holds up, and raises a notice in each project where work waits for it."""
    host_moves.hand_on_unbegun(tx, host.name)
    for run in tx.runs.all(host=host.name, state=LIVE):
        give_up_turn(tx, run.id)
    for clone in tx.clones.all(host=host.name):
        if stranded := _stranded(tx, clone.project, host.name):
            text = "\n".join([f"the host {host.name} is lost. All goes on by itself if it comes back.", *stranded])
            about = Subject(clone.project)
            raise_notice(tx, about, _key(clone.project, host), "host.lost", text, {"host": host.name})
        else:
            clear_notices(tx, _stem(clone.project, host))


def _stranded(tx: Transaction, project: str, host: str) -> list[str]:
    lanes = [lane.name for lane in host_moves.lanes_on(tx, project, host)]
    runs = [run.id for run in tx.runs.all(project=project, host=host, state=LIVE, work=None, archived=False)]
    is_needed = tx.projects.get(project).host == host and (
        tx.boards.find(project=project, state="running")
        or tx.merges.find(project=project, state=("queued", "held"))
        or tx.sources.find(project=project, removed=False)
        or tx.triggers.find(project=project)
    )
    lines: list[str] = []
    if is_needed:
        lines.append("Nothing is scheduled or merged. To take that over, on another host: laneherd worker --schedule")
    if lanes:
        lines.append(f"Its lanes: {one_line(', '.join(lanes))}. To go on elsewhere: laneherd lane move --from {host}")
    if runs:
        lines.append(f"Its runs: {one_line(', '.join(runs))}. To give one up: laneherd cancel ID --now")
    return lines


def _stem(project: str, host: HostRecord) -> str:
    return f"{project}/host/{host.name}"


def _key(project: str, host: HostRecord) -> str:
    return f"{_stem(project, host)}/{host.lost}"
