"""plan.brief and plan.deliver."""

from pydantic import BaseModel, Field

from ..adapters.project.prompts import PROMPTS
from ..core.documents.fields import Format, Word
from ..core.errors import Invalid, Problem
from ..core.plans.board import is_board, read_board
from ..core.plans.file_names import MarkdownInside
from ..core.plans.reading import OWN_FORMAT, read_plan
from ..engine.boards.drafts import deliver_draft
from ..engine.steps.call import Call
from ..engine.steps.registry import step


class BriefArgs(Format):
    goal: Word = Field(min_length=1, description="What is to be built")
    file: MarkdownInside = Field(description="The plan, from the repository's root")


class Brief(BaseModel):
    text: str = Field(description="The prompt")


class DeliverArgs(Format):
    file: MarkdownInside = Field(description="The plan, from the repository's root")
    worktree: Word = Field(description="The `worktree` of the `agent.prompt` that wrote it")


class Delivered(BaseModel):
    title: str
    phases: int = Field(description="How many it has")


@step("plan.brief")
async def brief(args: BriefArgs, call: Call) -> Brief:
    """Make the prompt for an agent that writes a plan, with the format and the project's commands."""
    facts = {"goal": args.goal, "file": args.file, "commands": call.config.commands.checks}
    return Brief(text=PROMPTS.get_template("write-plan.md").render(facts))


@step("plan.deliver")
async def deliver(args: DeliverArgs, call: Call) -> Delivered:
    """Check an agent's new plan as `validate` does, and put it into the main checkout, uncommitted."""
    file, root = args.file, call.checkout.root
    return (await deliver_draft(call, "plan", args.worktree, file, root, lambda text: _checked(text, file))).read


def _checked(text: str, file: str) -> Delivered:
    if is_board(text):
        raise Invalid([Problem(file, 1, "it has a Lanes table; leave that out")])
    if read_plan(text, file).format is not OWN_FORMAT:
        raise Invalid([Problem(file, 1, 'it has another format; a phase is a heading such as "## Phase 1: Title"')])
    plan = read_board(text, file, lambda _: None).plans[file]
    idle = [phase for phase in plan.phases if phase.done or not phase.total]
    problems = [Problem(file, each.line, f"phase {each.number} needs tasks, all of them unticked") for each in idle]
    problems += [Problem(file, line, "this box is in no phase, and would never be built") for line in plan.unread]
    if problems:
        raise Invalid(problems)
    return Delivered(title=plan.title, phases=len(plan.phases))
