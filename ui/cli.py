"""The command line. A command imports what is slow to load only when it runs, and never Prefect."""

import sys
import traceback
from contextlib import suppress

import typer

from ..adapters.home import Home
from ..core.errors import Refusal
from ..core.text import one_line, plain
from .commands import (
    agent,
    board,
    catalog,
    chat,
    ci,
    context,
    decisions,
    demo,
    engine,
    files,
    inbox,
    job,
    merge,
    night,
    pane,
    runs,
    source,
    task,
    ticket,
    views,
    watch,
)

app = typer.Typer(
    help="Runs a herd of coding agents on one repository, from plan to merged work.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for panel, commands in {
    "Boards": [demo.demo, board.start, board.stop, board.status, watch.watch, views.plans, views.board],
    "Tasks and tickets": [task.goal, ticket.launch, ticket.release, ticket.brief, ticket.lint],
    "Merging": [merge.merge, merge.hold],
    "Runs": [
        runs.run,
        runs.runs,
        runs.pause,
        runs.resume,
        runs.cancel,
        runs.skip,
        runs.retry,
        runs.archive,
        runs.restore,
        night.wake,
    ],
    "Agents": [context.context, ticket.report],
    "Decisions": [
        inbox.inbox,
        inbox.approve,
        inbox.reject,
        inbox.answer,
        inbox.ack,
        inbox.ask,
        decisions.show_owner,
        decisions.escalate,
        decisions.delegate,
        decisions.decisions,
    ],
    "Sources and chat": [chat.digest],
    "Files": [files.validate, catalog.steps, catalog.schema, catalog.eject],
    "Engine": [engine.up, engine.down, engine.env, engine.ui],
}.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(task.task, name="task", rich_help_panel="Tasks and tickets")
app.add_typer(ticket.tracker, name="tracker", rich_help_panel="Tasks and tickets")
app.add_typer(night.queue, name="queue", rich_help_panel="Runs")
app.add_typer(ci.ci, name="ci", rich_help_panel="Merging")
app.add_typer(job.job, name="job", rich_help_panel="Agents")
app.add_typer(agent.agent, name="agent", rich_help_panel="Agents")
app.add_typer(pane.pane, name="pane", rich_help_panel="Agents")
app.add_typer(source.source, name="source", rich_help_panel="Sources and chat")
app.add_typer(source.secret, name="secret", rich_help_panel="Sources and chat")
app.add_typer(chat.notify, name="notify", rich_help_panel="Sources and chat")
app.add_typer(files.plan, name="plan", rich_help_panel="Files")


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
