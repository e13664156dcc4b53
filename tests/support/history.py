"""Writes a project's past into a journal, in the rows that an engine leaves: all of it is over, and reported."""

from dataclasses import dataclass
from itertools import count, islice

from laneherd.core.reasons import Reason
from laneherd.core.scheduling.work import Work
from laneherd.journal import events
from laneherd.journal.db.transaction import Transaction
from laneherd.journal.records.agents import AgentRecord
from laneherd.journal.records.boards import BoardRecord, LaneRecord, WorkRecord
from laneherd.journal.records.hosts import LeaseRecord
from laneherd.journal.records.inbox import FeedRecord, RequestRecord
from laneherd.journal.records.merges import BaseRecord, HoldRecord, MergeRecord
from laneherd.journal.records.runs import RunRecord, StepRecord
from laneherd.journal.records.tickets import BacklogRecord
from laneherd.journal.runs import new_id

DAY = 86400
OF_A_PHASE = (
    *("lane.started", "lane.added", *["lane.progress"] * 14, "request.permission", "decision.approved"),
    *("request.question", "decision.answered", "lane.repair", "lane.repair", "pr.published", "request.approval"),
    *("request.reminder", "decision.approved", "decision.withdrawn", "pr.merged", "lane.removed", "lane.done"),
)
STEPS = 15
LISTED = 20
"""Of a source's changes, one in so many is listed in a report."""
_COLUMNS = "time, project, board, run, kind, text, wakes, unlisted"


@dataclass
class Past:
    """Of one project, from a year ago until 40 days ago."""

    tx: Transaction
    project: str

    def write(self, boards, phases, runs, changes):
        """Each board is followed by its share of the pipelines' runs, and of the changes that a source reports."""
        for number in range(boards):
            self.time = self.tx.now - 365 * DAY + 325 * DAY * number / boards
            self._board(number, phases)
            for _ in range(runs // boards):
                self._events(None, self._run(steps=2, trigger=f"{self.project}/old/cron"), ["run.completed"])
            self._events(None, None, ["source.changed"] * (changes // boards))
            self._report(None)

    def _board(self, number, phases):
        """One in eight has failed, one in four is a tracker's, and one in four has had an integration branch."""
        tx, name = self.tx, f"board-{new_id()}"
        into, kind = f"night/{name}" if number % 4 == 1 else None, "tracker" if number % 4 == 2 else "plan"
        state = "failed" if number % 8 == 7 else "done"
        board = BoardRecord(
            project=self.project, name=name, path=f"{name}.md", base=into or "main", target=into and "main", kind=kind,
            state=state, due=False, ended=self.time,
        )  # fmt: skip
        board = tx.boards.add(board)
        if kind == "tracker":
            tx.backlogs.add(BacklogRecord(id=board.id))
        if into:
            tx.bases.add(BaseRecord(id=name, project=self.project, ref=board.base_ref, tip="0" * 40, logged=0))
        tx.holds.add(HoldRecord(project=self.project, reason="a release", by="owner", since=1, cleared=self.time))
        for phase in range(1, phases + 1):
            self._phase(board, str(phase), "failed" if (state, phase) == ("failed", phases) else "merged")
        self._events(board.id, None, [f"board.{state}"])
        self._report(board.id)

    def _phase(self, board, phase, state):
        tx, name, commit = self.tx, f"lane{phase}", new_id().ljust(40, "0")
        lane = tx.lanes.add(LaneRecord(board=board.id, name=name, host=tx.here, port=3100))
        row = Work(key=phase, lane=name, title=f"P{phase} Plant", plan=board.path, phases=(phase,))
        merged = {"merged_as": commit, "merged_into": board.base, "digest": commit} if state == "merged" else {}
        reason = Reason.of("merged", commit=commit) if merged else Reason.of("unmerged")
        work = WorkRecord(board=board.id, key=phase, lane=lane.id, definition=row, state=state, reason=reason, **merged)
        work = tx.works.add(work)
        run = self._run(STEPS, board=board.id, work=work.id)
        tx.works.update(work.id, run=run)
        about = {"project": self.project, "run": run}
        times = {"started": self.time, "closed": self.time}
        tx.agents.add(
            AgentRecord(id=run, name=name, lane=lane.id, kind="claude", directory="", host=tx.here, **about, **times)
        )
        for ending in ("withdrawn", "merged"):
            tx.merges.add(MergeRecord(key=f"{run}/{ending}", work=work.id, head=commit, state=ending, **about))
        about |= {"board": board.id, "work": work.id, "lane": name, "opened": self.time, "closed": self.time}
        for ending, by in (("answered", "owner"), ("withdrawn", None), ("approved", "owner")):
            asked = {"key": f"{run}/{ending}", "kind": "approval", "topic": "merge", "text": "Merge it?"}
            tx.requests.add(RequestRecord(state=ending, decided_by=by, **asked, **about))
        self._events(board.id, run, OF_A_PHASE)

    def _run(self, steps, **fields):
        tx, id, times = self.tx, new_id(), {"started": self.time, "ended": self.time}
        named = dict.fromkeys(("name", "pipeline", "source"), "lane" if "work" in fields else "old")
        tx.runs.add(RunRecord(id=id, project=self.project, state="completed", host=tx.here, **named, **times, **fields))
        tx.leases.add(LeaseRecord(name=f"run:{id}", holder=None, epoch=2))
        for step in range(steps):
            tx.steps.add(
                StepRecord(run=id, key=f"s{step}:0:0:0", label="run", is_leaf=True, state="succeeded", **times)
            )
        return id

    def _events(self, board, run, kinds):
        """In SQL, since there may be a million."""
        rows = (
            (self.time, self.project, board, run, kind, f"{kind}: {'words ' * 15}", False, is_unlisted)
            for kind, index in zip(kinds, count())
            for is_unlisted in [kind == "source.changed" and index % LISTED > 0]
        )
        while batch := list(islice(rows, 500)):
            marks = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?)"] * len(batch))
            self.tx.connection.run(f"INSERT INTO events ({_COLUMNS}) VALUES {marks}", [v for row in batch for v in row])

    def _report(self, board):
        tx, project = self.tx, self.project
        for last in tx.events.newest(1, project=project, board=board, unlisted=False):
            tx.feeds.put(FeedRecord(id=events.feed_id(project, board), project=project, board=board, seq=last.seq))
            for reader in ("report", events.ARCHIVE, "watch owner"):
                events.advance(tx, reader, project, board, last.seq)
