"""Which steps a piece of work cannot be merged without."""

from collections.abc import Collection, Mapping

from .pipeline import Step

NEEDED = ("merge.wait", "pr.publish", "lane.verify", "worktree.open")


def needed_step(steps: Mapping[str, Step], skipped: Collection[str], done: Collection[str]) -> str | None:
    """One that the pipeline would have no more, were these steps left out. All are given by their paths.

    What is `done` inside a group still counts. A step that is itself skipped would be missing from the next repair.
    """
    inside = tuple(f"{path}/" for path in skipped)
    for uses in NEEDED:
        paths = [path for path, step in steps.items() if step.uses == uses]
        if paths and all(path in skipped or (path.startswith(inside) and path not in done) for path in paths):
            return uses
    return None
