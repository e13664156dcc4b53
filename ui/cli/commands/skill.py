"""skill and sync. Neither needs the engine."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ....core.errors import Refusal
from ....core.text import counted
from ..output import show, table
from .options import Json


class SkillReader(StrEnum):
    claude = "claude"
    codex = "codex"


def _names() -> list[str]:
    from ....adapters.project.kit.skill_texts import NAMES

    return [*NAMES]


def skill(
    name: Annotated[str | None, Argument(metavar="NAME", autocompletion=_names)] = None, as_json: Json = False
) -> None:
    """Print a skill's instructions with your supplements, or list the skills."""
    from ....adapters.project.checkout import Checkout
    from ....adapters.project.kit.skill_texts import NAMES, built_in, supplements
    from ..current_checkout import checkout_here

    if name is None:
        skills = [*map(built_in, NAMES)]
        rows = [[each.name, each.description.partition(". ")[0]] for each in skills]
        listing = [{"name": each.name, "description": each.description} for each in skills]
        show(listing, f"{table(rows, indent='')}\nNext: laneherd skill NAME", as_json)
        return
    found = built_in(name)
    checkout = checkout_here()
    folders = checkout.config_folders if checkout else Checkout(Path.cwd(), os.environ).config_folders[:1]
    added = supplements(found.name, folders)
    head = "# Supplement from {}\n\nWhere this differs from the text above, it goes first.\n\n"
    text = "\n\n".join([found.text(), *(head.format(each.path) + each.text for each in added)])
    paths = [str(each.path) for each in added]
    show({"name": found.name, "description": found.description, "text": text, "supplements": paths}, text, as_json)


def sync(
    for_user: Annotated[bool, Option("--global", help="Those in your home directory, not the project's.")] = False,
    accept: Annotated[
        list[Path] | None,
        Option(metavar="SKILL", help="Write this one, by name or path, although it was edited or deleted."),
    ] = None,
    agent: Annotated[
        list[SkillReader] | None, Option(metavar="KIND", help="Also install them for claude or codex.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Bring the installed skills up to date. An edited file stays, and the new version lands beside it."""
    from ....adapters.project.kit.scope import KitScope
    from ....adapters.project.kit.skills import installed_kinds, sync_skills
    from ..caller import local_caller
    from ..current_checkout import require_checkout

    if local_caller(changing=Path.home() if for_user else Path.cwd()).kind == "lane":
        raise Refusal("a lane may not sync skills, which are outside its worktree", "leave that to the owner")
    checkout = None if for_user else require_checkout("laneherd sync --global")
    scope = KitScope(checkout.root if checkout else None, os.environ)
    kinds = sorted({*installed_kinds(scope), *(each.value for each in agent or [])})
    if not kinds:
        flag = " --global" * for_user
        next = f"laneherd init{flag}, or for the skills alone: laneherd sync{flag} --agent claude"
        if checkout and installed_kinds(KitScope(None, os.environ)):
            next = "for those in your home directory: laneherd sync --global"
        raise Refusal(f"no skills are installed in {scope.top}", next)
    changes = sync_skills(scope, kinds, [path.expanduser() for path in accept or []])
    lines: list[str] = []
    for change in changes:
        if change.action != "unchanged":
            where = checkout.name_of(change.path) if checkout else change.path
            lines.append(f"{change.action:8} {where}" + f": {change.note}" * bool(change.note))
    if current := sum(change.action == "unchanged" for change in changes):
        lines.append(f"{counted(current, 'file is', 'files are')} up to date.")
    data = [{"path": str(change.path), "action": change.action, "note": change.note} for change in changes]
    show({"agents": kinds, "changes": data}, "\n".join(lines), as_json)
