"""What the API answers about forges and holds. It is what the watcher last read, so nobody waits for a request."""

from typing import Self

from pydantic import BaseModel

from ...core.forge.news import Overall, overall
from ...core.forge.pulls import Site
from ...core.text import one_line
from ...core.times import timestamp
from ...journal.db.transaction import Transaction
from ...journal.records.forge import PullRecord, WatchRecord
from ...journal.records.merges import HoldRecord


class PullView(BaseModel):
    number: int
    url: str
    branch: str
    state: str
    draft: bool
    checks: Overall
    conflict: bool
    feedback: int
    """Reported since the last push."""
    preview: str | None

    @classmethod
    def of(cls, tx: Transaction, record: PullRecord) -> Self:
        shown = record.shown
        current = record.head in (None, shown.head) or not record.stale
        preview = tx.probes.find(work=record.work or 0, kind="preview", commit=record.head or "")
        return cls(
            **shown.model_dump(include={"number", "state", "draft"}),
            url=one_line(shown.url, 500),
            branch=one_line(shown.branch),
            checks=overall(shown.checks if current else ()),
            conflict=current and record.told.conflict,
            feedback=record.feedback,
            preview=preview and preview.url,
        )


class HoldView(BaseModel):
    id: str
    project: str
    reason: str
    by: str
    since: str
    fixes: list[str]

    @classmethod
    def of(cls, tx: Transaction, hold: HoldRecord) -> Self:
        return cls(
            id=str(hold.id),
            project=tx.projects.get(hold.project).name,
            reason=hold.reason,
            by=hold.by,
            since=timestamp(hold.since),
            fixes=[tx.works.get(id).definition.title for id in hold.fixes],
        )


class ForgeView(BaseModel):
    project: str
    kind: str
    url: str
    repo: str
    unavailable_since: str | None
    other_pull_requests: list[PullView]
    """The owner's open ones that belong to no lane, the newest first."""

    @classmethod
    def of(cls, tx: Transaction, watch: WatchRecord, site: Site) -> Self:
        others = sorted(tx.pulls.all(project=watch.id, work=None, state="open"), key=lambda record: -record.number)
        return cls(
            **site.model_dump(),
            project=tx.projects.get(watch.id).name,
            unavailable_since=timestamp(watch.down_since) if watch.down_since else None,
            other_pull_requests=[PullView.of(tx, record) for record in others],
        )
