"""What the owner has to know of a night, beside the change that it has built."""

from collections import Counter
from dataclasses import dataclass

from ..core.inbox.night import ROUTE, handling_of
from ..core.text import counted, listed, one_line
from ..core.times import clock_time
from .boards import rows_of
from .closing_words import closing_words
from .db.conditions import at_least
from .db.transaction import Transaction
from .integration_branches import board_landed_by, last_landing
from .records.boards import BoardRecord, WorkRecord
from .records.inbox import EventRecord, RequestRecord
from .spending import spending_of

MOST_LISTED = 50
_SETBACKS = ("profile.limited", "profile.outage", "profile.logged_out", "profile.no_credit")


@dataclass(frozen=True)
class Account:
    headline: str
    sections: dict[str, str]

    @property
    def lines(self) -> list[str]:
        return [self.headline, *(f"{title}:\n{text}" for title, text in self.sections.items())]


def account_of(tx: Transaction, board: BoardRecord) -> Account | None:
    """None for a board that has had no night. It covers all nights since its branch was last merged."""
    since = _last_merged(tx, board)
    rows = {
        work.id: work
        for work in rows_of(tx, board.id)
        if work.state != "merged"
        or (work.merged_into == board.base and tx.runs.find(id=work.run or "", started=at_least(since)))
    }
    settled = [each for each in tx.requests.all(board=board.id, route=ROUTE) if each.work in rows]
    if board.night is None and not settled:
        return None
    left = [work for work in rows.values() if work.state != "merged"]
    assumed, denied = ([r for r in settled if handling_of(r.kind, r.topic) == how] for how in ("assume", "deny"))
    times = Counter((each.work, each.gist if each.topic == "writes" else each.text) for each in denied)
    sections = {
        "Not built": [_unbuilt(tx, work) for work in sorted(left, key=lambda work: work.state == "waiting")],
        "Assumptions": [_assumption(rows[each.work or 0], each) for each in assumed],
        "Denied": [
            f"{rows[work or 0].definition.title}: {one_line(text, 300)}" + (f" ({count} times)" if count > 1 else "")
            for (work, text), count in times.items()
        ],
        "Providers": [f"{clock_time(each.time)}: {each.text.splitlines()[0]}" for each in setbacks_of(tx, board)],
    }
    built = f"{len(rows) - len(left)} of {counted(len(rows), 'row')} built"
    asked = f"{counted(len(assumed), 'assumption')} and {counted(len(times), 'denied permission')}"
    headline = f"{built}, with {asked}. Used: {spending_of(tx, board.id)}."
    return Account(headline, {title: listed(lines, MOST_LISTED, 1000) for title, lines in sections.items() if lines})


def account_with(tx: Transaction, landing: int | None) -> Account | None:
    """For the work that takes an integration branch to the base branch."""
    board = board_landed_by(tx, landing)
    return board and account_of(tx, board)


def setbacks_of(tx: Transaction, board: BoardRecord) -> list[EventRecord]:
    """The providers' troubles that its account tells of."""
    since = at_least(_last_merged(tx, board))
    return (
        [] if board.night is None else tx.events.newest(MOST_LISTED, board=board.id, kind=_SETBACKS, time=since)[::-1]
    )


def _last_merged(tx: Transaction, board: BoardRecord) -> float:
    """When the latest landing of its branch began that has succeeded. A name may be used night after night."""
    landed = last_landing(tx, board.project, board.base, state="merged")
    return tx.runs.get(str(landed.run)).started if landed else 0


def _unbuilt(tx: Transaction, work: WorkRecord) -> str:
    told = f"{work.definition.title}: {one_line(str(work.reason), 400)}"
    if not (work.branch and work.run):
        return told
    said = "".join(f' Its agent said: "{one_line(each, 200)}"' for each in closing_words(tx, work.run)[-1:])
    return f"{told}{said} (branch {work.branch}; laneherd runs {work.run})"


def _assumption(work: WorkRecord, request: RequestRecord) -> str:
    chosen = request.chosen or "its agent has not said what it chose"
    return f"{work.definition.title}: {one_line(request.text, 300)} → {chosen} (assumption {request.id})"
