"""Previews and deploys that are being checked, and the runs that wait for them."""

from .events import Subject, emit
from .notices import clear_notices, raise_notice
from .records import LIVE, ProbeRecord
from .transaction import Transaction
from .wakeups import wake_run

AWAITED = "waits for a probe"
"""The memo of a run that is woken by each."""


def add(tx: Transaction, probe: ProbeRecord) -> ProbeRecord:
    _wake(tx, probe.project)
    return tx.probes.add(probe.model_copy(update={"id": 0, "since": tx.now}))


def end(tx: Transaction, probe: ProbeRecord, fault: str | None) -> str:
    """Returns the headline of its event."""
    if tx.probes.get(probe.id).state != "checking":
        return f"{probe.kind} {probe.label} is superseded"
    tx.probes.update(probe.id, state="failed" if fault else "passed", reason=fault or "")
    work = tx.works.find(id=probe.work or 0)
    is_preview = probe.kind == "preview"
    # A smoke test's notice has to outlast its board.
    board = work.board if work and is_preview else None
    about = Subject(probe.project, board, work.definition.lane or None if work else None)
    verdict = "failed" if fault else "ready" if is_preview else "passed"
    stem = f"{probe.project}/{probe.kind}/{probe.work if is_preview else probe.target}"
    kind, text = f"{probe.kind}.{verdict}", f"{probe.kind} {verdict} {probe.label}"
    data = {"target": probe.target or None, "commit": probe.commit, "url": probe.url or None}
    clear_notices(tx, stem)
    if fault:
        raise_notice(tx, about, f"{stem}/{probe.id}", kind, f"{text}\n{fault}", data)
    else:
        emit(tx, about, kind, text, data=data)
    _wake(tx, probe.project)
    return text


def _wake(tx: Transaction, project: str) -> None:
    for run in tx.runs.all(project=project, state=LIVE):
        if tx.memos.find(run=run.id, key=AWAITED):
            wake_run(tx, run.id)
