"""A board's recap, as far as the journal has it. `engine/lanes/recap.py` adds what only git knows."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..core.errors import Refusal
from ..core.inbox.night import ROUTE, handling_of
from ..core.recap.model import (
    Assumption,
    Denial,
    FinalRequest,
    PassedTests,
    Recap,
    RecapFinding,
    RecapRepair,
    RecapState,
    WorkRecap,
)
from ..core.recap.ranking import ranked_work
from ..core.recap.wording import in_short
from ..core.text import ends_of, one_line, plain
from ..core.times import clock_time
from . import budgets
from .closing_words import closing_words
from .db.conditions import IS_SET, at_least, other_than, starts_with
from .db.transaction import Transaction
from .integration_branches import board_landed_by, landings_of
from .records.boards import BoardRecord, WorkRecord
from .records.inbox import EventRecord, RequestRecord
from .records.runs import RunRecord
from .sorting_outcomes import unmet_wishes
from .spending import spending_of, spending_on
from .work_status import status_of

MOST_MERGED = 200
"""Of a board without an integration branch, which may go on for years."""
MOST_SETBACKS = 50
MAX_WORDS = 12_000
VERDICTS = "review/"
"""Begins the memos of `lane.review`, which go on with the diff's fingerprint and the reviewer's."""
_SETBACKS = ("profile.limited", "profile.outage", "profile.logged_out", "profile.no_credit")


def recap_of(tx: Transaction, board: BoardRecord) -> Recap:
    """With an integration branch, it covers all that the final request holds, or has held if that is merged."""
    landings = landings_of(tx, board.project, board.base) if board.target else []
    since = _merged_before_the_start(tx, board, landings)
    rows, runs, earlier = _rows(tx, board, since)
    ids = tuple(work.id for work in rows)
    asked = defaultdict[int | None, list[RequestRecord]](list)
    for request in tx.requests.all(work=ids, topic=("ask", "dialog", "writes")):
        asked[request.work].append(request)
    with tx.requests.held("work", ids, state="open"):
        work = [_work(tx, board, each, runs[each.id], asked[each.id], order) for order, each in enumerate(rows)]
    landing = next((each for each in landings[-1:] if each.state != "removed" and _ended(tx, each) > since), None)
    final, titles = landing and _final(tx, landing), {each.title for each in work if each.state == "merged"}
    return Recap(
        board=board.name,
        board_id=board.id,
        project=tx.projects.get(board.project).name,
        is_night=board.night is not None,
        branch=board.base,
        target=board.target,
        final=final,
        unmet=unmet_wishes(tx, board),
        work=ranked_work(work),
        earlier=earlier,
        flags=[each for each in landing.flags if each.work not in titles] if landing and _is_judged(landing) else [],
        providers=[f"{clock_time(e.time)}: {one_line(e.text.splitlines()[0])}" for e in _setbacks(tx, board, since)],
        spending=spending_of(tx, board.id),
        next=f"laneherd approve {final.request}" if final and final.request else None,
    )


def recap_with(tx: Transaction, landing: int | None) -> Recap | None:
    """For the work that takes an integration branch to the base branch."""
    board = board_landed_by(tx, landing)
    return board and recap_of(tx, board)


def board_to_recap(tx: Transaction, boards: Sequence[BoardRecord]) -> BoardRecord:
    """One whose final request waits, or else one that runs, or else the one that was at work last."""

    def claim(board: BoardRecord) -> tuple[bool, bool, float, int]:
        landings = landings_of(tx, board.project, board.base) if board.target else []
        began = tx.budgets.find(id=budgets.of_board(board.id))
        last = max(board.ended, began.since if began else 0)
        return any(each.state == "started" for each in landings), board.state == "running", last, board.id

    if not (started := [board for board in boards if board.path]):
        raise Refusal("no board has been started here", "laneherd start PLAN.md")
    return max(started, key=claim)


def setbacks_to_keep(tx: Transaction, board: BoardRecord) -> list[EventRecord]:
    """The providers' troubles of the nights that have yet to land."""
    merged = [each for each in landings_of(tx, board.project, board.base) if each.state == "merged"]
    return _setbacks(tx, board, _ended(tx, merged[-1]) if merged else 0)


def _setbacks(tx: Transaction, board: BoardRecord, since: float) -> list[EventRecord]:
    if board.night is None:
        return []
    return tx.events.newest(MOST_SETBACKS, board=board.id, kind=_SETBACKS, time=at_least(since))[::-1]


def _ended(tx: Transaction, landing: WorkRecord) -> float:
    return tx.runs.get(landing.run).ended or float("inf")


def _merged_before_the_start(tx: Transaction, board: BoardRecord, landings: Sequence[WorkRecord]) -> float:
    """When its branch last landed before its latest `start`. A name may be used night after night."""
    began = tx.budgets.find(id=budgets.of_board(board.id))
    ends = (_ended(tx, each) for each in landings if each.state == "merged")
    return max((end for end in ends if began and end <= began.since), default=0)


def _rows(
    tx: Transaction, board: BoardRecord, since: float
) -> tuple[list[WorkRecord], dict[int | None, list[RunRecord]], int]:
    """The work to tell of, the runs of each, and how many rows were done before."""
    known = tx.works.all(board=board.id, lane=IS_SET)
    # A row that is built again has a later record with the same key.
    latest = {work.key: work.id for work in known}
    own = [work for work in known if work.state != "removed" or (work.has_landed and latest[work.key] == work.id)]
    others = tx.boards.all(project=board.project, base=board.base, target=IS_SET, id=other_than(board.id))
    others = tuple(each.id for each in others if board.target)
    shared = tx.works.all(board=others, lane=IS_SET, state="merged", merged_into=board.base)
    runs = defaultdict[int | None, list[RunRecord]](list)
    for run in sorted(tx.runs.all(board=(board.id, *others), work=IS_SET), key=lambda run: run.started):
        runs[run.work].append(run)

    def ended(work: WorkRecord) -> float:
        return runs[work.id][-1].ended or tx.now

    landed = [work for work in [*own, *shared] if work.has_landed and runs[work.id]]
    if board.target:
        landed = [work for work in landed if work.merged_into in (board.base, None) and ended(work) > since]
    else:
        landed = sorted(landed, key=ended)[-MOST_MERGED:]
    rows = [*landed, *(work for work in own if not work.has_landed)]
    rows.sort(key=lambda work: (work.board != board.id, work.position, work.id))
    return rows, runs, len(own) - sum(work.board == board.id for work in rows)


def _work(
    tx: Transaction, board: BoardRecord, work: WorkRecord, runs: Sequence[RunRecord], asked: Sequence[RequestRecord],
    order: int,
) -> WorkRecap:  # fmt: skip
    row, (state, reason) = work.definition, _state(tx, board, work)
    latest = next(filter(None, (closing_words(tx, run.id) for run in reversed(runs))), list[str]())
    said = [ends_of(plain(text), MAX_WORDS) for text in latest]
    name = row.ticket or (f"P{row.phases[0]}" if row.phases else row.lane)
    request = tx.requests.find(work=work.id, state="open")
    return WorkRecap(
        id=work.id,
        board_id=work.board,
        name=name,
        title=row.title,
        lane=row.lane,
        state=state,
        reason=reason,
        message="".join(said[:1]),
        later_messages=said[1:],
        hints=list(work.sorting.hints) if work.sorting else [],
        is_leaving=work.is_leaving,
        flags=list(work.flags),
        assumptions=_assumptions(asked),
        denied=_denials(asked),
        findings=_findings(tx, runs),
        repairs=_repairs(tx, runs),
        tests=[PassedTests(name=c.name, after=c.passed) for c in work.checks if c.passed is not None and not work.red],
        order=order,
        seconds=sum((run.ended or tx.now) - run.started for run in runs) if runs else None,
        spending=spending_on(tx, work),
        branch=work.branch,
        run=work.run,
        request=request and str(request.id),
        next=_next(board, state, name, request),
    )


def _state(tx: Transaction, board: BoardRecord, work: WorkRecord) -> tuple[RecapState, str]:
    shown, reason = status_of(tx, board, work)
    why = one_line(str(reason), 600)
    if work.has_landed:
        return "unchanged" if work.reason.code == "unchanged" else "merged", one_line(str(work.reason))
    if work.state in ("undone", "dropped"):
        return work.state, why.removeprefix("dropped ")
    if work.state == "waiting" and board.state in ("done", "failed"):
        return "left out", why.removeprefix("not built tonight: ")
    if shown not in ("done", "failed"):
        return shown, why
    why = in_short(why, [test for check in work.red if check.diagnosis for test in check.diagnosis.tests])
    if board.night is not None:
        return "set aside", why.removeprefix("set aside: ").removeprefix("set aside, since ")
    return "failed" if work.state == "failed" else "abandoned", why


def _next(board: BoardRecord, state: RecapState, name: str, request: RequestRecord | None) -> str | None:
    if request:
        return "laneherd inbox"
    if state == "dropped":
        return f"laneherd redo {name}"
    if state in ("set aside", "left out", "failed", "abandoned", "undone"):
        return f"laneherd start {board.name}"
    return None


def _assumptions(asked: Sequence[RequestRecord]) -> list[Assumption]:
    return [
        Assumption(request=str(each.id), question=one_line(each.text, 2000), chosen=each.chosen)
        for each in asked
        if each.route == ROUTE and handling_of(each.kind, each.topic) == "assume"
    ]


def _denials(asked: Sequence[RequestRecord]) -> list[Denial]:
    denied = (each for each in asked if each.state == "rejected" and handling_of(each.kind, each.topic) == "deny")
    times = Counter(each.gist if each.topic == "writes" else one_line(each.text, 2000) for each in denied)
    return [Denial(permission=text, times=count) for text, count in times.items()]


def _findings(tx: Transaction, runs: Sequence[RunRecord]) -> list[RecapFinding] | None:
    verdicts = [memo for run in runs for memo in tx.memos.all(run=run.id, key=starts_with(VERDICTS))]
    if not verdicts:
        return None
    last_diff = verdicts[-1].key.rpartition("/")[0]
    found = [RecapFinding(**each, stands=memo.key.startswith(last_diff)) for memo in verdicts for each in memo.value]
    latest = {(each.severity, str(each)): each for each in found}
    return sorted(latest.values(), key=lambda each: (not each.stands, each.severity))


def _repairs(tx: Transaction, runs: Sequence[RunRecord]) -> list[RecapRepair] | None:
    if any(run.pruned for run in runs):
        return None
    told = (event.text.partition(": ") for run in runs for event in tx.events.all(run=run.id, kind="lane.repair"))
    return [RecapRepair(step=step, cause=in_short(cause)) for step, _, cause in told]


def _is_judged(landing: WorkRecord) -> bool:
    """Its flags are those of the head that it has now."""
    return landing.flags_of == landing.head


def _final(tx: Transaction, landing: WorkRecord) -> FinalRequest:
    _, reason = status_of(tx, tx.boards.get(landing.board), landing)
    request, pull = tx.requests.find(work=landing.id, topic="merge", state="open"), tx.pulls.find(work=landing.id)
    return FinalRequest(
        merged=landing.has_landed,
        reason=one_line(str(reason), 400),
        request=request and str(request.id),
        url=pull and pull.shown.url,
    )
