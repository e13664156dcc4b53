"""The command line's entry point. A command imports what is slow to load only when it runs, and never Prefect."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated, Any, cast

import typer
from typer.main import get_group

from ...adapters.system.home import Home
from ...core.errors import Refusal
from ...core.text import one_line, plain
from .help import WANTS_ALL, Grouped, Plain, examples_of
from .options import with_shared_options

# Each is a module of commands/ and a function, or a group of commands, in it.
_TASKS = {
    "Set up": "demo.demo setup.init doctor.doctor setup.config setup.sync plugin.plugin setup.uninstall",
    "Plan and check": "plan.plan check.validate check.check",
    "Run a board": "board.start board.stop board.status recap.recap board.plans board.board",
    "Decide": "inbox.inbox inbox.approve inbox.reject inbox.answer inbox.ack "
    "decisions.escalate decisions.delegate decisions.decisions",
    "Sort what is built": "sorting.drop sorting.redo",
    "Merge": "merge.merge merge.hold merge.ci",
    "Coordinate": "coordinator.watch coordinator.skill coordinator.handover coordinator.hook",
    "Steer agents": "agent.agent pane.pane job.job agent.context",
    "From inside a lane": "inbox.ask inbox.show_owner ticket.report queue.wake",
    "Work from tasks and tickets": "task.task task.goal ticket.tracker "
    "ticket.launch ticket.release ticket.brief ticket.lint",
    "Run pipelines": "runs.run runs.runs runs.pause runs.resume runs.cancel runs.skip runs.retry runs.archive "
    "runs.restore queue.queue catalog.steps catalog.schema catalog.eject",
    "Follow and be told": "source.source source.secret webhooks.webhooks chat.notify chat.digest",
    "Look after the engine": "engine.up engine.down engine.env engine.ui engine.service hosts.deploy",
    "Use several machines": "hosts.worker hosts.lane",
}


class _Commands(Mapping[str, Any]):
    """A command is loaded when it is looked up. Loading all of them would take longer than most take to run."""

    def __init__(self) -> None:
        places = ((title, *place.split(".")) for title, text in _TASKS.items() for place in text.split())
        self._places = {name.replace("_", "-"): (title, module, name) for title, module, name in places}

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, name: str) -> Any:
        title, module, attribute = self._places[name]
        found = getattr(import_module(f".commands.{module}", __package__), attribute)
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(found, typer.Typer):
            group = copy(found)
            group.registered_commands = [copy(each) for each in found.registered_commands]
            for each in group.registered_commands:
                assert each.callback
                each.cls, each.callback = Plain, with_shared_options(each.callback)
            holder.add_typer(group, name=name, no_args_is_help=True, rich_help_panel=title, epilog=examples_of(name))
        else:
            holder.command(name, cls=Plain, rich_help_panel=title, epilog=examples_of(name))(with_shared_options(found))
        return get_group(holder).commands[name]


class _Laneherd(Grouped):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)


app = typer.Typer(
    cls=_Laneherd,
    help="Runs a herd of coding agents on one repository, from plan to merged work.",
    epilog=examples_of(""),
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from ...adapters.system.release import release

        print(f"laneherd {release()}")
        raise typer.Exit


def _print_all_help(context: typer.Context, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        context.meta[WANTS_ALL] = True
        print(context.get_help())
        raise typer.Exit


@app.callback()
def options(
    help_all: Annotated[
        bool, typer.Option("--help-all", callback=_print_all_help, is_eager=True, help="List every command, by task.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # A title may have letters that the locale lacks.
    if sys.stdout:
        cast(TextIOWrapper, sys.stdout).reconfigure(errors="replace")
    try:
        app(prog_name="laneherd")
    except Refusal as refusal:
        sys.exit(plain(f"{refusal.cause}\nNext: {refusal.next}"))
    except Exception as error:
        import traceback

        next = "check that LANEHERD_HOME is a directory that you can write"
        with suppress(OSError), (log := Home.current().log("cli")).open("a") as file:
            traceback.print_exc(file=file)
            next = f"look at {log}"
        sys.exit(f"{type(error).__name__}: {one_line(str(error))}\nNext: {next}")
