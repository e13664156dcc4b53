"""plan.brief and plan.deliver."""

import os
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from ..adapters.git.worktrees import OwnWorktree
from ..adapters.process.disk import write_atomically
from ..adapters.project.files import read_text
from ..adapters.project.prompts import PROMPTS
from ..core.documents.fields import Format, Word
from ..core.errors import Invalid, Problem
from ..core.pipelines.outcomes import failed
from ..core.plans.board import is_board, read_board
from ..core.text import listed
from ..engine.lanes.agent_worktrees import AgentWorktree, claims_of
from ..engine.steps.call import Call
from ..engine.steps.registry import step


def _markdown_inside(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or {"..", ".git"} & set(path.parts) or path.suffix.lower() not in (".md", ".markdown"):
        raise ValueError("name a Markdown file, from the repository's root")
    return str(path)


PlanFile = Annotated[Word, AfterValidator(_markdown_inside), Field(description="The plan, from the repository's root")]


class BriefArgs(Format):
    goal: Word = Field(min_length=1, description="What is to be built")
    file: PlanFile


class Brief(BaseModel):
    text: str = Field(description="The prompt")


class DeliverArgs(Format):
    file: PlanFile
    worktree: Word = Field(description="The `worktree` of the `agent.prompt` that wrote it")


class Delivered(BaseModel):
    title: str
    phases: int = Field(description="How many it has")


@step("plan.brief")
async def brief(args: BriefArgs, call: Call) -> Brief:
    """Word the prompt for an agent that is to write a plan, with the format and the project's commands."""
    facts = {"goal": args.goal, "file": args.file, "commands": call.config.commands.checks}
    return Brief(text=PROMPTS.get_template("write-plan.md").render(facts))


@step("plan.deliver")
async def deliver(args: DeliverArgs, call: Call) -> Delivered:
    """Check an agent's new plan as `validate` does, and put it into the main checkout, uncommitted."""
    with call.read() as tx:
        claim = next((claim for claim in claims_of(tx, call.run) if claim.path == args.worktree), None)
    if claim is None:
        raise failed("error", f"{args.worktree} is no worktree of this run.", "person")
    try:
        text = call.recall("text") or read_text(Path(claim.path, args.file), args.file)
        delivered = _checked(text, args.file)
    except Invalid as invalid:
        faults = listed([*map(str, invalid.problems)])
        raise failed("plan", f"The plan cannot be run yet. Correct {args.file}:\n{faults}") from None
    target, text = call.checkout.root / args.file, str(call.remember("text", lambda _: text))
    if not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, text, 0o666)
    elif target.read_bytes() != text.encode():
        raise failed("error", f"{args.file} exists already. Move it away; the new plan is in {claim.path}.", "person")
    await _drop_draft(call, claim, args.file)
    return delivered


def _checked(text: str | None, file: str) -> Delivered:
    if text is None:
        raise Invalid([Problem(file, 1, "there is no such file; write the plan there")])
    if is_board(text):
        raise Invalid([Problem(file, 1, "it has a Lanes table; leave that out")])
    plan = read_board(text, file, lambda _: None).plans[file]
    if idle := [phase for phase in plan.phases if phase.done or not phase.total]:
        raise Invalid([Problem(file, p.line, f"phase {p.number} needs tasks, all of them unticked") for p in idle])
    return Delivered(title=plan.title, phases=len(plan.phases))


async def _drop_draft(call: Call, claim: AgentWorktree, file: str) -> None:
    """A branch that holds only what has been delivered would be kept for ever as unmerged work."""
    worktree = OwnWorktree(call.checkout.git, Path(claim.path))
    if await worktree.git.changed(claim.start, "HEAD") == [file] and not await worktree.unsaved():
        await worktree.git.run("reset", "--quiet", "--keep", claim.start)
