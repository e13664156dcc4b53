"""What must hold after a soak. Each check turns what was seen from outside into complaints.

Growth is measured between two rests with no restart between them, at merges 25 and 39. A leak of less than 1 MB or 0.75
descriptors a phase passes.
"""

from collections import Counter
from dataclasses import dataclass

ONCE_A_PHASE = ("lane.started", "pr.merged", "lane.done")
BLAME = ("agent.silent", "lane.quiet", "lane.failed", "board.invalid", "board.failed", "pr.closed", "worktree.kept")
"""No fault of the soak is a reason for one of these."""
MEGABYTES_A_PHASE = 1.0
DESCRIPTORS_A_PHASE = 0.75


@dataclass
class Pull:
    phase: int
    merged_at: float | None
    """In whole seconds, cut off."""
    commit: str | None
    heads: list[str]
    """Its last head, then each that differs from it only by merges of the base branch, or of the work below."""


@dataclass
class Sample:
    pid: int
    merged: int
    megabytes: float
    descriptors: int


@dataclass
class Seen:
    needs: dict[int, list[int]]
    red: set[int]
    pulls: list[Pull]
    landed: list[tuple[str, list[int]]]
    """The new commits of the base branch, oldest first, with the phases whose files each has changed."""
    unticked: int
    green: dict[str, float]
    stacked: set[int]
    """The phases whose pull requests have gone into another branch before they moved."""
    approved: dict[str, float]
    events: list[dict]
    """As the journal has them."""
    arrived: dict[str, list[dict]]
    """By reader."""
    leftovers: list[str]
    samples: dict[str, list[Sample]]
    """By process, at the two rests."""


def complaints(seen):
    checks = (merged_once, merged_rightly, was_stacked, events_arrived, events_are_true, nothing_is_left, levels_off)
    return [complaint for check in checks for complaint in check(seen)]


def merged_once(seen):
    for phase in seen.needs:
        pulls = [pull for pull in seen.pulls if pull.phase == phase]
        commits = [commit for commit, phases in seen.landed if phase in phases]
        if len(pulls) != 1:
            yield f"phase {phase} has {len(pulls)} pull requests"
        elif commits != [pulls[0].commit]:
            yield f"phase {phase} has landed as {commits}, and its pull request as {pulls[0].commit}"
    if len(seen.landed) != len(seen.needs):
        yield f"the base branch has {len(seen.landed)} new commits for {len(seen.needs)} phases"
    if seen.unticked:
        yield f"{seen.unticked} boxes are not ticked"


def merged_rightly(seen):
    never = float("inf")
    for pull in (pull for pull in seen.pulls if pull.merged_at):
        if seen.green.get(pull.heads[0], never) >= pull.merged_at + 1:
            yield f"phase {pull.phase} was merged on a head that was not green"
        if min(seen.approved.get(head, never) for head in pull.heads) >= pull.merged_at + 1:
            yield f"phase {pull.phase} was merged on a head that was not approved"
    before = set()
    for phase in (phase for _, phases in seen.landed for phase in phases):
        if missing := set(seen.needs[phase]) - before:
            yield f"phase {phase} was merged before {sorted(missing)}"
        before.add(phase)


def was_stacked(seen):
    return [] if seen.stacked else ["no pull request was stacked"]


def events_arrived(seen):
    kinds = {event["seq"]: event["kind"] for event in seen.events}
    for reader, events in seen.arrived.items():
        first = {}
        for event in events:
            if kinds.get(event["seq"]) != event["kind"] or first.setdefault(event["seq"], event) != event:
                yield f"{reader} got another event under seq {event['seq']}"
        if missing := sorted(kinds.keys() - first.keys()):
            yield f"{reader} never got {missing}"


def events_are_true(seen):
    for kind in ONCE_A_PHASE:
        runs = [event["run"] for event in seen.events if event["kind"] == kind]
        if not len(runs) == len(set(runs)) == len(seen.needs):
            yield f"{len(runs)} events {kind} tell of {len(set(runs))} runs, for {len(seen.needs)} phases"
    told = Counter((event["kind"], event["run"], event["text"]) for event in seen.events if event["run"])
    for (kind, _, text), times in told.items():
        if times > 1 and kind.startswith(("pr.published", "pr.checks_failed", "request.approval", "decision.")):
            yield f"{kind} is told under {times} seqs: {text}"
    yield from (f"{event['kind']}: {event['text']}" for event in seen.events if event["kind"] in BLAME)
    if len(repairs := [event["text"] for event in seen.events if event["kind"] == "lane.repair"]) != len(seen.red):
        yield f"{len(seen.red)} red checks have led to {len(repairs)} repairs: {repairs}"


def nothing_is_left(seen):
    return [f"left over: {each}" for each in seen.leftovers]


def levels_off(seen):
    for name, (before, after) in seen.samples.items():
        phases = after.merged - before.merged
        if before.pid != after.pid:
            yield f"the {name} was restarted between its measurements, so a leak would not show"
        if (more := after.megabytes - before.megabytes) > MEGABYTES_A_PHASE * phases:
            yield f"the {name} has grown by {more:.0f} MB over {phases} phases"
        if (more := after.descriptors - before.descriptors) > DESCRIPTORS_A_PHASE * phases:
            yield f"the {name} has {more} more descriptors after {phases} phases"
