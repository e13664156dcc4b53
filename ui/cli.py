"""The command line. A command imports what is slow to load only when it runs, and never Prefect."""

import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from ..adapters.home import Home
from ..core.errors import Refusal
from ..core.text import one_line, plain
from .commands import (
    agent,
    board,
    catalog,
    chat,
    check,
    ci,
    context,
    decisions,
    demo,
    doctor,
    engine,
    files,
    hook,
    inbox,
    job,
    merge,
    night,
    pane,
    plan,
    runs,
    setup,
    skill,
    source,
    task,
    ticket,
    views,
    watch,
)
from .help import Grouped, examples_of

app = typer.Typer(
    cls=Grouped,
    help="Runs a herd of coding agents on one repository, from plan to merged work.",
    epilog=examples_of(""),
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

_TASKS: dict[str, list[Callable[..., None] | tuple[str, typer.Typer]]] = {
    "Set up": [demo.demo, setup.init, doctor.doctor, setup.config, skill.sync, setup.uninstall],
    "Plan and check": [("plan", plan.plan), files.validate, check.check],
    "Run a board": [board.start, board.stop, board.status, views.plans, views.board],
    "Decide": [
        *(inbox.inbox, inbox.approve, inbox.reject, inbox.answer, inbox.ack),
        *(decisions.escalate, decisions.delegate, decisions.decisions),
    ],
    "Merge": [merge.merge, merge.hold, ("ci", ci.ci)],
    "Coordinate": [watch.watch, skill.skill, hook.handover, hook.hook],
    "Steer agents": [("agent", agent.agent), ("pane", pane.pane), ("job", job.job), context.context],
    "From inside a lane": [inbox.ask, decisions.show_owner, ticket.report, night.wake],
    "Work from tasks and tickets": [
        *(("task", task.task), task.goal, ("tracker", ticket.tracker)),
        *(ticket.launch, ticket.release, ticket.brief, ticket.lint),
    ],
    "Run pipelines": [
        *(runs.run, runs.runs, runs.pause, runs.resume, runs.cancel, runs.skip, runs.retry, runs.archive, runs.restore),
        *(("queue", night.queue), catalog.steps, catalog.schema, catalog.eject),
    ],
    "Follow and be told": [("source", source.source), ("secret", source.secret), ("notify", chat.notify), chat.digest],
    "Look after the engine": [engine.up, engine.down, engine.env, engine.ui],
}
for title, commands in _TASKS.items():
    for command in commands:
        if callable(command):
            app.command(rich_help_panel=title, epilog=examples_of(command.__name__))(command)
        else:
            app.add_typer(command[1], name=command[0], rich_help_panel=title, epilog=examples_of(command[0]))


def _print_version(wanted: bool) -> None:
    if wanted:
        from ..adapters.release import release

        print(f"laneherd {release()}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="laneherd")
    except Refusal as refusal:
        sys.exit(plain(f"{refusal.cause}\nNext: {refusal.next}"))
    except Exception as error:
        next = "check that LANEHERD_HOME is a directory that you can write"
        with suppress(OSError), (log := Home.current().log("cli")).open("a") as file:
            traceback.print_exc(file=file)
            next = f"look at {log}"
        sys.exit(f"{type(error).__name__}: {one_line(str(error))}\nNext: {next}")
