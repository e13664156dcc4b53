"""The gates of a plan's rows: prerequisites that only a person can confirm."""

from ...core.hashes import short_hash
from ...core.scheduling.schedule import Wait
from ...core.scheduling.work import Work
from ...core.text import one_line
from ...journal.db.transaction import Transaction
from ...journal.events import Subject
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.records.inbox import RequestRecord
from ...journal.requests import raise_request, withdraw


def wait_for_gates(tx: Transaction, board: BoardRecord, work: WorkRecord) -> Wait | None:
    for request in _ask(tx, board, work):
        if request.state == "rejected":
            return Wait(f"its gate was rejected ({one_line(request.answer)}); laneherd start asks again", "board")
        if request.state == "open":
            return Wait(f"waits for its gate, request {request.id}", "outside")
    return None


def closed_gates(tx: Transaction, work: WorkRecord | None, row: Work) -> list[str]:
    """Without asking anybody. `work` is None for a row that the journal does not have yet."""
    if work and _has_passed_before(work):
        return []
    if not (work and row.gates):
        return [*row.gates]
    passed = tx.requests.all(work=work.id, topic="gate", state="approved")
    return [gate for gate in row.gates if not any(each.key.startswith(_stem(work, gate)) for each in passed)]


def _ask(tx: Transaction, board: BoardRecord, work: WorkRecord) -> list[RequestRecord]:
    """They are asked at once, so that the owner can settle them before walking away."""
    if work.definition.ticket or _has_passed_before(work):
        return []
    about = Subject(board.project, board.id, work.definition.lane, work=work.id)
    earlier = tx.requests.all(work=work.id, topic="gate")
    requests: list[RequestRecord] = []
    for gate in work.definition.gates:
        stem = _stem(work, gate)
        same = [request for request in earlier if request.key.startswith(stem)]
        latest = same[-1] if same else None
        if latest and (
            latest.state in ("open", "approved")
            or (latest.state == "rejected" and latest.key.endswith(f"/{board.round}"))
        ):
            requests.append(latest)
            continue
        text = f'{work.definition.title} starts after "{gate}". Is that done?'
        requests.append(raise_request(tx, about, f"{stem}{len(same)}/{board.round}", "approval", "gate", text))
    for request in earlier:
        if request not in requests:
            withdraw(tx, "the gate has left the board", id=request.id)
    return requests


def _has_passed_before(work: WorkRecord) -> bool:
    """An earlier attempt has begun."""
    return work.sorting is not None and work.sorting.earlier is not None


def _stem(work: WorkRecord, gate: str) -> str:
    return f"gate/{work.id}/{short_hash(gate)}/"
