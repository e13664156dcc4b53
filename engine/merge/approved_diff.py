"""Checks that what would land is the diff that an approval's request showed."""

from ...adapters.forges.protocol import Inspection
from ...adapters.git import merging
from ...journal.records.inbox import RequestRecord
from ..steps.lane import Lane


async def made_on(lane: Lane, request: RequestRecord, onto: str) -> merging.Merge | None:
    """The change that the request showed, made on another commit. None where this host lacks its commits."""
    git = lane.checkout.git
    fork, head = [commit and await git.resolve(f"{commit}^{{commit}}") for commit in (request.fork, request.head)]
    return await merging.replay(git, onto, fork, lane.change(head)) if fork and head else None


async def has_shown(lane: Lane, request: RequestRecord, head: str) -> bool:
    """Whether the work's own change at `head` is the one that the request showed."""
    fork = await lane.fork(head)
    if request.head == head and request.fork and fork.startswith(request.fork):
        return True
    agreed = await made_on(lane, request, fork)
    return agreed == merging.Merge(str(await lane.checkout.git.resolve(f"{head}^{{tree}}")))


async def lands_own_change(lane: Lane, head: str, inspection: Inspection) -> bool:
    """A merge goes by history. Where that is tangled, it can bring more or less than the work's diff."""
    if inspection.conflicts or lane.pending_plan:
        return True
    git, change = lane.checkout.git, lane.change(head)
    fork, _ = await merging.own_diff(git, inspection.base_tip, change)
    return await merging.replay(git, inspection.base_tip, fork, change) == merging.Merge(inspection.tree)
