"""`make bench` runs every benchmark and ends with the table; `make bench ONLY=hooks` runs those that it names.

Each benchmark has a project, an engine and a Prefect server of its own, and calls the `laneherd` program as a user or
an agent does, so a time includes the start of the command. A p95 is by nearest rank.
"""

import importlib
import os
import platform
import runpy
import sys

from bench.table import HEAD

# These print their own figures.
SCRIPTS = ("steps", "sandbox", "task_files", "dashboard", "libraries")
# These have a `rows()`, and stand in the table's order.
ROWS = (
    "question",
    "approval",
    "merge",
    "batch",
    "critical_path",
    "phase_cost",
    "large_repository",
    "at_rest",
    "history",
    "status",
    "hooks",
    "up",
    "comeback",
    "disk",
    "wakeups",
)


def main(names):
    if unknown := [name for name in names if name not in SCRIPTS + ROWS]:
        sys.exit(f"There is no benchmark {unknown[0]}.\nNext: name one of {', '.join(SCRIPTS + ROWS)}")
    table = []
    for name in names:
        print(f"\n{name}", flush=True)
        if name in SCRIPTS:
            runpy.run_module(f"bench.{name}", run_name="__main__")
            continue
        for row in importlib.import_module(f"bench.{name}").rows():
            print(row, flush=True)
            table.append(row)
    if table:
        print(f"\nOn {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}\n")
        print(HEAD, *table, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:] or SCRIPTS + ROWS)
