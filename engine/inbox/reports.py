"""What `watch` is given, which is the reported events beyond its own cursor, and what a lane reports itself."""

from collections.abc import Sequence

from ...core.errors import Refusal
from ...core.inbox.callers import UNNAMED, Caller
from ...core.text import one_line
from ...journal import events, watchers
from ...journal.db.transaction import Transaction
from ...journal.records.inbox import CursorRecord, EventRecord
from ..services import Services
from ..steps.masks import mask_for

MAX_PROGRESS = 2000
_WHILE_IT_RUNS = ("lane.parked", "run.parked", "lane.quiet", "agent.silent", "dev.port_taken")

Feed = tuple[str, int | None]
"""A project, and one of its boards or none."""


def arrive(services: Services, caller: Caller, projects: Sequence[str], named: Sequence[Feed] | None) -> None:
    """Before it waits for the `named` feeds, or for all of the projects'. What it has yet to read is not pruned."""
    with services.journal.write() as tx:
        for project in projects if named is None else ():
            watchers.arrive(tx, _reader(caller), project)
        for feed in named or ():
            watchers.arrive_at_feed(tx, _reader(caller), *feed)


def pending(
    tx: Transaction, caller: Caller, projects: Sequence[str], named: Sequence[Feed] | None, everything: bool
) -> list[EventRecord]:
    """Nothing while all of it is routine, unless `everything` is wanted or a whole page has piled up."""
    found: list[EventRecord] = []
    news = (feed for project in projects for feed in watchers.feeds_with_news(tx, _reader(caller), project))
    for project, board in [(feed.project, feed.board) for feed in news] if named is None else named:
        published = events.cursor(tx, "report", project, board)
        found += [event for event in events.unread(tx, _reader(caller), project, board) if event.seq <= published]
    due = everything or len(found) >= events.PAGE or any(event.wakes and _stands(tx, event) for event in found)
    return sorted(found, key=lambda event: event.seq) if due else []


def _stands(tx: Transaction, event: EventRecord) -> bool:
    """What someone has seen to since is routine, and comes with the next report."""
    if event.request:
        return tx.requests.find(id=event.request, state="open") is not None
    if not (run := tx.runs.find(id=event.run or "")):
        return True
    if event.kind in ("lane.failed", "run.failed"):
        work = tx.works.find(id=run.work or 0)
        is_tried_again = run.ended is None or (work and (work.state == "waiting" or work.run != run.id))
        return not is_tried_again
    return run.ended is None or event.kind not in _WHILE_IT_RUNS


def acknowledge(services: Services, caller: Caller, seqs: Sequence[int]) -> None:
    with services.journal.write() as tx:
        latest = {(event.project, event.board): event.seq for event in tx.events.all(seq=tuple(seqs))}
        for (project, board), seq in latest.items():
            events.advance(tx, _reader(caller), project, board, seq)


def is_last_status(services: Services, caller: Caller, projects: Sequence[str], digest: int, printed: bool) -> bool:
    """Whether this reader's last report ended with the same status block. Once it is `printed`, it did."""
    last = CursorRecord(id=f"{' '.join(projects)}//status {caller}", seq=digest)
    with services.journal.write() as tx:
        return (tx.cursors.put(last) if printed else tx.cursors.find(id=last.id)) == last


async def report_progress(services: Services, caller: Caller, text: str) -> None:
    if caller.kind != "lane":
        raise Refusal(
            "only an agent inside a lane reports progress", "see what they have reported: laneherd watch --all"
        )
    if not text.strip():
        raise Refusal("the report is empty", "say it in a few words")
    text = one_line((await mask_for(services, caller)).text(text), MAX_PROGRESS)
    with services.journal.write() as tx:
        events.emit(tx, events.about_run(tx, tx.runs.get(caller.name)), "lane.progress", text)


def _reader(caller: Caller) -> str:
    """A chat that gives no name reads on where the owner's `watch` has stopped."""
    return watchers.WATCH + ("owner" if caller.name == UNNAMED else str(caller))
