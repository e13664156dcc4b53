"""The settings that a project's owner has accepted, and the decisions that loosen them."""

from copy import deepcopy
from typing import Any

from ..core.config.loosening import Accepted
from .db.transaction import Transaction
from .due import wake_boards, wake_run
from .events import Subject, emit
from .records.inbox import RequestRecord
from .records.merges import AcceptedRecord
from .records.runs import LIVE
from .requests import withdraw


def is_in_force(tx: Transaction, project: str) -> bool:
    """While a board runs, and until its integration branch has landed."""
    if tx.boards.values("id", project=project, state="running"):
        return True
    landing = {id for (id,) in tx.works.values("board", outside="integration", state="started")}
    return any(tx.boards.get(board).project == project for board in landing)


def is_hosted(tx: Transaction, project: str) -> bool:
    return any(site for (site,) in tx.watches.values("site", id=project))


def accepted_of(tx: Transaction, project: str) -> Accepted | None:
    record = tx.accepted.find(id=project)
    return record and Accepted(record.settings, is_hosted(tx, project))


def accept(tx: Transaction, project: str, settings: dict[str, Any]) -> None:
    before = tx.accepted.find(id=project)
    tx.accepted.put(AcceptedRecord(id=project, settings=settings))
    if before and before.request:
        withdraw(tx, "the settings are accepted as they are now", id=before.request)
    if before and before.wanted:
        # What waits may no longer have to.
        for run in tx.runs.all(project=project, state=LIVE):
            wake_run(tx, run.id)
        wake_boards(tx, project)


def accept_requested(tx: Transaction, request: RequestRecord) -> None:
    """Exactly what the request showed, whatever the files say by now."""
    record = tx.accepted.get(request.project)
    if record.request == request.id and record.wanted:
        accept(tx, request.project, record.wanted)
        emit(tx, Subject(request.project), "settings.accepted", f"by {request.decided_by}, in request {request.id}")


def accept_rule(tx: Transaction, project: str, rule: str) -> None:
    """One that `approve --always` has added to the config."""
    if record := tx.accepted.find(id=project):
        settings, wanted = deepcopy(record.settings), deepcopy(record.wanted)
        for each in filter(None, [settings, wanted]):
            each["config"]["agents"]["allow"] = [*dict.fromkeys([*each["config"]["agents"]["allow"], rule])]
        tx.accepted.update(project, settings=settings, wanted=wanted)


def is_rejected(tx: Transaction, project: str) -> bool:
    """Whether the owner has rejected the edit that is in the files."""
    record = tx.accepted.find(id=project)
    return bool(record and record.wanted and tx.requests.find(id=record.request or 0, state="rejected"))
