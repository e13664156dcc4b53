"""Starts the lane of a piece of work, and checks beforehand that its pipeline and its templates can be used."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ...adapters.project.checkout import Checkout
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.house_rules import branch_name, commit_text, describe
from ...core.forge.titles import title_fault
from ...core.hashes import short_hash
from ...core.inbox import night
from ...core.scheduling.work import Work
from ...core.text import quoted
from ...journal import runs, stacks
from ...journal.db.transaction import Transaction
from ...journal.records.boards import WorkRecord
from ..steps.launch import with_inputs
from ..steps.loading import Loaded, load_for_work
from .proof import left_to_mend
from .second_attempts import about_the_redo
from .stacking import about_the_stack, runs_to_continue

BEGUN_ELSEWHERE = (
    "\n\nThis work was begun on another machine, and your branch has what was pushed. Do only what is left."
)


@dataclass(frozen=True)
class Rules:
    """What a board's work is started under."""

    config: Config
    pipelines: Mapping[str, Loaded]

    def covers(self, work: Work) -> bool:
        return self.config.lanes.pipeline_for(work) in self.pipelines

    def pipeline(self, work: Work) -> Loaded:
        return self.pipelines[self.config.lanes.pipeline_for(work)]

    def plans_first(self, work: Work) -> bool:
        return self.pipeline(work).definition.plans_first


def rules_for(checkout: Checkout, config: Config, rows: Iterable[Work]) -> Rules:
    pipelines: dict[str, Loaded] = {}
    for name in dict.fromkeys([config.lanes.pipeline, *map(config.lanes.pipeline_for, rows)]):
        with_inputs(pipelines.setdefault(name, load_for_work(checkout, name)), {})
    return Rules(config, pipelines)


@dataclass(frozen=True)
class Assignment:
    brief: str
    facts: dict[str, Any]
    """What the templates of the house rules see."""
    pipeline: Loaded
    task: object = None
    """What the brief asks for, without the background that changes from run to run. None for all of the brief."""


def start_lane(tx: Transaction, work: WorkRecord, config: Config, assignment: Assignment) -> str:
    """Returns the name of its run."""
    brief, facts, loaded = assignment.brief, assignment.facts, assignment.pipeline
    brief += about_the_redo(tx, work) + left_to_mend(tx, work) + about_the_stack(tx, work)
    if tx.boards.get(work.board).night is not None:
        brief += night.BRIEF
    if work.moved_from and work.head:
        brief += BEGUN_ELSEWHERE
        for request in tx.requests.all(work=work.id, head=work.head, state="rejected")[-1:]:
            brief += f" That was rejected. The reason, quoted:\n{quoted(request.answer, None)}"
    task = short_hash(repr(assignment.task or assignment.brief))
    earlier = runs_to_continue(tx, work, task)
    work = tx.works.update(
        work.id, brief=brief, message=commit_text(config.lanes.commit, facts), facts=facts, verified=None
    )
    run = runs.start_work(tx, work, loaded.source, loaded.definition)
    if work.below:
        runs.note(tx, run.id, stacks.ASKED_FOR, task)
    if earlier:
        runs.note(tx, run.id, stacks.CONTINUES, earlier)
    return run.name


def try_house_rules(config: Config, rows: Iterable[dict[str, Any]], hosted: bool) -> None:
    """Refuse a template that cannot be filled in with the facts of some row, before any work starts."""
    for facts in rows:
        branch_name(config.lanes.branch, facts)
        message = commit_text(config.lanes.commit, facts)
        title = describe(config.pull_request, facts, message, "").title if hosted else message.partition("\n")[0]
        if fault := title_fault(title, config.merge.title):
            cause = f"merge.title would refuse {facts['work']['title']}: {fault}"
            raise Refusal(cause, "set lanes.commit or pull_request.title")
