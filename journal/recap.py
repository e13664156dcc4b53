"""A board's recap, as far as the journal has it. `engine/lanes/recap.py` adds what only git knows."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..core.errors import Refusal
from ..core.inbox import vetting
from ..core.inbox.night import handling_of, question_in
from ..core.recap.model import (
    Assumption,
    Denial,
    FinalRequest,
    PassedTests,
    Recap,
    RecapFinding,
    RecapRepair,
    RecapState,
    VettedAnswer,
    WorkRecap,
)
from ..core.recap.ranking import ranked_work
from ..core.scheduling.spending import BoardSpending
from ..core.scheduling.work import phase_name
from ..core.text import ends_of, one_line, plain
from ..core.times import clock_time
from . import rulings
from .closing_words import closing_words
from .db.conditions import at_least, starts_with
from .db.transaction import Transaction
from .integration_branches import board_landed_by, landings_of, last_ran
from .recap_scope import last_merge_of, scope_of
from .records.boards import BoardRecord, WorkRecord
from .records.inbox import EventRecord, RequestRecord
from .records.runs import RunRecord
from .repairs import cause_of_repair, repairs_in
from .screenshots import screenshots_in
from .sorting_outcomes import unmet_wishes
from .spending import spending_of, spending_on
from .work_status import status_of

MOST_SETBACKS = 50
MAX_WORDS = 12_000
VERDICTS = "review/"
"""The prefix of the memos of `lane.review`, whose keys are `review/DIFF/REVIEWER`."""
_SETBACKS = ("profile.limited", "profile.outage", "profile.logged_out", "profile.no_credit")


def recap_of(tx: Transaction, board: BoardRecord) -> Recap:
    """With an integration branch, it covers all that the final request holds, or has held if that is merged."""
    scope = scope_of(tx, board)
    ids, landing = tuple(work.id for work in scope.rows), scope.landing
    boards = {each.id: each for each in tx.boards.all(id=tuple({work.board for work in scope.rows}))}
    asked = defaultdict[int | None, list[RequestRecord]](list)
    for request in tx.requests.all(work=ids, topic=("ask", "dialog", "writes", rulings.TOPIC)):
        asked[request.work].append(request)
    with tx.requests.held("work", ids, state="open"):
        work = [
            _work(tx, boards[each.board], each, scope.runs[each.id], asked[each.id], order)
            for order, each in enumerate(scope.rows)
        ]
    final, titles = landing and _final(tx, landing), {each.title for each in work if each.state == "merged"}
    for each in work:
        each.title += "" if each.board_id == board.id else f" (board {boards[each.board_id].name})"
    setbacks = _setbacks(tx, board, scope.since)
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
        earlier=scope.earlier,
        flags=[each for each in landing.flags if each.work not in titles] if landing else [],
        providers=[f"{clock_time(e.time)}: {one_line(e.text.splitlines()[0])}" for e in setbacks],
        spending=spending_of(tx, board.id) if scope.charged is None else spending_on(tx, scope.charged),
        next=f"laneherd approve {final.request}" if final and final.request else None,
    )


def recap_with(tx: Transaction, landing: int | None) -> Recap | None:
    """For the work that takes an integration branch to the base branch."""
    board = board_landed_by(tx, landing)
    return board and recap_of(tx, board)


def board_to_recap(tx: Transaction, boards: Sequence[BoardRecord]) -> BoardRecord:
    """One whose final request waits, or else one that runs, or else the one that was at work last."""

    def priority(board: BoardRecord) -> tuple[bool, bool, float, int]:
        landings = landings_of(tx, board.project, board.base) if board.target else []
        waits = any(each.state == "started" for each in landings)
        return waits, board.state == "running", last_ran(tx, board), board.id

    if not (started := [board for board in boards if board.path]):
        raise Refusal("no board has been started here", "laneherd start PLAN.md")
    return max(started, key=priority)


def setbacks_to_keep(tx: Transaction, board: BoardRecord) -> list[EventRecord]:
    """The providers' troubles of the nights that have yet to land."""
    return _setbacks(tx, board, last_merge_of(tx, board))


def _setbacks(tx: Transaction, board: BoardRecord, since: float) -> list[EventRecord]:
    if board.night is None:
        return []
    return tx.events.newest(MOST_SETBACKS, board=board.id, kind=_SETBACKS, time=at_least(since))[::-1]


def _work(
    tx: Transaction, board: BoardRecord, work: WorkRecord, runs: Sequence[RunRecord], asked: Sequence[RequestRecord],
    order: int,
) -> WorkRecap:  # fmt: skip
    row, (state, reason) = work.definition, _state(tx, board, work)
    latest = next(filter(None, (closing_words(tx, run.id) for run in reversed(runs))), list[str]())
    # A turn that has ended with a question, which is listed as an assumption, has not handed the work in.
    questions = {request.text for request in asked}
    latest = [text for text in latest[:-1] if question_in(text) not in questions] + latest[-1:]
    said = [ends_of(plain(text), MAX_WORDS) for text in latest]
    name = row.ticket or (phase_name(row.phases[0]) if row.phases else row.lane)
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
        is_correction=row.is_correction,
        flags=list(work.flags),
        ruling=next((rulings.ruling_of(each) for each in reversed(asked) if each.topic == rulings.TOPIC), None),
        assumptions=_assumptions(asked),
        vetted=[
            VettedAnswer(request=str(each.id), question=one_line(each.text, 2000), answer=str(each.chosen))
            for each in asked
            if each.route == vetting.ROUTE
        ],
        denied=_denials(asked),
        findings=_findings(tx, runs),
        repairs=_repairs(tx, runs),
        tests=[PassedTests(name=c.name, after=c.passed) for c in work.checks if c.passed is not None and not work.red],
        order=order,
        seconds=sum((run.ended or tx.now) - run.started for run in runs) if runs else None,
        spending=spending_on(tx, [work]) if runs else BoardSpending(tokens=None, cost=None),
        branch=work.branch,
        run=work.run,
        request=request and str(request.id),
        next=_next(board, work, state, name, request),
    )


def _state(tx: Transaction, board: BoardRecord, work: WorkRecord) -> tuple[RecapState, str]:
    shown, reason = status_of(tx, board, work)
    # The state says the rest.
    cause = reason.parts[0] if reason.code in ("set_aside", "left_out") else reason
    why = one_line(reason.data["how"] if reason.code == "dropped" else str(cause), 600)
    if work.has_landed:
        code = work.reason.code
        return code if code in ("unchanged", "ticked") else "merged", one_line(str(work.reason))
    if work.state in ("undone", "dropped"):
        return work.state, why
    if work.state == "waiting" and (board.state in ("done", "failed") or reason.code == "left_out"):
        return "left out", why
    if shown not in ("done", "failed"):
        return shown, why
    if board.night is not None:
        return "set aside", why
    return "failed" if work.state == "failed" else "abandoned", why


def _next(
    board: BoardRecord, work: WorkRecord, state: RecapState, name: str, request: RequestRecord | None
) -> str | None:
    if request:
        return "laneherd inbox"
    if state == "dropped":
        return f"laneherd redo {name}"
    if state in ("set aside", "left out", "failed", "abandoned", "undone"):
        return work.definition.queue_retry or f"laneherd start {board.name}"
    return None


def _assumptions(asked: Sequence[RequestRecord]) -> list[Assumption]:
    return [
        Assumption(request=str(each.id), question=one_line(each.text, 2000), chosen=each.chosen)
        for each in asked
        if each.is_assumption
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
    events = (event for run in runs for event in repairs_in(tx, run))
    return [RecapRepair(cause=cause_of_repair(event)) for event in events]


def _final(tx: Transaction, landing: WorkRecord) -> FinalRequest:
    _, reason = status_of(tx, tx.boards.get(landing.board), landing)
    request, pull = tx.requests.find(work=landing.id, topic="merge", state="open"), tx.pulls.find(work=landing.id)
    return FinalRequest(
        merged=landing.has_landed,
        reason=one_line(str(reason), 400),
        request=request and str(request.id),
        screenshots=shown.summary if request and (shown := screenshots_in(tx, request)) else None,
        url=pull and pull.shown.url,
        work=landing.id,
    )
