"""How often `laneherd watch` ends for a coordinator who starts it again each time, while nothing goes wrong.

A board has four phases in a chain, once with `approval: merge` and once with `approval: never`. Each end of `watch` is
one wake-up. The last tells that the board is done, and is left out of the figure per phase. No heartbeat falls into the
run.
"""

import json

from bench.scene import commit_board, scene
from bench.table import Row

PHASES = 4


def wake_ups(approval):
    """All of them, the last one included, which tells of the board's end."""
    with scene() as (engine, project):
        commit_board(project, PHASES, chained=True)
        project.configure(approval=approval)
        engine.run("start", "board.md", cwd=project.root)
        count, kinds = 0, []
        while "board.done" not in kinds:
            report = engine.run("watch", "--json", cwd=project.root).stdout
            count, kinds = count + 1, [json.loads(line)["kind"] for line in report.splitlines()]
            if "request.approval" in kinds:
                engine.run("approve", engine.request(project)["id"], cwd=project.root)
        assert len(project.merges()) == PHASES
    return count


def rows():
    asked, unasked = wake_ups("merge"), wake_ups("never")
    each = (asked - 1) / PHASES, (unasked - 1) / PHASES
    return [
        Row(
            "wake-ups of `watch` per merged phase with no trouble",
            f"{each[0]:g} with approval, {each[1]:g} without, and one for the board's end: "
            f"{asked} and {unasked} in all for {PHASES} phases",
            "",
            "1 with approval, 0 without",
            each == (1, 0),
        )
    ]
