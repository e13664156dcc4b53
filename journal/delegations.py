"""Granting and revoking delegations, and finding the one that covers a request."""

from ..core.inbox.delegation import Delegation, Matter, Scope, covering
from ..core.times import clock_time
from .db import schema
from .db.transaction import Transaction
from .events import Subject, emit
from .records.inbox import DelegationRecord, RequestRecord


def grant(tx: Transaction, project: str, coordinator: str, scope: Scope, expires: float) -> DelegationRecord:
    record = tx.delegations.add(
        DelegationRecord(
            project=project, coordinator=coordinator, scope=scope.model_dump(), granted=tx.now, expires=expires
        )
    )
    text = f"delegation {record.id}: until {clock_time(expires)}, coordinator {coordinator} may approve: {scope}"
    emit(tx, Subject(project), "delegation.granted", text, wakes=True)
    return record


def revoke(tx: Transaction, record: DelegationRecord, by: str) -> DelegationRecord:
    text = f"delegation {record.id} to coordinator {record.coordinator} is revoked by {by}"
    emit(tx, Subject(record.project), "delegation.revoked", text)
    return tx.delegations.update(record.id, revoked=tx.now)


def standing(tx: Transaction, projects: tuple[str, ...]) -> list[DelegationRecord]:
    return tx.delegations.all(schema.delegations.c.expires > tx.now, project=projects, revoked=None)


def delegation_for(tx: Transaction, matter: Matter, coordinator: str) -> Delegation | str:
    """Or why there is none."""
    known = [
        Delegation(each.id, each.project, each.coordinator, Scope(**each.scope), each.expires, each.revoked)
        for each in tx.delegations.all()
    ]
    return covering(known, matter, coordinator, tx.now)


def may_merge(tx: Transaction, approval: RequestRecord) -> bool:
    """Whether whoever gave this approval could have approved a merge."""
    return not approval.delegation or "merge" in Scope(**tx.delegations.get(approval.delegation).scope).kinds


def matter_of(tx: Transaction, request: RequestRecord) -> Matter:
    work = tx.works.find(id=request.work or 0)
    return Matter(
        project=request.project,
        kind=request.topic if request.kind == "approval" else request.kind,
        board=tx.boards.get(request.board).name if request.board else None,
        lane=request.lane,
        paths=request.paths,
        plan=work.definition.plan if work and work.lane else None,
    )
