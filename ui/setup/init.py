"""`init` and `uninstall`. Everything is read and asked before the first file is written."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from ...adapters.project.checkout import Checkout
from ...adapters.project.kit.hooks import add_hooks, hook_state, remove_hooks, settings_file
from ...adapters.project.kit.receipt import SettingsFolder
from ...adapters.project.kit.scope import FileAction, KitScope
from ...adapters.project.kit.skills import KINDS, installed_kinds, remove_skills, sync_skills
from ...core.checks.packages import Package
from ...core.errors import Refusal
from ...core.setup.first_config import was_converted
from ...core.setup.from_jackherd import FILE as JACKHERD
from ..cli.active_work import refuse_while_under_way
from ..cli.current_checkout import require_checkout
from ..cli.event_loop import run_async
from ..cli.schemas import config_schema
from .config_drafts import Drafts, convertible, first_files
from .questions import ask_for_hooks, ask_for_tracker
from .survey import Survey, installed_agents, packages_in, survey


@dataclass(frozen=True)
class Target:
    scope: KitScope
    checkout: Checkout
    settings: SettingsFolder

    def name_of(self, file: Path) -> str:
        return self.checkout.name_of(file) if self.scope.root else str(file)


@dataclass
class SetUp:
    drafts: Drafts
    survey: Survey
    agents: list[str]
    changes: list[FileAction] = field(default_factory=list[FileAction])
    hooks: bool = False
    """All are in place."""
    commit: list[str] = field(default_factory=list[str])
    notes: list[str] = field(default_factory=list[str])
    packages: list[Package] = field(default_factory=list[Package])
    """Looked for only where the root has no checks."""
    lacks_commit: bool = False


def target_of(command: str, for_user: bool) -> Target:
    if for_user:
        folder = (outside := Checkout(Path.cwd(), os.environ)).config_folders[0]
        return Target(KitScope(None, os.environ), outside, SettingsFolder(folder, folder / ".init.json"))
    checkout = require_checkout(everywhere := f"laneherd {command} --global")
    if checkout.root == KitScope(None, os.environ).top.resolve():
        raise Refusal("this repository is your home directory", f"run this inside a project, or: {everywhere}")
    receipt = run_async(checkout.git.directory("--git-common-dir")) / "laneherd-init.json"
    return Target(KitScope(checkout.root, os.environ), checkout, SettingsFolder(checkout.settings, receipt))


def set_up(target: Target, hooks: bool | None, may_ask: bool) -> SetUp:
    """With `hooks` as None, they are added only after a yes."""
    scope, checkout, settings = target.scope, target.checkout, target.settings
    layers, agents = checkout.layers() if scope.root else checkout.users_layers(), installed_agents(checkout)
    existing, config = settings.config_text(), layers.read()
    drafts = first_files(scope, checkout, layers, agents) if existing is None else Drafts(config)
    done = SetUp(drafts, run_async(survey(checkout, drafts.config)) if scope.root else Survey(), agents)
    done.notes += [*done.survey.notes, *_unconverted(target, existing)]
    if scope.root:
        done.packages = [] if drafts.config.commands.checks else run_async(packages_in(checkout, drafts.config))
        done.lacks_commit = not run_async(checkout.git.resolve("HEAD"))
    follows = len(drafts.texts) > 1 or checkout.sources.exists() or checkout.boards.exists()
    if scope.root and existing is None and not follows:
        source, note = ask_for_tracker() if may_ask else ({}, None)
        drafts.texts = source | drafts.texts
        done.notes.append(note or "To follow a tracker: laneherd source add")
    if hooks is None and may_ask and "claude" in agents and hook_state(scope).missing:
        hooks = ask_for_hooks(target.name_of(settings_file(scope)))

    done.changes += settings.add(drafts.texts) if existing is None else [FileAction(settings.config, "unchanged")]
    done.changes += settings.keep_schema(json.dumps(config_schema()) + "\n")
    wanted = {*installed_kinds(scope), *agents}.intersection(KINDS)
    done.changes += sync_skills(scope, sorted(wanted) or ["claude"])
    done.changes += add_hooks(scope) if hooks else []
    done.hooks = not hook_state(scope).missing
    if hooks is None and not done.hooks:
        flag = " --global" * (not scope.root)
        done.notes.append(f"No hooks were added. For a coordinator in Claude Code: laneherd init{flag} --hooks")
    done.commit = run_async(_uncommitted(checkout, done.changes)) if scope.root else []
    return done


def take_down(target: Target) -> list[FileAction]:
    if target.settings.removable():
        refuse_while_under_way(target.checkout if target.scope.root else None)
    return [*remove_hooks(target.scope), *remove_skills(target.scope), *target.settings.remove()]


def _unconverted(target: Target, existing: str | None) -> list[str]:
    if existing is not None:
        config = target.name_of(target.settings.config)
        return [
            f"{name} is not converted, since {config} exists. To convert it, move that away and run this again."
            for name in convertible(target.scope)
            if not was_converted(existing, name)
        ]
    user, has_own = KitScope(None, target.scope.env), any(target.checkout.config_folders[0].glob("config.y*ml"))
    if target.scope.root and convertible(user) and not has_own:
        return [f"To convert your own ~/{JACKHERD}: laneherd init --global"]
    return []


async def _uncommitted(checkout: Checkout, changes: list[FileAction]) -> list[str]:
    """Of what was written, all that git does not ignore. The hooks are personal."""
    personal = settings_file(KitScope(checkout.root, checkout.env))
    # One agent's skills folder is often a link to the other's.
    written = [
        each.path.resolve() for each in changes if each.action in ("created", "updated") and each.path != personal
    ]
    names = [checkout.name_of(path) for path in written if path.is_relative_to(checkout.root) and path.suffix != ".new"]
    options = ("-z", "--others", "--modified", "--exclude-standard", "--")
    return sorted(set(await checkout.git.names("ls-files", *options, *names))) if names else []
