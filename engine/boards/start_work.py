"""Asks the scheduler what may start, and starts those lanes."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from ...adapters.project.checkout import Checkout
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.house_rules import branch_name, commit_text, describe
from ...core.forge.titles import title_fault
from ...core.hashes import short_hash
from ...core.scheduling.schedule import Claim, Facts, Start, Wait, schedule
from ...core.scheduling.work import PhaseRef, Work
from ...core.text import counted, one_line, quoted
from ...journal import budgets, runs, works
from ...journal.bases import undone_below, undone_on
from ...journal.db.conditions import other_than, under
from ...journal.db.transaction import Transaction
from ...journal.events import Subject, about_board, emit
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.records.inbox import RequestRecord
from ...journal.records.runs import LIVE
from ...journal.requests import raise_request, withdraw
from ..steps.launch import with_inputs
from ..steps.loading import Loaded, load_for_work
from .rows import rows_of

BEGUN_ELSEWHERE = (
    "\n\nThis work was begun on another machine, and your branch has what was pushed. Do only what is left."
)


@dataclass(frozen=True)
class Rules:
    """What a board's work is started under."""

    config: Config
    pipelines: Mapping[str, Loaded]

    def pipeline(self, work: Work) -> Loaded:
        return self.pipelines[self.config.lanes.pipeline_for(work)]


def rules_for(checkout: Checkout, config: Config, rows: Iterable[Work]) -> Rules:
    pipelines: dict[str, Loaded] = {}
    for name in dict.fromkeys([config.lanes.pipeline, *map(config.lanes.pipeline_for, rows)]):
        with_inputs(pipelines.setdefault(name, load_for_work(checkout, name)), {})
    return Rules(config, pipelines)


def start_lane(tx: Transaction, work: WorkRecord, rules: Rules, brief: str, facts: dict[str, Any]) -> str:
    """Returns the name of its run."""
    message, loaded = commit_text(rules.config.lanes.commit, facts), rules.pipeline(work.definition)
    if work.moved_from and work.head:
        brief += BEGUN_ELSEWHERE
        for request in tx.requests.all(work=work.id, head=work.head, state="rejected")[-1:]:
            brief += f" That was rejected. The reason, quoted:\n{quoted(request.answer)}"
    work = tx.works.update(work.id, brief=brief, message=message, facts=facts, verified=None)
    return runs.start_work(tx, work, loaded.source, loaded.definition).name


@dataclass
class Launcher:
    tx: Transaction
    board: BoardRecord
    config: Config
    merged: Set[PhaseRef]
    held: Mapping[str, Wait] = field(default_factory=dict[str, Wait])
    expects_more: bool = False
    """Some work waits for something that can still happen without another `start`."""

    def choose(self, most: int | None = None) -> list[WorkRecord]:
        """What may start now. All other waiting work gets its reason."""
        tx = self.tx
        unmerged = [work for work in rows_of(tx, self.board.id) if work.state != "merged"]
        waiting = {work.key: work for work in unmerged if work.state == "waiting"}
        facts = Facts(
            unmerged=[work.definition for work in unmerged],
            waiting=waiting.keys(),
            merged=self.merged,
            claims=self._claims(unmerged),
            gates={key: wait for key, work in waiting.items() if (wait := _closed_gate(self._gates(work)))},
            seats=self.config.lanes.max - len(runs.at_work(tx, self.board.project)),
            held={**self._unread(waiting), **self._on_undone(waiting), **self.held},
            over_cap={key for key, work in waiting.items() if work.launch and work.launch.over_cap},
            ranked=self.board.kind != "plan",
        )
        chosen: list[WorkRecord] = []
        for key, decision in schedule(facts).items():
            if isinstance(decision, Start) and len(chosen) == most:
                decision = Wait("the goal's budget has no run left for it", "board")
            if isinstance(decision, Start) and (
                spent := budgets.exhaustion(tx, about_board(self.board), self.board.name, for_a_turn=True)
            ):
                decision = Wait(f"waits for the board's budget, request {spent.id}", "outside")
            works.schedule(tx, waiting[key], decision)
            if isinstance(decision, Start):
                chosen.append(waiting[key])
            else:
                self.expects_more |= decision.on != "board"
        return chosen

    def _unread(self, waiting: Mapping[str, WorkRecord]) -> dict[str, Wait]:
        """Work that has moved, and whose merge nobody may have recorded."""
        return {
            key: Wait(f"waits for the watcher to read #{pull.number}", "outside")
            for key, work in waiting.items()
            if work.moved_from and (pull := self.tx.pulls.find(work=work.id, state="open", stale=True))
        }

    def _on_undone(self, waiting: Mapping[str, WorkRecord]) -> dict[str, Wait]:
        if not undone_on(self.tx, self.board.id):
            return {}
        return {
            key: Wait(f"builds on {below[0].definition.title}, which is no longer on {self.board.base}", "board")
            for key, work in waiting.items()
            if (below := undone_below(self.tx, work))
        }

    def _claims(self, unmerged: list[WorkRecord]) -> list[Claim]:
        claims = [Claim(work.definition) for work in unmerged if work.state == "failed"]
        for run in self.tx.runs.all(project=self.board.project, state=LIVE):
            if (work := self.tx.works.find(id=run.work)) and work.lane:
                other = None if work.board == self.board.id else self.tx.boards.get(work.board).name
                claims.append(Claim(work.definition, other, merged=work.state == "merged"))
        return claims

    def _gates(self, work: WorkRecord) -> list[RequestRecord]:
        """They are asked at once, so that the owner can settle them before walking away."""
        if work.definition.ticket:
            return []
        tx, about = self.tx, Subject(self.board.project, self.board.id, work.definition.lane, work=work.id)
        earlier = tx.requests.all(work=work.id, topic="gate")
        requests: list[RequestRecord] = []
        for gate in work.definition.gates:
            stem = f"gate/{work.id}/{short_hash(gate)}/"
            same = [request for request in earlier if request.key.startswith(stem)]
            latest = same[-1] if same else None
            if latest and (
                latest.state in ("open", "approved")
                or (latest.state == "rejected" and latest.key.endswith(f"/{self.board.round}"))
            ):
                requests.append(latest)
                continue
            text = f'{work.definition.title} starts after "{gate}". Is that done?'
            requests.append(raise_request(tx, about, f"{stem}{len(same)}/{self.board.round}", "approval", "gate", text))
        for request in earlier:
            if request not in requests:
                withdraw(tx, "the gate has left the board", id=request.id)
        return requests


def try_house_rules(config: Config, rows: Iterable[dict[str, Any]], hosted: bool) -> None:
    """Refuse a template that cannot be filled in with the facts of some row, before any work starts."""
    for facts in rows:
        branch_name(config.lanes.branch, facts)
        message = commit_text(config.lanes.commit, facts)
        title = describe(config.pull_request, facts, message, "").title if hosted else message.partition("\n")[0]
        if fault := title_fault(title, config.merge.title):
            cause = f"merge.title would refuse {facts['work']['title']}: {fault}"
            raise Refusal(cause, "set lanes.commit or pull_request.title")


def _closed_gate(requests: list[RequestRecord]) -> Wait | None:
    for request in requests:
        if request.state == "rejected":
            return Wait(f"its gate was rejected ({one_line(request.answer)}); laneherd start asks again", "board")
        if request.state == "open":
            return Wait(f"waits for its gate, request {request.id}", "outside")
    return None


def is_over(tx: Transaction, board: BoardRecord, expects_more: bool) -> bool:
    """Nothing runs, and nothing more can start."""
    return not (expects_more or tx.runs.find(board=board.id, state=LIVE))


def conclude(tx: Transaction, board: BoardRecord, failures: Sequence[WorkRecord] | None = None) -> None:
    """End a board. Unless `failures` says which, all that is not merged has failed."""
    rows = rows_of(tx, board.id)
    left = [work for work in rows if work.state != "merged"]
    has_failed = bool(left if failures is None else failures)
    withdraw(tx, "the board has ended", key=other_than(under(f"ticket/{board.id}")), board=board.id)
    tx.boards.update(board.id, state="failed" if has_failed else "done")
    lines = [f"{work.definition.lane}: {work.definition.title}: {one_line(work.reason)}" for work in left[:20]]
    if has_failed:
        text = [f"{board.name} cannot go on, with {len(left)} of {counted(len(rows), 'row')} not merged", *lines]
        emit(
            tx,
            about_board(board),
            "board.failed",
            "\n".join([*text, "Next: laneherd start tries them again"]),
            wakes=True,
        )
    else:
        merged = f"{board.name}: {counted(len(rows) - len(left), 'row')} merged into {board.base}"
        text = [merged + f", and {len(left)} left" * bool(left), *lines]
        emit(tx, about_board(board), "board.done", "\n".join(text), wakes=True)
