"""What the screenshots of an approval show. Their files are the request's attachments."""

from ..core.inbox.screenshots import Screenshots
from . import runs
from .db.transaction import Transaction
from .records.inbox import RequestRecord


def note_screenshots(tx: Transaction, run: str, request_key: str, shown: Screenshots) -> None:
    runs.note(tx, run, _memo(request_key), shown.model_dump(mode="json"))


def screenshots_in(tx: Transaction, request: RequestRecord) -> Screenshots | None:
    """None too once its run is pruned."""
    memo = tx.memos.find(run=request.run, key=_memo(request.key)) if request.run else None
    return memo and Screenshots.model_validate(memo.value)


def _memo(request_key: str) -> str:
    return f"screenshots/in/{request_key}"
