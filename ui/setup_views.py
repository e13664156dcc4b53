"""What `init` and `uninstall` print."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from ..adapters.agents import missing_program
from ..adapters.kit.scope import Change
from ..core.pointers import PREFIX
from ..core.text import counted
from .output import Data, table
from .setting_up import SetUp, Target

NEXT = 'laneherd plan new "what you want built"'


def set_up_data(target: Target, done: SetUp) -> Data:
    config = done.drafts.config
    return {
        "base_branch": done.survey.base_branch,
        "forge": done.survey.forge or None,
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
        "next": NEXT,
    }


def set_up_text(target: Target, done: SetUp) -> str:
    data = set_up_data(target, done)
    rows = [["base branch", data["base_branch"] or ""], ["forge", " ".join(done.survey.forge.values())]]
    rows.append(["agent", data["default_agent"] + f" (installed: {', '.join(done.agents) or 'none'})"])
    rows += [[name, line + " (a guess)" * (name in data["guessed"])] for name, line in data["commands"].items()]
    parts = [table([row for row in rows if row[1]], ""), changes_text(target, done.changes) or "No file was changed."]
    for each in done.drafts.conversions:
        left = ["Not carried over:", *(f"  {left.key}: {left.reason}" for left in each.left)] if each.left else []
        parts.append("\n".join([f"Converted {each.file}, which is left as it is.", *each.notes, *left]))
    roots = dict.fromkeys(_shortened(name) for name in done.commit)
    git = ["git"] if target.checkout.root == Path.cwd().resolve() else ["git", "-C", str(target.checkout.root)]
    commit = [f"Worth committing, to share the set-up: {shlex.join([*git, 'add', *roots])}"] if roots else []
    parts.append("\n".join([*data["notes"], *commit, f"Next: {'in a repository, ' * (not target.scope.root)}{NEXT}"]))
    return "\n\n".join(parts)


def changes_data(target: Target, changes: Sequence[Change]) -> list[Data]:
    return [{"path": target.name_of(each.path), "action": each.action, "note": each.note} for each in changes]


def changes_text(target: Target, changes: Sequence[Change]) -> str:
    """The skills of a folder are one line."""

    def place(change: Change) -> tuple[str, str, str]:
        is_skill = change.path.parent.name.startswith(PREFIX) and change.path.suffix == ".md" and not change.note
        return (
            change.action,
            target.name_of(change.path.parents[1] / f"{PREFIX}*" if is_skill else change.path),
            change.note,
        )

    rows: list[list[str]] = []
    for (action, name, note), same in groupby((each for each in changes if each.action != "unchanged"), place):
        count = f" ({counted(len([*same]), 'skill')})" if name.endswith("*") else ""
        rows.append([action, name + count + f": {note}" * bool(note)])
    return table(rows, "")


def _shortened(name: str) -> str:
    folder, found, _ = name.partition(f"/skills/{PREFIX}")
    return f"{folder}/skills/{PREFIX}*" if found else name.partition("/")[0]


def _lacks(target: Target, done: SetUp) -> list[str]:
    config, lacks = done.drafts.config, list[str]()
    if program := missing_program(config.agents.profile(), target.checkout.env, target.checkout.root):
        lacks.append(f"The agent cannot start, since {program} is not found. Install it, or set agents.default.")
    if target.scope.root and not config.commands.checks:
        lacks.append("No test command was found. Set commands.test, so that the lanes' work is checked.")
    return lacks
