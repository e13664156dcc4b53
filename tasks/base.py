"""base.prove."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field

from ..adapters.git.hooks import find_hooks
from ..adapters.git.runner import GitError
from ..adapters.git.worktrees import OwnWorktree
from ..adapters.process.disk import matching
from ..adapters.system.ports import unused_port
from ..core.checks.result import Check
from ..core.hashes import short_hash
from ..core.setup.findings import Finding, error, ok
from ..core.text import one_line, quoted, unused
from ..engine.agents.billing import logged_out
from ..engine.boards.proof import ProofOrder, first_work, note_progress, order_of
from ..engine.lanes.commands import run_stages
from ..engine.lanes.ports import leave_a_taken_port
from ..engine.lanes.proof import Premises, Workshop, prove, stages_to_prove
from ..engine.lanes.proof_worktree import claim_path, discard_proof, hand_to_lane, make_worktree
from ..engine.lanes.signing import signing
from ..engine.steps.call import Call
from ..engine.steps.forge_access import connect
from ..engine.steps.obstacles import park_behind, was_answered
from ..engine.steps.programs import worktree_at
from ..engine.steps.registry import NoArguments, step
from ..engine.steps.sandbox import confinement_in
from ..journal.counted_tests import note_proof
from ..journal.db.transaction import Transaction
from ..journal.due import wake_boards
from ..journal.records.boards import BoardRecord, LaneRecord, WorkRecord
from ..journal.records.merges import GreenRecord

_SKIP = "skip"


class Proved(BaseModel):
    commit: str = Field(description="The tip of the base branch")
    findings: list[Finding] = Field(description="What was tried")


@dataclass
class _AsALane(Call):
    """Its programs get the variables of the lane that will have its worktree."""

    work: WorkRecord | None = None
    lane: LaneRecord | None = None
    port: int = 0
    base: str = ""

    def variables(self) -> dict[str, str]:
        row = self.work and self.work.definition
        return super().variables() | {
            "LANEHERD_LANE": row.lane if row else "base",
            "LANEHERD_PLAN": row.plan if row else "",
            "LANEHERD_PHASES": " ".join(row.phases) if row else "",
            "LANEHERD_TICKET": (row and row.ticket) or "",
            "LANEHERD_BASE": self.base,
            "LANEHERD_PORT": str(self.port),
        }


@step("base.prove")
async def prove_base(args: NoArguments, call: Call) -> Proved:
    """In a fresh worktree of the base branch, run the install and the checks and try the commit hooks. It parks with
    a request until they pass."""
    with call.read() as tx:
        board, wanted = tx.boards.find(proof=call.run.id), order_of(tx, call.run.id)
    premises = await _premises(call, board, wanted)
    findings = list[Finding]()
    if not was_answered(call, _SKIP):
        note_progress(call, "the agents' logins", findings)
        findings += await logged_out(call.checkout, call.config, wanted.profiles)
        signed = await signing(call.checkout, call.config, premises.tip, deep=True)
        findings += [signed] if signed.level == "error" else []
        if not findings:
            await _prove_once(_as_a_lane(call, board, wanted, premises.base), board, premises, findings)
        note_progress(call, "", findings)
    if faults := [each for each in findings if each.level != "ok"]:
        cause = repr([(each.topic, each.fix) for each in faults])
        waiting = park_behind(call, f"{call.run.id}/{cause}", _request_text(board, premises, faults), [_SKIP])
        with call.write() as tx:
            wake_boards(tx, call.run.project)
        raise waiting
    return Proved(commit=premises.tip, findings=findings)


async def _premises(call: Call, board: BoardRecord | None, wanted: ProofOrder) -> Premises:
    base = board.base if board else await call.checkout.base_branch(call.config)
    if board and board.hosted:
        await (await connect(call.services, call.run.project)).remote.fetch_base(base)
    tip = await call.checkout.git.tip(board.base_ref if board else base)
    tip = call.remember("tip", lambda _: tip)
    return Premises(
        base,
        tip,
        wanted.writes,
        wanted.facts,
        bool(board and board.hosted),
        bool(board and board.red_base),
        is_a_start=board is not None,
    )


def _as_a_lane(call: Call, board: BoardRecord | None, wanted: ProofOrder, base: str) -> _AsALane:
    def choose(tx: Transaction) -> int | None:
        if work := board and first_work(tx, board):
            leave_a_taken_port(tx, work)
        return work.id if work else None

    id = call.remember("work", choose)
    with call.read() as tx:
        work = tx.works.get(id) if id else None
        lane = work and tx.lanes.get(work.lane)
    setting = replace(call.setting, sandbox=call.setting.sandbox and wanted.sandbox)
    port = lane.port if lane else call.remember("port", lambda _: unused_port())
    return _AsALane(
        call.services, call.lease, call.run, call.definition, call.key, setting, call.scope, "", work, lane, port, base
    )


async def _prove_once(call: _AsALane, board: BoardRecord | None, premises: Premises, findings: list[Finding]) -> None:
    """For a tree and all that it is tried with."""
    config, git = call.config, call.checkout.git
    stages = await stages_to_prove(git, config, premises)
    hooks = await find_hooks(git, None)
    if not (stages.installs or stages.checks or hooks):
        return
    # Hooks that the config names need no directory, and a link in it may lead nowhere.
    files = sorted(hooks.glob("*")) if hooks else []
    scripts = [(file.name, file.stat().st_mtime_ns) for file in files if file.exists()]
    settings = config.model_dump_json(include={"lanes": {"env", "copied", "commit", "branch"}, "sandbox": True})
    tree = await git.resolve(f"{premises.tip}^{{tree}}")
    id = short_hash(repr((call.run.project, call.run.host, tree, stages, settings, scripts)))
    with call.read() as tx:
        if board and tx.greens.find(id=id):
            findings.append(ok("checks", f"this tree of {premises.base} has passed before, with this config"))
            return

    def report(finding: Finding) -> None:
        findings.append(finding)
        note_progress(call, "", findings)

    worktree = worktree_at(call, claim_path(call, partial(_path_for, call, board)))
    confinement, begin = confinement_in(call, worktree.path), partial(note_progress, call, findings=findings)
    counted = dict[str, Check]()
    try:
        begin("a fresh worktree")
        await make_worktree(call, worktree, premises.tip)
        run = partial(_run, call, worktree, set(stages.installs), counted)
        await prove(Workshop(worktree, run, begin, report, confinement), config, premises, stages)
    except GitError as refusal:
        report(error("worktree", one_line(refusal.cause, 600), refusal.next))
    if counted:
        with call.write() as tx:
            note_proof(tx, call.run.project, str(tree), [*counted.values()])
    if all(each.level == "ok" for each in findings):
        if call.lane and all(call.recall(f"installed/{name}") for name in stages.installs):
            await hand_to_lane(call, worktree, call.lane, premises.tip)
        # What is left to the plan is found out anew, for the brief of the work that mends it.
        if not any(each.output for each in findings):
            with call.write() as tx:
                tx.greens.put(GreenRecord(id=id, checks=(), time=tx.now))
    await discard_proof(call)


def _path_for(call: _AsALane, board: BoardRecord | None, project: str) -> Path:
    """Where the lane would make its own, since what is installed cannot be moved."""
    parent = call.services.home.directory("worktrees") / project / (board.name if board else call.run.id)
    return parent / unused(
        call.lane.name if call.lane else f"base-{call.run.id}", [each.name for each in matching(parent, "*")]
    )


async def _run(
    call: _AsALane,
    worktree: OwnWorktree,
    installs: set[str],
    counted: dict[str, Check],
    name: str,
    line: str,
    number: int,
) -> Check:
    stages = [{name: line}] if name in installs else [{}, {name: line}]
    [check] = await run_stages(call, worktree, stages, f"proof/{name}/{number}", call.port if number > 1 else None)
    if name in installs:
        call.note(f"installed/{name}", check.green)
    elif check.passed is not None:
        counted[name] = check.model_copy(update={"output": "", "diagnosis": None})
    return check


def _request_text(board: BoardRecord | None, premises: Premises, faults: list[Finding]) -> str:
    whose = f"No agent of {board.name} is started, since" if board else "It has turned out that"
    lines = [f"{whose} a lane of {premises.base} would fail at: {', '.join(each.topic for each in faults)}."]
    for fault in faults:
        excerpt = fault.output.partition("\n\nThe output ends:")[0]
        lines += ["", f"{fault.topic}: {fault.text}"]
        if one_line(excerpt, 400) not in fault.text:
            lines.append(quoted(excerpt, 3000))
        lines.append(f"Fix: {fault.fix}")
    if board:
        lines.append(
            "\nAfter an edit of the config, run laneherd start: a retry goes by the settings that it has accepted."
        )
    return "\n".join(lines)
