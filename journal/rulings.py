"""The verdicts on the rules of `ask_when`. Each is kept as a question that its judge has answered."""

from collections.abc import Sequence

from ..core.inbox.callers import Decision
from ..core.merge.ask_when import Ruling
from .db.transaction import Transaction
from .events import about_run, emit
from .records.inbox import RequestRecord
from .records.runs import RunRecord
from .requests import record_unasked

TOPIC = "ask_when"


def record_ruling(
    tx: Transaction, run: RunRecord, key: str, judge: str, rules: Sequence[str], fork: str, head: str, ruling: Ruling
) -> None:
    about, title = about_run(tx, run), tx.works.get(run.work).definition.title
    text = f"What do the rules of ask_when say of {title} ({head[:8]})?"
    decision = Decision("answered", ruling.reason, f"agent {judge}", route=TOPIC)
    escalation = ruling.reason if ruling.asks else None
    record_unasked(tx, about, key, text, decision, head, "question", TOPIC, fork, options=rules, escalation=escalation)
    emit(tx, about, "decision.answered", f"{text} {decision.text}")


def rulings_on(tx: Transaction, run: RunRecord, head: str) -> list[RequestRecord]:
    """On the run's work, and on that commit as any other work, so that queueing it anew gets no second opinion."""
    return [*tx.requests.all(work=run.work, topic=TOPIC), *tx.requests.all(project=run.project, head=head, topic=TOPIC)]


def ruling_of(verdict: RequestRecord) -> Ruling:
    return Ruling(verdict.escalation is not None, verdict.answer)
