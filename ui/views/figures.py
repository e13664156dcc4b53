"""Seven days of figures."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from statistics import median

from ...journal.db.conditions import above
from ...journal.db.transaction import Transaction
from ...journal.events import since

DAYS = 7


@dataclass(frozen=True)
class Day:
    merged: int
    to_merge: float | None
    """The median, in seconds, from ready to merged."""
    waited: float
    """How long some request was open. Two at once count once."""
    repairs: int


def figures(tx: Transaction, projects: tuple[str, ...]) -> tuple[dict[date, Day], Day]:
    """By local day, with today last, and for all of them together."""
    today = datetime.fromtimestamp(tx.now).date()
    days = [today - timedelta(back) for back in range(DAYS - 1, -1, -1)]
    starts = [datetime.combine(day, time()).timestamp() for day in days]
    events = since(tx, starts[0], projects, ("pr.merged", "lane.repair"))
    took: dict[int, float] = {}
    for event in events:
        run = tx.runs.find(id=event.run or "") if event.kind == "pr.merged" else None
        if run and run.work and (work := tx.works.get(run.work)).lane and work.has_landed:
            took[event.seq] = event.time - (work.ready_at or run.started)
    asked = tx.requests.all(project=projects, state="open") + tx.requests.all(project=projects, closed=above(starts[0]))
    waits = sorted((each.opened, each.closed or tx.now) for each in asked if each.kind != "notice")

    def between(start: float, end: float) -> Day:
        own = [event for event in events if start <= event.time < end]
        spans, waited = [took[event.seq] for event in own if event.seq in took], 0.0
        for opened, closed in waits:
            if (until := min(closed, end)) > (begin := max(opened, start)):
                waited, start = waited + until - begin, until
        return Day(len(spans), median(spans) if spans else None, waited, Counter(e.kind for e in own)["lane.repair"])

    ends = [*starts[1:], tx.now + 1]
    return dict(zip(days, map(between, starts, ends), strict=True)), between(starts[0], ends[-1])
