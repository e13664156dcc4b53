"""init, config, sync and uninstall. None needs the engine."""

import os
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ....adapters.system.home import Home
from ....core.errors import Refusal
from ....core.inbox.callers import Caller, refuse_lanes
from ....core.text import counted
from ..caller import local_caller
from ..client import Client, EngineDown
from ..current_checkout import checkout_here, require_checkout
from ..event_loop import run_async
from ..output import AS_JSON, progress, say_aside, show

if TYPE_CHECKING:
    from ....engine.setup.init import Target

ForUser = Annotated[
    bool, Option("--global", help="In your home directory, for all projects; no repository is touched.")
]


class SkillReader(StrEnum):
    claude = "claude"
    codex = "codex"


def init(
    for_user: ForUser = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Accept the defaults, which include Claude Code's hooks.")] = False,
    hooks: Annotated[
        bool | None, Option("--hooks/--no-hooks", help="Add Claude Code's hooks and status line, or do not.")
    ] = None,
) -> None:
    """Set up this repository: write a config with its commands, and install the skills."""
    from ....engine.setup.init import draft_set_up, write_set_up
    from ...setup.questions import ask_for_hooks, offer_tracker
    from ...setup.report import set_up_data, set_up_text

    refuse_lanes(_caller(for_user), "set laneherd up")
    target, may_ask = _target("init", for_user), sys.stdin.isatty() and not (yes or AS_JSON.get())
    with progress("Finding the forge"):
        done = run_async(draft_set_up(target))
    if done.offers_tracker:
        done.notes.append((may_ask and offer_tracker(done.drafts)) or "To follow a tracker: laneherd source add")
    if hooks is None and yes:
        hooks = True
    elif hooks is None and may_ask and "claude" in done.agents:
        hooks = ask_for_hooks(target)
    run_async(write_set_up(target, done, hooks))
    show(set_up_data(target, done), set_up_text(target, done))


def config(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="A key such as commands.test, to print only its value; or a section.")
    ] = None,
) -> None:
    """Show the config that applies here, and where each value came from."""
    from ....adapters.project.checkout import Checkout
    from ....core.config.values import values_named
    from ....engine.setup.detection import effective_values
    from ...setup.config_values import bare, values_text

    checkout, asked = checkout_here(), (name or "").partition(".")[0]
    with progress("Finding the forge"):
        place = checkout or Checkout(Path.cwd(), os.environ)
        values, notes = run_async(effective_values(place, bool(checkout), asked in ("", "forge")))
    values = values_named(values, name) if name else values
    for note in notes if asked in ("", "forge", "base_branch") else ():
        say_aside(note)
    if not name or values[0].name not in (name, f"commands.{name}"):
        shown = values if name else [each for each in values if each.is_telling]
        show([*map(asdict, values)], values_text(shown))
    elif values[0].hidden and not AS_JSON.get():
        raise Refusal(f"{values[0].name} may hold a secret, and is not printed", f"look at {values[0].origin}")
    else:
        show(asdict(values[0]), bare(values[0].value))


def sync(
    for_user: Annotated[bool, Option("--global", help="Those in your home directory, and the plugins.")] = False,
    accept: Annotated[
        list[Path] | None,
        Option(metavar="SKILL", help="Overwrite this skill, by name or path, even if you edited or deleted it."),
    ] = None,
    agent: Annotated[
        list[SkillReader] | None, Option(metavar="KIND", help="Also install them for claude or codex.")
    ] = None,
) -> None:
    """Bring the installed skills up to date. An edited file stays, and the new version lands beside it."""
    from ....adapters.project.kit.plugins import installed_plugins
    from ....adapters.project.kit.scope import KitScope
    from ....adapters.project.kit.skills import sync_skills
    from ....engine.setup.init import kinds_to_sync

    if _caller(for_user).kind == "lane":
        raise Refusal("a lane may not sync skills, which are outside its worktree", "leave that to the owner")
    checkout = None if for_user else require_checkout("laneherd sync --global")
    scope = KitScope(checkout.root if checkout else None, os.environ)
    kinds = kinds_to_sync(scope, [each.value for each in agent or []])
    if accept and not kinds:
        raise Refusal("--accept is not for plugins", "delete the edited file, then run: laneherd sync --global")
    changes = sync_skills(scope, kinds, [path.expanduser() for path in accept or []])
    changes += [change for plugin in installed_plugins(scope) for change in plugin.sync()]
    lines = [
        f"{each.action:8} {checkout.name_of(each.path) if checkout else each.path}"
        + (f": {each.note}" if each.note else "")
        for each in changes
        if each.action != "unchanged"
    ]
    if current := len(changes) - len(lines):
        lines.append(f"{counted(current, 'file is', 'files are')} up to date.")
    data = [{"path": str(change.path), "action": change.action, "note": change.note} for change in changes]
    show({"agents": kinds, "changes": data}, "\n".join(lines))


def uninstall(for_user: ForUser = False) -> None:
    """Remove what init added and you have not edited. Work, worktrees and the journal stay."""
    from ....engine.setup.init import take_down
    from ...setup.report import changes_data, changes_text

    refuse_lanes(caller := _caller(for_user), "remove laneherd's files")
    if caller.kind != "owner":
        raise Refusal("a coordinator may not remove laneherd's files", "leave that to the owner")
    target = _target("uninstall", for_user)
    if target.settings.removable():
        _refuse_while_under_way(target)
    changes = take_down(target)
    text = changes_text(target, changes) or "There is nothing that init added."
    show({"changes": changes_data(target, changes)}, text)


def _caller(for_user: bool) -> Caller:
    return local_caller(changing=Path.home() if for_user else Path.cwd())


def _target(command: str, for_user: bool) -> "Target":
    from ....engine.setup.init import projects_target, users_target

    instead = f"laneherd {command} --global"
    return users_target(os.environ) if for_user else run_async(projects_target(require_checkout(instead), instead))


def _refuse_while_under_way(target: "Target") -> None:
    """For the user's own files, the work of any project counts."""
    from ....engine.projects.active_work import refuse_while_under_way, resumed_at_next_up

    try:
        status = Client().get("/boards", directory=target.scope.root)
    except EngineDown:
        project = target.scope.root and target.checkout.stored_id()
        if project or not target.scope.root:
            refuse_while_under_way(*resumed_at_next_up(Home.current(), project), "laneherd up, then ")
    else:
        boards = [board["name"] for board in status["boards"] if board["state"] == "running"]
        refuse_while_under_way(boards, [run["id"] for run in status["runs"]])
