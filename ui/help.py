"""How `--help` reads: plain text, with the commands grouped by task."""

from typing import Any

from typer.core import TyperGroup

EXAMPLES = {
    "": ["init", 'plan new "Add product search"', "start docs/plans/add-product-search.md", "plans", "approve 1"],
    "init": ["init", "init --global --yes"],
    "config": ["config", "config commands.test"],
    "plan": ['plan new "Add product search"', "plan show PLAN.md", "plan board PLAN.md"],
    "check": ["check", "check --fast"],
    "start": ["start PLAN.md --wait", "start PLAN.md --until 07:00", "start --goal checkout --dry-run"],
    "board": ["board", "board --out board.html"],
    "approve": ["approve 1 2", "approve 3 --always"],
    "reject": ['reject 2 --reason "Keep the old endpoint"'],
    "answer": ["answer 4 Use PostgreSQL", "answer 5 retry The fixture is in tests/data"],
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


class Grouped(TyperGroup):
    # Typer keeps the types of these two private.
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            summary = command.get_short_help_str(limit=200)
            groups.setdefault(getattr(command, "rich_help_panel", ""), []).append((name.ljust(width), summary))
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)
