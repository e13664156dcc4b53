"""How `--help` reads: plain text, with the main commands, or with all of them by task."""

import re
from collections.abc import Mapping
from typing import Any

from typer.core import TyperCommand, TyperGroup

MAIN = (
    *("init", "doctor", "plan", "start", "status", "board"),
    *("inbox", "approve", "reject", "answer", "recap", "stop", "down"),
)
"""What an owner needs to take a plan to merged work."""
WANTS_ALL = "help-all"
"""In the context's `meta`."""
EXAMPLES = {
    "": ["demo", "init", 'plan new "Add product search"', "start docs/plans/add-product-search.md", "approve 1"],
    "init": ["init", "init --global --yes"],
    "config": ["config", "config commands.test"],
    "plan": ['plan new "Add product search"', "plan new --from 12", "plan show PLAN.md", "plan board PLAN.md --agent"],
    "check": ["check", "check --fast"],
    "start": ["start PLAN.md --wait", "start PLAN.md --until 07:00", "start --goal checkout --dry-run"],
    "board": ["board", "board --out board.html"],
    "approve": ["approve 1 2", "approve 3 --always"],
    "reject": ['reject 2 --reason "Keep the old endpoint"'],
    "answer": ["answer 4 Use PostgreSQL", "answer 5 retry The fixture is in tests/data"],
    "drop": ["drop P3", "drop P1 P4 --yes", "drop --all"],
    "redo": ['redo P3 --hint "Keep the old endpoint"', 'redo --assumption 7 --hint "Use SQLite"'],
    "merge": ["merge 42 --dry-run"],
    "hold": ['hold --reason "Release day"', "hold --clear"],
    "watch": ["watch --as night", "watch --stream --all"],
    "ask": ['ask "Which database?" --options "SQLite | PostgreSQL"'],
    "tracker": ["tracker add linear --team ENG"],
    "run": ["run review --input branch=search --wait"],
    "queue": ['queue add "Fix the links in docs/"', "run queue --until 07:00"],
    "source": ["source add linear --team ENG", "source try linear"],
    "service": ["service install", "service status"],
    "deploy": ["deploy --export", "deploy --export --pool builders --root /srv/shop --out stock.yaml"],
    "lane": ["lane move api --to desk", "lane move --from laptop"],
    "digest": ["digest --since 8h"],
}
"""By command; those under "" are for laneherd as a whole."""


def examples_of(command: str) -> str | None:
    lines = [f"  laneherd {example}" for example in EXAMPLES.get(command, ())]
    # The backspace keeps the lines from being wrapped as prose.
    return "\n".join(["\b", "Examples:", *lines]) if lines else None


def summary(command: Any) -> str:
    return command.get_short_help_str(limit=200)


def by_task(commands: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    tasks: dict[str, dict[str, Any]] = {}
    for name, command in commands.items():
        tasks.setdefault(command.rich_help_panel, {})[name] = command
    return tasks


class Grouped(TyperGroup):
    # Typer keeps the types of these two private.
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        wants_all = ctx.meta.get(WANTS_ALL)
        groups = by_task(self.commands) if wants_all else {"Commands": {name: self.commands[name] for name in MAIN}}
        width = max(len(name) for commands in groups.values() for name in commands)
        for title, commands in groups.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary(command)) for name, command in commands.items()])
        formatter.write_paragraph()
        if not wants_all:
            formatter.write_text(f"laneherd --help-all lists all {len(self.commands)} commands, by task.")
        formatter.write_text("laneherd COMMAND --help describes one.")


class Plain(TyperCommand):
    """Without the braces and the Python types that Typer puts around and after a value's name."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, kind in (("Arguments", "argument"), ("Options", "option")):
            records = (each.get_help_record(ctx) for each in self.get_params(ctx) if each.param_type_name == kind)
            if rows := [(_untyped(name), text) for name, text in filter(None, records)]:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _untyped(name: str) -> str:
    """A choice keeps its values."""
    return re.sub(r" <(.*)>$", lambda found: f" {found[1]}" if "|" in found[1] else "", name)
