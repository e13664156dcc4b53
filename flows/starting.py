"""Putting the scheduler's decisions into the journal."""

from dataclasses import dataclass

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..adapters.boards import Survey
from ..adapters.files import RECIPES
from ..core.config import Config
from ..core.errors import Refusal
from ..core.handing_in import commit_message
from ..core.house_rules import branch_name, commit_text, describe, facts_of
from ..core.pipeline import Definition
from ..core.schedule import Claim, Facts, Start, Wait, schedule
from ..core.text import counted, one_line
from ..core.titles import title_fault
from ..journal import budgets, runs
from ..journal.events import Subject, about_board, emit
from ..journal.records import LIVE, BoardRecord, RequestRecord, WorkRecord
from ..journal.requests import raise_request, withdraw
from ..journal.transaction import Transaction
from ..tasks.call import short_hash
from .rows import merged_phases, rows_of

_PROMPTS = Environment(loader=FileSystemLoader(RECIPES / "prompts"), undefined=StrictUndefined, trim_blocks=True)


@dataclass
class Launcher:
    tx: Transaction
    board: BoardRecord
    seen: Survey
    config: Config
    pipeline: Definition
    carries: str | None
    expects_more: bool = False
    """Some work waits for something that can still happen without another `start`."""

    def start_what_is_ready(self) -> list[str]:
        tx = self.tx
        unmerged = [work for work in rows_of(tx, self.board.id) if work.state != "merged"]
        waiting = {work.key: work for work in unmerged if work.state == "waiting"}
        facts = Facts(
            unmerged=[work.definition for work in unmerged],
            waiting=waiting.keys(),
            merged=merged_phases(tx, self.board, self.seen),
            claims=self._claims(unmerged),
            gates={key: wait for key, work in waiting.items() if (wait := _closed_gate(self._gates(work)))},
            seats=self.config.lanes.max - len(runs.at_work(tx, self.board.project)),
        )
        started: list[str] = []
        for key, decision in schedule(facts).items():
            if self.board.hold and not self.carries:
                decision = Wait(f"waits for the plan: {self.board.hold}", "board")
            if isinstance(decision, Start) and (
                spent := budgets.exhaustion(tx, about_board(self.board), self.board.name, for_a_turn=True)
            ):
                decision = Wait(f"waits for the board's budget, request {spent.id}", "outside")
            if isinstance(decision, Start):
                started.append(self._start(waiting[key]))
            else:
                tx.works.update(waiting[key].id, reason=decision.reason, ready=decision.on == "seat")
                self.expects_more |= decision.on != "board"
        return started

    def _claims(self, unmerged: list[WorkRecord]) -> list[Claim]:
        claims = [Claim(work.definition) for work in unmerged if work.state == "failed"]
        for run in self.tx.runs.all(project=self.board.project, state=LIVE):
            if (work := self.tx.works.find(id=run.work)) and work.lane:
                other = None if work.board == self.board.id else self.tx.boards.get(work.board).name
                claims.append(Claim(work.definition, other, merged=work.state == "merged"))
        return claims

    def _gates(self, work: WorkRecord) -> list[RequestRecord]:
        """They are asked at once, so that the owner can settle them before walking away."""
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

    def _start(self, work: WorkRecord) -> str:
        row, commands = work.definition, self.config.commands
        plan = self.seen.plans[row.plan]
        brief = _PROMPTS.get_template("brief.md").render(
            work=row,
            plan=plan,
            phases=filter(None, map(plan.phase, row.phases)),
            checks=list(commands.checks.values()),
            dev=commands.dev,
            port=self.tx.lanes.get(work.lane).port,
        )
        carries = work.carries if work.start else self.carries
        facts = facts_of(row, plan, self.board.name, self.board.base, commit_message(row, plan))
        message = commit_text(self.config.lanes.commit, facts)
        work = self.tx.works.update(work.id, brief=brief, message=message, facts=facts, carries=carries, verified=None)
        return runs.start_work(self.tx, work, "lane", self.pipeline).name


def try_house_rules(config: Config, seen: Survey, board: str, base: str, hosted: bool) -> None:
    """Refuse a template that cannot be filled in for some row, before any work starts."""
    for row in seen.board.work:
        if plan := seen.plans.get(row.plan):
            facts = facts_of(row, plan, board, base, commit_message(row, plan))
            branch_name(config.lanes.branch, facts)
            message = commit_text(config.lanes.commit, facts)
            title = describe(config.pull_request, facts, message, "").title if hosted else message.partition("\n")[0]
            if fault := title_fault(title, config.merge.title):
                raise Refusal(
                    f"merge.title would refuse {row.title}: {fault}", "set lanes.commit or pull_request.title"
                )


def _closed_gate(requests: list[RequestRecord]) -> Wait | None:
    for request in requests:
        if request.state == "rejected":
            return Wait(f"its gate was rejected ({one_line(request.answer)}); laneherd start asks again", "board")
        if request.state == "open":
            return Wait(f"waits for its gate, request {request.id}", "outside")
    return None


def conclude(tx: Transaction, board: BoardRecord, expects_more: bool) -> None:
    """End a board on which nothing runs and nothing more can start."""
    if expects_more or tx.runs.find(board=board.id, state=LIVE):
        return
    rows = rows_of(tx, board.id)
    left = [work for work in rows if work.state != "merged"]
    withdraw(tx, "the board has ended", board=board.id)
    tx.boards.update(board.id, state="failed" if left else "done")
    if left:
        lines = [f"{work.definition.lane}: {work.definition.title}: {one_line(work.reason)}" for work in left[:20]]
        text = [f"{board.name} cannot go on, with {len(left)} of {counted(len(rows), 'row')} not merged", *lines]
        emit(
            tx,
            about_board(board),
            "board.failed",
            "\n".join([*text, "Next: laneherd start tries them again"]),
            wakes=True,
        )
    else:
        emit(
            tx,
            about_board(board),
            "board.done",
            f"{board.name}: {counted(len(rows), 'row')} merged into {board.base}",
            wakes=True,
        )
