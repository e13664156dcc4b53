"""How `laneherd task next` grows with the number of tasks. Run by `make bench`.

The tasks form one chain, and each also depends on one from halfway back. Each figure is the median of seven rounds.
"""

import statistics
import tempfile
import time
from pathlib import Path

from laneherd.adapters.project.task_files import PlanningFiles
from support.engine import Engine
from support.project import Project, clean_environment
from support.tasks import goal_files

ROUNDS = 7
TARGET_RATIO = 12


def median(action):
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def measure(count):
    """The whole command, and its work alone. The tasks are one chain, and each also needs one from halfway back."""
    with tempfile.TemporaryDirectory() as directory:
        env = clean_environment(Path(directory, "user"))
        engine, project = Engine(Path(directory, "state"), env), Project(Path(directory), env)
        project.write(goal_files({n: {n - 1, n // 2} - {0} for n in range(1, count + 1)}))

        def work():
            (planning := PlanningFiles(project.root).read()).require_sound()
            assert [task.id for task in planning.next([planning.goal("spring")], None)[0]] == ["T-1"]

        return median(lambda: engine.json("task", "next", "--goal", "spring", cwd=project.root)), median(work)


if __name__ == "__main__":
    for what, few, many in zip(("task next", "without starting Python"), measure(500), measure(5000), strict=True):
        print(f"{what}: 500 tasks {few:.2f} s, 5,000 {many:.2f} s, {many / few:.1f} times (target {TARGET_RATIO})")
