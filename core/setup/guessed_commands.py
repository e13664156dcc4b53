"""Commands beyond those that are detected. They may be wrong, so they apply only once `init` has written them."""

from collections.abc import Collection

from ..checks.detection import detect_commands, joined, make_commands, make_targets
from ..checks.workspaces import Read
from .own_commands import RepositoryFiles
from .python_commands import python_commands
from .stack_commands import STACKS

_OTHER_TARGETS = {"typecheck": ("type-check", "check-types"), "test": ("tests", "check")}


def guess_commands(files: Collection[str], read: Read) -> dict[str, str]:
    """Those that go over what `detect_commands` finds. `files` are all of the repository's."""
    repository, detected = RepositoryFiles(files, read), detect_commands(files.__contains__, read)
    others = joined(*(stack(repository) for stack in STACKS))
    python = python_commands(repository, is_alone="test" not in others)
    found = joined(others, python)
    for name, line in make_commands(read).items():
        # Python's has it in the project's environment.
        found[name] = python[name] if python.get(name, "").endswith(f" {line}") else line
    targets = make_targets(read)
    for name, usual in _OTHER_TARGETS.items():
        if target := next((target for target in usual if target in targets), None):
            found.setdefault(name, f"make {target}")
    return {name: line for name, line in found.items() if line != detected.get(name)}
