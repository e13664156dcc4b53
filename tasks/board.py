"""board.brief and board.deliver."""

import posixpath
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, Field

from ..adapters.agents import fit_to_start
from ..adapters.project.boards import plan_at, survey
from ..adapters.project.checkout import Checkout
from ..adapters.project.files import decode
from ..adapters.project.prompts import PROMPTS
from ..core.agents.offered_models import offered_models
from ..core.documents.fields import Format, Word
from ..core.errors import Refusal
from ..core.pipelines.outcomes import failed
from ..core.plans.board import under_tag
from ..core.plans.board_checks import checked_board, unfinished
from ..core.plans.file_names import FileInside, MarkdownInside
from ..core.scheduling.graph import lay_out, needs_of
from ..core.scheduling.work import phase_name
from ..core.text import one_line
from ..engine.boards.base_choice import choose_base
from ..engine.boards.briefs import documents_text
from ..engine.boards.drafts import deliver_draft
from ..engine.boards.lookup import Chosen
from ..engine.steps.call import Call
from ..engine.steps.registry import step


class BoardBriefArgs(Format):
    plan: FileInside = Field(description="The plan, from the repository's root")
    file: MarkdownInside = Field(description="The board, from the repository's root")
    checkout: Word | None = Field(
        default=None, description="The owner's linked worktree, if the plan and the board belong there"
    )
    tag: Word | None = Field(default=None, description="The Task Master tag whose tasks are to be built")


class BoardBrief(BaseModel):
    text: str = Field(description="The prompt")
    ref: str = Field(description="The base branch with the plan and its documents, as a commit on no branch")


class BoardDeliverArgs(BoardBriefArgs):
    ref: Word = Field(description="The `ref` of `board.brief`, whose version of the plan counts")
    worktree: Word = Field(description="The `worktree` of the `agent.prompt` that wrote it")


class DeliveredBoard(BaseModel):
    rows: int = Field(description="How many it has")
    lanes: int = Field(description="How many it has")
    chain: int = Field(description="The rows in its longest chain of prerequisites")
    notes: list[str] = Field(description="What its owner should know before starting it")


@step("board.brief")
async def brief(args: BoardBriefArgs, call: Call) -> BoardBrief:
    """Make the prompt for an agent that writes a plan's board, and the commit at which it reads the code."""
    checkout, tree, config = call.checkout, _tree(call, args), call.config
    chosen = Chosen(args.plan, "plan", worktree=None if tree.root == checkout.root else tree.root)
    base = await choose_base(checkout, config, chosen, None, named=None, into=None, is_under_way=False)
    async with call.services.checkout_lock(call.run.project):
        seen = await survey(tree, args.plan, base.branch, config.check, tag=args.tag)
    if list(seen.plans) != [args.plan]:
        raise failed("error", f"{args.plan} is a board already.", "person")
    if not (phases := unfinished(plan := under_tag(seen.plans[args.plan], args.tag))):
        raise failed("error", f"Every phase of {args.plan} is done, so there is no board to write.", "person")
    facts = {
        "plan": plan,
        "phases": phases,
        "file": args.file,
        "link": quote(posixpath.relpath(f"/{args.plan}", f"/{posixpath.dirname(args.file)}")),
        "documents": documents_text(seen, args.plan),
        "models": _models(call),
        "lanes": config.lanes.max,
    }
    text = PROMPTS.get_template("write-board.md").render(facts, name=phase_name, one_line=one_line)
    ref = await checkout.git.commit_tree(seen.tree, [seen.tip], "Add the plan") if seen.incoming else seen.tip
    return BoardBrief(text=text, ref=ref)


@step("board.deliver")
async def deliver(args: BoardDeliverArgs, call: Call) -> DeliveredBoard:
    """Check an agent's board against its plan and the project's profiles, and put it into the checkout, uncommitted."""
    git, models = call.checkout.git, _models(call)
    if (plan := await plan_at(git, args.ref, args.plan)) is None:
        raise failed("error", f"{args.ref} has no file {args.plan}.", "person")
    names = [args.plan, *plan.format.settings_files(args.plan)]
    files = {name: decode(content, name) for name in names if (content := await git.file(args.ref, name))}
    delivery = await deliver_draft(
        call, "board", args.worktree, args.file, _tree(call, args).root,
        lambda text: checked_board(text, args.file, args.plan, files, models, args.tag),
    )  # fmt: skip
    rows = delivery.read.work
    chain = len(lay_out(needs_of(rows), set()).critical)
    lanes = len({row.lane for row in rows})
    return DeliveredBoard(rows=len(rows), lanes=lanes, chain=chain, notes=delivery.notes)


def _tree(call: Call, args: BoardBriefArgs) -> Checkout:
    if args.checkout is None:
        return call.checkout
    if (tree := call.checkout.in_worktree_of(Path(args.checkout))).root != Path(args.checkout):
        raise failed("error", f"{args.checkout} is no worktree of this repository.", "person")
    return tree


def _models(call: Call) -> dict[str, str]:
    agents, startable = call.config.agents, set[str]()
    for name, profile in agents.profiles.items():
        try:
            fit_to_start(name, profile, call.checkout)
        except Refusal:
            continue
        startable.add(name)
    return offered_models(agents, startable)
