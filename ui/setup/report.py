"""What `init` and `uninstall` print."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ...adapters.agents import has_seat, missing_program
from ...adapters.project.kit.scope import FileAction
from ...core.checks.packages import KINDS, Package
from ...core.coordinator.skill_pointers import PREFIX
from ...core.text import counted, one_line
from ...engine.setup.init import SetUp, Target
from ..cli.output import Data, table

NEXT = 'laneherd plan new "what you want built"'
FIRST_COMMIT = 'git commit --allow-empty -m "First commit"'


def set_up_data(target: Target, done: SetUp) -> Data:
    config = done.drafts.config
    return {
        "base_branch": done.detected.base_branch,
        "forge": done.detected.forge or None,
        "agents": done.agents,
        "default_agent": config.agents.default,
        "commands": config.commands.named("install", "lint", "typecheck", "test", "dev"),
        "guessed": done.drafts.guessed,
        "converted": [
            {"file": each.file, "left": [*map(asdict, each.left)], "notes": each.notes}
            for each in done.drafts.conversions
        ],
        "changes": changes_data(target, done.changes),
        "hooks": done.hooks,
        "commit": done.commit,
        "notes": [*_lacks(target, done), *done.notes],
        "next": FIRST_COMMIT if done.lacks_commit else NEXT,
    }


def set_up_text(target: Target, done: SetUp) -> str:
    data = set_up_data(target, done)
    rows = [["base branch", data["base_branch"] or ""], ["forge", " ".join(done.detected.forge.values())]]
    rows.append(["agent", data["default_agent"] + f" (installed: {', '.join(done.agents) or 'none'})"])
    rows += [
        [name, f"{line} (a guess)" if name in data["guessed"] else line] for name, line in data["commands"].items()
    ]
    parts = [table([row for row in rows if row[1]], ""), changes_text(target, done.changes) or "No file was changed."]
    for each in done.drafts.conversions:
        left = ["Not carried over:", *(f"  {left.key}: {left.reason}" for left in each.left)] if each.left else []
        parts.append("\n".join([f"Converted {each.file}, which is left as it is.", *each.notes, *left]))
    roots = dict.fromkeys(_shortened(name) for name in done.commit)
    git = ["git"] if target.checkout.root == Path.cwd().resolve() else ["git", "-C", str(target.checkout.root)]
    commit = [f"Worth committing, to share the set-up: {shlex.join([*git, 'add', *roots])}"] if roots else []
    before = f"{FIRST_COMMIT}, then: " if done.lacks_commit else "" if target.scope.root else "in a repository, "
    parts.append("\n".join([*data["notes"], *commit, f"Next: {before}{NEXT}"]))
    return "\n\n".join(parts)


def changes_data(target: Target, changes: Sequence[FileAction]) -> list[Data]:
    return [{"path": target.name_of(each.path), "action": each.action, "note": each.note} for each in changes]


def changes_text(target: Target, changes: Sequence[FileAction]) -> str:
    """The skills of a folder are one line."""

    def place(change: FileAction) -> tuple[str, str, str]:
        is_skill = change.path.parent.name.startswith(PREFIX) and change.path.suffix == ".md" and not change.note
        return (
            change.action,
            target.name_of(change.path.parents[1] / f"{PREFIX}*" if is_skill else change.path),
            change.note,
        )

    rows: list[list[str]] = []
    for (action, name, note), times in Counter(place(each) for each in changes if each.action != "unchanged").items():
        count = f" ({counted(times, 'skill')})" if name.endswith("*") else ""
        rows.append([action, f"{name}{count}: {note}" if note else name + count])
    return table(rows, "")


def _shortened(name: str) -> str:
    folder, found, _ = name.partition(f"/skills/{PREFIX}")
    return f"{folder}/skills/{PREFIX}*" if found else name.partition("/")[0]


def _lacks(target: Target, done: SetUp) -> list[str]:
    config, lacks = done.drafts.config, list[str]()
    if program := missing_program(profile := config.agents.profile(), target.checkout.env, target.checkout.root):
        headless = program == profile.terminal and has_seat(profile)
        other = f"terminal: headless in the profile {config.agents.default}" if headless else "agents.default"
        lacks.append(f"The agent cannot start, since {program} is not found. Install it, or set {other}.")
    if target.scope.root and not config.commands.checks:
        lacks += _unchecked(done.packages)
    return lacks


def _unchecked(packages: Sequence[Package]) -> list[str]:
    """What to set where the root has no checks."""

    def names(some: Sequence[Package]) -> str:
        return one_line(", ".join(each.directory for each in some), 100)

    checked = [each for each in packages if each.commands.keys() & KINDS]
    if not checked:
        return ["No test command was found. Set commands.test, so that the lanes' work is checked."]
    notes = [f"Only packages have checks: {names(checked)}. Lanes run them; without commands.test, every merge asks."]
    if bare := [each for each in checked if "install" not in each.commands and "npm run" in str(each.commands)]:
        notes.append(
            f"Without a lock file, nothing is installed in {names(bare)}. Commit one, or set commands.install."
        )
    if rest := [each for each in packages if each not in checked]:
        notes.append(f"Nothing checks {names(rest)}. Set commands.test, or add a check under check.checks.")
    return notes
