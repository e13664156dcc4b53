"""`make soak`. Its argument is the seed of a schedule to repeat."""

import random
import shutil
import signal
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from soak.checks import complaints
from soak.schedule import full
from soak.trial import Soak


def summary(soak, seen):
    faults = Counter(fault.kind for fault in soak.schedule.faults)
    merged = sum(pull.merged_at is not None for pull in seen.pulls)
    yield f"{merged} of {len(seen.needs)} phases merged in {soak.seconds:.0f} s"
    yield "faults: " + ", ".join(f"{kind} {times}" for kind, times in sorted(faults.items()))
    yield "the disk: " + ("a full tmpfs" if soak.laptop.has_own_disk else "a file size limit, since mount is refused")
    yield f"{soak.line.dropped} requests to the forge dropped; {soak.owner.retries} failures answered with retry"
    full_disk = soak.engine.home.log("engine").read_text().count("disk is full")
    yield from [f"the engine has logged a full disk {full_disk} times"] * soak.laptop.has_own_disk
    for reader, events in seen.arrived.items():
        distinct = len({event["seq"] for event in events})
        yield f"{reader}: {distinct} of {len(seen.events)} events, and {len(events) - distinct} repeats"
    for name, samples in seen.samples.items():
        yield f"{name}: " + ", then ".join(
            f"{each.megabytes:.0f} MB and {each.descriptors} descriptors at merge {each.merged}" for each in samples
        )


def main():
    seed = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10**6)
    directory, say = Path(mkdtemp(prefix="laneherd-soak-")).resolve(), partial(print, flush=True)
    say(f"make soak SEED={seed} repeats this schedule. If it fails, its files stay in {directory}")
    # So that what is frozen or mounted is let go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    seen = (soak := Soak(directory, full(seed), say)).run()
    say("", *summary(soak, seen), sep="\n")
    if found := complaints(seen):
        sys.exit("\n".join([f"\nFailed with SEED={seed}:", *found]))
    shutil.rmtree(directory)
    say("Passed.")


main()
