"""Our CPU time for a phase in a repository of 30,000 files, beside the same git commands by hand.

It is measured as in phase_cost.py, for a chain of eight phases, each in a new lane. The baseline is the median of three
rounds of the git commands that merge.py uses. Making and removing the worktree is nearly all of the baseline, and costs
us the same. The rest of ours is the engine, the server, the scanner, about ten scans of the worktree that guard its
files, and one checkout for each board's test merges.
"""

import resource
import subprocess
import time
from statistics import median

from bench.phase_cost import FLUSH, PHASES, SCANNED, bench
from bench.scene import merge_by_hand
from bench.table import Row

FILES, TARGET, SAMPLES = 30_000, 1.5, 3


def fill(project):
    """Small source files, 20 to a directory, and packed as in a clone."""
    text = "".join(f"def water_{n}(bed):\n    return bed.area * {n}\n" for n in range(20))
    stream = ["commit refs/heads/main\ncommitter Gardener <g@example.com> 0 +0000\ndata 7\nBy hand\nfrom main^0\n"]
    for number in range(FILES):
        name, content = f"src/part{number // 1000}/unit{number // 20}/file{number}.py", f"# {number}\n{text}"
        stream.append(f"M 644 inline {name}\ndata {len(content)}\n{content}\n")
    importing = ["git", "fast-import", "--quiet"]
    subprocess.run(importing, input="".join(stream), text=True, cwd=project.root, env=project.env, check=True)
    project.git("reset", "--quiet", "--hard")
    # Git reads again each file that is as new as the index.
    time.sleep(1)
    project.git("status")


def by_hand(project, name):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    merge_by_hand(project, name)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(it):
    """Each phase has a lane of its own, and so a new worktree, as by hand."""
    project = it.project("large", True, SCANNED, {})
    fill(project)
    before = it.seconds()
    it.merge_all(project)
    time.sleep(FLUSH)
    ours = {part: (used - before[part]) / PHASES for part, used in it.seconds().items()}
    print({part: round(used, 2) for part, used in ours.items()}, flush=True)
    return sum(ours.values()), median(by_hand(project, f"hand{number}") for number in range(SAMPLES))


def rows():
    with bench(released=False) as it:
        it.merge_all(it.project("warming", False, SCANNED, {}))
        ours, theirs = measure(it)
    yield Row(
        f"our CPU time for a phase in {FILES:,} files",
        f"{ours:.1f} s, {ours / theirs:.2f} times as much",
        f"the same git commands by hand: {theirs:.1f} s",
        f"{TARGET} times",
        ours <= TARGET * theirs,
    )
