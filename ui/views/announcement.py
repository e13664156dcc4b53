"""What `start` says before anything runs."""

from pydantic import BaseModel

from ...adapters.agents import has_seat
from ...core.merge.approval_policy import ApprovalFacts, why_ask
from ...core.plans.plan_summary import summary_of
from ...core.scheduling.budget import Budget
from ...core.scheduling.spending import dollars
from ...core.text import counted, one_line
from ...core.times import clock_time, duration_text
from ...engine.agents.metering import unenforced
from ...engine.boards.protocol import PlannedRow
from ...engine.boards.start_board import NightPlan, StartPlan


class Announcement(BaseModel):
    name: str
    path: str
    base: str
    rows: list[PlannedRow]
    read: list[str]
    """The formats of its plans with their counts, and what in them is not built."""
    runs: list[str]
    pushes: list[str]
    asks: list[str]
    night: list[str] = []


def announce(board: StartPlan) -> Announcement:
    config, preview = board.config, board.preview
    commands = (
        config.commands.named("install", "dev", "format") | config.commands.checks | config.commands.named("teardown")
    )
    names = dict.fromkeys(choice.name for choice in board.choices)
    lanes = counted(config.lanes.max, "lane")
    runs = [f"the agent{'s' * (len(names) > 1)} {', '.join(names)}, in at most {lanes} at once"] if names else []
    if config.lanes.stack and len(preview.to_do) > 1 and not (board.site and board.site.fork):
        runs.append(f"work as soon as what it needs is green, on up to {counted(config.lanes.stack, 'unmerged piece')}")
    runs.append(f"sandbox: {board.sandbox.text}" + (f"; {board.sandbox.fix}" if board.sandbox.fix else ""))
    if board.is_sandboxed and (free := [choice.name for choice in board.choices if not has_seat(choice.profile)]):
        runs.append(f"outside it, since herdr starts them: {', '.join(dict.fromkeys(free))}")
    runs += [f"{name}: {command}" for name, command in commands.items()]
    runs += [f"check {own.name}: {own.run}" for own in config.check.checks if own.run]
    if board.packages:
        runs.append(f"the checks of the packages that a change reaches: {one_line(', '.join(board.packages), 100)}")
    elif not config.is_checked(board.site is not None):
        runs.append("no test, lint or typecheck command: nothing will be checked, and every merge asks")
    if reviewers := ", ".join(board.reviewers):
        runs += [f"no reviewer in the pipeline {name}, which lacks the step lane.review" for name in board.unreviewed]
        if not board.unreviewed:
            runs.append(f"the reviewers {reviewers}, as the changed paths route them")
    if found := board.screenshots:
        runs.append(f"screenshots: {found.text}" + (f"; {found.fix}" if found.fix else ""))
    runs += [f"from now on, {each}" for each in board.loosened]
    if board.uncommitted:
        runs.append(
            f"lanes will not see what is uncommitted in your checkout: {one_line(', '.join(board.uncommitted), 100)}"
        )
    runs += [*filter(None, [board.choice.remark]), *board.unseen]
    runs += [f"smoke test of {target}: {command}" for target, command in config.watch.deploy.smoke.items() if command]
    pushes = [f"{'no code' if preview.writes else 'nothing'}: work is squashed into your local branch {board.base}"]
    if site := board.site:
        what = "the plan and each row" if preview.incoming else "each row"
        pushes = [f"a branch and a pull request for {what}, to {site.url}/{site.repo}, merged there into {board.base}"]
        if site.fork:
            by = "which its maintainers merge" if site.is_guest else "merged there"
            pushes = [
                f"a branch for {what}, to your fork {site.url}/{site.fork}, and its pull request to the upstream"
                f" {site.repo}, {by} into {board.base}"
            ]
    if board.into:
        where = f"{board.site.url}/{board.site.repo}" if board.site else None
        pushes = [
            f"{board.into}, a pull request into it for each row, and last one into {board.base}, to {where}"
            if where
            else f"nothing: work is squashed into your local branch {board.into}"
        ]
    runs += [f"acceptance {name}: {rule.run}" for name, rule in config.merge.acceptance.items() if rule.run]
    read, warnings = summary_of(preview.board) if preview.board else ([], [])
    return Announcement(
        name=board.name,
        path=board.chosen.path,
        base=board.into or board.base,
        rows=_tonight(board, board.night) if board.night else preview.rows,
        read=[*read, *(f"warning: {each}" for each in warnings)],
        runs=[*runs, *preview.remarks],
        pushes=[*pushes, *preview.writes],
        asks=_what_asks(board),
    )


def about_the_budget(board: StartPlan, given: Budget | None) -> list[str]:
    reviewers = [route.profile for route in board.config.check.routes if route.profile] if board.reviewers else []
    budget = given or board.budget or Budget()
    # A shell makes 5 of $25, and this is where that shows.
    limits = [
        counted(budget.turns, "turn") if budget.turns else "",
        f"{budget.tokens:,} tokens" if budget.tokens else "",
        dollars(budget.cost) if budget.cost else "",
        duration_text(budget.time) if budget.time else "",
    ]
    amount = [f"within a budget of {named}"] if (named := ", ".join(filter(None, limits))) else []
    if board.night and not amount:
        amount = ["with no budget; --budget sets one for this start"]
    return [*amount, *unenforced([budget, *board.pipeline_budgets], board.config, [*board.choices, *reviewers])]


def about_the_night(board: StartPlan, night: NightPlan, until: float | None, may_sleep: str | None) -> list[str]:
    to_do = len(board.preview.to_do)
    lines = [
        f"{to_do - len(night.left_out)} of {counted(to_do, 'row')} can be built",
        "a question becomes an assumption, a permission is denied, and work that cannot be mended is set aside",
        *(f"work is set aside where the pipeline {name} asks for a person" for name in night.asking),
        *([f"nothing can be merged while {night.hold}"] if night.hold else []),
        *([f"no agent gets a turn after {clock_time(until)}"] if until else []),
    ]
    if may_sleep:
        return [*lines, f"the machine may go to sleep, which stops the work: {one_line(may_sleep)}"]
    return [*lines, "the machine stays awake, unless you close a laptop's lid or its battery runs out"]


def _tonight(board: StartPlan, night: NightPlan) -> list[PlannedRow]:
    why = {(row.lane, row.title): night.left_out.get(row.key) for row in board.preview.to_do}
    return [
        row.model_copy(update={"skipped": why.get((row.lane, row.work), row.skipped)}) for row in board.preview.rows
    ]


def _what_asks(board: StartPlan) -> list[str]:
    if board.night:
        return [f"nothing until the end; then one approval, to merge {board.into} into {board.base}"]
    waits = _approvals(board)
    if board.ends_a_night:
        waits.insert(0, "all of the following again, since starting without --night ends the night")
    if board.plans_first:
        waits.append(f"the plan of {counted(board.plans_first, 'row')}, before it is built")
    waits += [f'the gate "{gate}"' for row in board.preview.to_do for gate in row.gates]
    prompts = "its tools that act outside the sandbox" if board.is_sandboxed else "permission prompts"
    return [*waits, f"an agent's questions and {prompts}, and work that its repairs cannot mend"]


def _approvals(board: StartPlan) -> list[str]:
    if board.into:
        return [f"no merge into {board.into}; at the end, the merge of {board.into} into {board.base}"]
    config, facts = board.config, ApprovalFacts(board.site is not None)
    if board.site and board.site.is_guest:
        if why_ask(config, "publish", ApprovalFacts(hosted=True, is_guest=True)):
            return [f"each piece of work before it is published, since the maintainers of {board.site.repo} merge"]
        return ["nothing that is published (approval: never), unless it is flagged or changes a path that always asks"]
    ground = why_ask(config, "merge", facts)
    if ground == "merge.by":
        return ["each merge, which is left to you (merge.by: person)"]
    waits: list[str] = []
    if files := ", ".join(board.preview.incoming):
        if ground:
            waits.append(f"one approval to commit {files} to {board.base}; lanes start meanwhile")
        else:
            waits.append(f"not the plan: under approval: never, starting commits {files} to {board.base}")
    if why_ask(config, "publish", facts):
        return [*waits, "each piece of work before it is published, and its merge if it has changed since"]
    if ground:
        return [*waits, "each merge"]
    paths = f", or changes {', '.join(config.always_ask)}" if config.always_ask else ""
    paths += f", or an agent finds that {' or '.join(config.ask_when)}" if config.ask_when else ""
    return [
        *waits,
        f"no merge (approval: never), unless it weakens tests, checks or requirements, or only ticks boxes{paths}",
    ]
