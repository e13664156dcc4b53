"""plan new, show and board. Only the first needs the engine."""

import os
import shlex
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Abort, Argument, BadParameter, Option, Typer

from ....core.errors import Invalid, Refusal
from ....core.text import counted, plain, short_slug, unused
from ..client import Client
from ..event_loop import run_async
from ..help import examples_of
from ..output import Data, show, table
from .inbox import put_requests_of
from .options import As, Json
from .runs import follow, refuse_uncompleted

if TYPE_CHECKING:
    from ....adapters.project.checkout import Checkout

plan = Typer(help="Write a plan, read one, or derive its board.", no_args_is_help=True)

PLANS = "docs/plans"


@plan.command("new", epilog=examples_of("plan"))
def new_plan(
    goal: Annotated[str, Argument(metavar="GOAL", help="What is to be built, in a sentence or a page.")],
    out: Annotated[Path | None, Option(metavar="FILE", help=f"A new file; else one in {PLANS}.")] = None,
    profile: Annotated[str | None, Option(metavar="NAME", help="The agent; else agents.default.")] = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Have an agent read the repository and write a plan. Nothing is built or committed."""
    from ....adapters.agents import fit_to_start
    from ..current_checkout import require_checkout
    from ..lifecycle import arrival, bring_up

    if not goal.strip():
        raise BadParameter('say what is to be built, such as "Add product search"', param_hint="GOAL")
    checkout = require_checkout()
    config, folder = checkout.config(), checkout.root / PLANS
    run_async(checkout.base_branch(config))
    fit_to_start(profile or config.agents.default, config.agents.profile(profile), checkout)
    usual = unused(short_slug(goal, 40) or "plan", (file.stem for file in folder.glob("*")))
    file = out or folder / f"{usual}.md"
    if os.path.lexists(file):
        raise Refusal(f"{file} exists already", "name a new file with --out")
    inputs = {"goal": goal, "file": _inside(checkout, file), **({"profile": profile} if profile else {})}
    bring_up(client := Client(coordinator))
    started = client.post("/runs", arrival(Path.cwd()) | {"pipeline": "write-plan", "inputs": inputs})
    print(
        f"An agent is writing {inputs['file']}, as run {started['id']}. That can take minutes.",
        file=sys.stderr,
        flush=True,
    )
    put, began = put_requests_of(client, started["id"], interactive=not as_json), time.monotonic()
    minutes = {0}

    def meanwhile() -> None:
        put()
        if (minute := int(time.monotonic() - began) // 60) not in minutes and sys.stderr.isatty():
            minutes.add(minute)
            print(f"  not done after {counted(minute, 'minute')}", file=sys.stderr, flush=True)

    try:
        ended = follow(client, started, _tell_stage, meanwhile)
    except (Abort, KeyboardInterrupt):
        raise Refusal(
            "\nthe run goes on", f"laneherd runs {started['id']}, or laneherd cancel {started['id']}"
        ) from None
    refuse_uncompleted(ended)
    data, text = _described(file)
    told = (
        f"{text}\nWrote {_typed(file)}.\nNext: read it, change what you like, then run: laneherd start {_typed(file)}"
    )
    show({"file": inputs["file"], "run": ended["id"], **data}, told, as_json)


@plan.command("show")
def show_plan(file: Annotated[Path, Argument(metavar="FILE")], as_json: Json = False) -> None:
    """Show a plan's phases as laneherd reads them."""
    show(*_described(file), as_json)


@plan.command("board")
def derive_board(
    file: Annotated[Path, Argument(metavar="PLAN")],
    out: Annotated[Path | None, Option(metavar="FILE", help=f"Else {PLANS}/board-NAME/board.md.")] = None,
    force: Annotated[bool, Option("--force", help="Replace a board that differs.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the board, and write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Write a board whose lanes follow from the plan's dependency table."""
    from ....adapters.process.disk import write_atomically
    from ....adapters.project.boards import read_board_file
    from ....core.plans.board import is_board
    from ....core.plans.board_draft import board_markdown, derive_rows
    from ....core.plans.plan_work import board_name
    from ..validation import tree_of

    if is_board(_text_of(file)):
        raise Refusal(f"{file} is a board already", f"laneherd start {_typed(file)}")
    tree = run_async(tree_of(file.resolve().parent, os.environ))
    [read] = read_board_file(tree, _inside(tree, file)).plans.values()
    target = out or tree.root / PLANS / f"board-{board_name(read.path)}" / "board.md"
    rows, name = derive_rows(read), _inside(tree, target)
    text = board_markdown(read, rows, name)
    data = {"file": name, "rows": [*map(asdict, rows)], "text": text}
    if dry_run:
        show(data, text.rstrip(), as_json)
        return
    there = tree.read(name)
    if there is not None and not is_board(there):
        raise Refusal(f"{name} exists, and is no board", "name a new file with --out")
    if differs := (there or "").splitlines() != text.splitlines():
        if there and not force:
            raise Refusal(f"{name} exists, and differs", "compare with --dry-run, then replace it with --force")
        (tree.root / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(tree.root / name, text, 0o666)
    lanes = counted(len({row.lane for row in rows}), "lane")
    told = f"Wrote {_typed(target)}, with {lanes}." if differs else f"{_typed(target)} is up to date, with {lanes}."
    show(data, f"{text}\n{told}\nNext: laneherd start {_typed(target)}", as_json)


def _tell_stage(run: Data) -> None:
    if run["state"] in ("parked", "paused"):
        print(plain(f"It is {run['state']}: {run['reason']}"), file=sys.stderr, flush=True)


def _inside(checkout: "Checkout", file: Path) -> str:
    path = file.resolve()
    if not path.is_relative_to(checkout.root):
        raise Refusal(f"{file} is outside {checkout.root}", "name a file in the repository")
    if path.is_dir() or path.suffix.lower() not in (".md", ".markdown"):
        raise Refusal(f"{file} is no Markdown file", "name a file that ends in .md")
    return path.relative_to(checkout.root).as_posix()


def _typed(file: Path) -> str:
    return shlex.quote(os.path.relpath(file))


def _text_of(file: Path) -> str:
    from ....adapters.project.files import read_text

    text = read_text(file, str(file))
    if text is None:
        raise Refusal(f"there is no file {file}", 'name a plan, or have one written: laneherd plan new "GOAL"')
    return text


def _described(file: Path) -> tuple[dict[str, object], str]:
    from ....core.plans.plan import read_plan

    read = read_plan(_text_of(file), str(file))
    if read.problems:
        raise Invalid(read.problems)
    fields = ("number", "title", "done", "total", "depends_on", "gates", "writes", "serial", "model")
    phases = [{name: getattr(phase, name) for name in fields} for phase in read.phases]
    rows: list[list[str]] = []
    for phase in read.phases:
        after = [*(f"P{number}" for number in phase.depends_on), *phase.gates]
        facts = {"after": after, "writes": phase.writes, "serial": phase.serial, "model": filter(None, [phase.model])}
        notes = "; ".join(f"{name} {text}" for name, values in facts.items() if (text := ", ".join(values)))
        rows.append([f"P{phase.number}", phase.title, f"{phase.done}/{phase.total}", notes])
    return {"title": read.title, "phases": phases}, f"{read.title}\n{table(rows)}"
