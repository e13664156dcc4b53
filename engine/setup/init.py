"""`init`, `sync` and `uninstall`. `init` has two halves, so that all is read and asked before a file is written."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...adapters.project.checkout import Checkout
from ...adapters.project.kit.hooks import add_hooks, has_plugin, hook_state, remove_hooks, settings_file
from ...adapters.project.kit.plugins import installed_plugins, remove_plugins
from ...adapters.project.kit.receipt import SettingsFolder
from ...adapters.project.kit.scope import FileAction, KitScope
from ...adapters.project.kit.skills import KINDS, installed_kinds, remove_skills, sync_skills
from ...core.checks.packages import Package
from ...core.errors import Refusal
from ...core.setup.first_config import was_converted
from ...core.setup.from_jackherd import FILE as JACKHERD
from ..projects.schemas import config_schema
from .config_drafts import Drafts, convertible, first_files
from .detection import Detected, detect, installed_agents, packages_in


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
    detected: Detected
    agents: list[str]
    changes: list[FileAction] = field(default_factory=list[FileAction])
    hooks: bool = False
    """All are in place."""
    commit: list[str] = field(default_factory=list[str])
    notes: list[str] = field(default_factory=list[str])
    packages: list[Package] = field(default_factory=list[Package])
    """Looked for only where the root has no checks."""
    lacks_commit: bool = False
    offers_tracker: bool = False
    """The project is new, and follows none."""


def users_target(env: Mapping[str, str]) -> Target:
    folder = (outside := Checkout(Path.cwd(), env)).config_folders[0]
    return Target(KitScope(None, env), outside, SettingsFolder(folder, folder / ".init.json"))


async def projects_target(checkout: Checkout, instead: str) -> Target:
    if checkout.root == KitScope(None, checkout.env).top.resolve():
        raise Refusal("this repository is your home directory", f"run this inside a project, or: {instead}")
    receipt = checkout.git.repository.git / "laneherd-init.json"
    return Target(KitScope(checkout.root, checkout.env), checkout, SettingsFolder(checkout.settings, receipt))


async def draft_set_up(target: Target) -> SetUp:
    scope, checkout = target.scope, target.checkout
    layers, agents = checkout.layers() if scope.root else checkout.users_layers(), installed_agents(checkout)
    existing, config = target.settings.config_text(), layers.read()
    drafts = await first_files(scope, checkout, layers, agents) if existing is None else Drafts(config)
    done = SetUp(drafts, await detect(checkout, drafts.config) if scope.root else Detected(), agents)
    done.notes += [*done.detected.notes, *_unconverted(target, existing)]
    if scope.root:
        done.packages = [] if drafts.config.commands.checks else await packages_in(checkout, drafts.config)
        done.lacks_commit = not await checkout.git.resolve("HEAD")
        done.offers_tracker = len(drafts.texts) == 1 and not (checkout.sources.exists() or checkout.boards.exists())
    return done


async def write_set_up(target: Target, done: SetUp, hooks: bool | None) -> None:
    """With `hooks` as None, nobody has said whether to add them."""
    scope, settings, texts = target.scope, target.settings, done.drafts.texts
    done.changes += settings.add(texts) if texts else [FileAction(settings.config, "unchanged")]
    done.changes += settings.keep_schema(json.dumps(config_schema()) + "\n")
    wanted = {*installed_kinds(scope), *done.agents}.intersection(KINDS)
    done.changes += sync_skills(scope, sorted(wanted) or ["claude"])
    done.changes += add_hooks(scope) if hooks else []
    done.hooks = not hook_state(scope).missing
    if hooks is None and not (done.hooks or has_plugin(scope)):
        done.notes.append(f"No hooks were added. For a coordinator in Claude Code: laneherd init{scope.flag} --hooks")
    done.commit = await _uncommitted(target.checkout, done.changes) if scope.root else []


def kinds_to_sync(scope: KitScope, wanted: Sequence[str]) -> list[str]:
    """Those of the agents that have the skills, or are to get them."""
    if (kinds := sorted({*installed_kinds(scope), *wanted})) or installed_plugins(scope):
        return kinds
    next = f"laneherd init{scope.flag}, or for the skills alone: laneherd sync{scope.flag} --agent claude"
    if scope.root and (installed_kinds(user := KitScope(None, scope.env)) or installed_plugins(user)):
        next = "for those in your home directory: laneherd sync --global"
    raise Refusal(f"no skills are installed in {scope.top}", next)


def take_down(target: Target) -> list[FileAction]:
    scope = target.scope
    return [*remove_plugins(scope), *remove_hooks(scope), *remove_skills(scope), *target.settings.remove()]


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
