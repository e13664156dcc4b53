"""Stacked work in the views: what it stands on, where its own change begins, and the order of its requests."""

from collections.abc import Sequence

from pydantic import BaseModel

from ...adapters.git import merging
from ...adapters.git.runner import Git
from ...core.text import counted
from ...journal.db.transaction import Transaction
from ...journal.records.boards import WorkRecord
from ...journal.records.inbox import RequestRecord
from ...journal.stacks import above_among, directly_below, green_with_all_below, stacked_work, unmerged_below


class BelowView(BaseModel):
    work: str
    lane: str
    remark: str
    """Empty while it is green. Otherwise the work above may yet change with it."""


def stands_on(tx: Transaction, work: WorkRecord | None) -> list[BelowView]:
    """The unmerged work directly below it."""
    if not (work and work.below and work.state == "started"):
        return []
    return [
        BelowView(
            work=each.definition.title,
            lane=each.definition.lane,
            remark="" if green_with_all_below(tx, each) else "being reworked",
        )
        for each in directly_below(tx, work)
    ]


def waiting_above(tx: Transaction, requests: Sequence[RequestRecord]) -> dict[int, str]:
    """By open approval. Its own text cannot say so, since most work is stacked on it afterwards."""
    approvals = [each for each in requests if each.state == "open" and each.topic in ("publish", "merge")]
    stacked = stacked_work(tx, tuple({each.board for each in approvals if each.board})) if approvals else []
    counts = {each.id: len(above_among(stacked, each.work)) for each in approvals if each.work}
    return {id: counted(n, "piece of work stands on it", "pieces of work stand on it") for id, n in counts.items() if n}


async def fork_in(worktree: Git, base_ref: str, footing: str | None) -> str:
    """Where the own change of a lane's worktree begins."""
    if footing is None:
        return await worktree.fork_point(base_ref, "HEAD")
    head = await worktree.text("rev-parse", "HEAD")
    return (await merging.own_diff(worktree, await worktree.tip(base_ref), merging.Change(head, footing, "")))[0]


def bottom_up(tx: Transaction, requests: Sequence[RequestRecord]) -> list[RequestRecord]:
    """In their order, except that each comes after the decisions about the work below its own."""
    of_work: dict[int, list[RequestRecord]] = {}
    for request in requests:
        if request.work and request.kind != "notice":
            of_work.setdefault(request.work, []).append(request)
    works = tx.works.all(id=tuple(of_work)) if len(of_work) > 1 else []
    below = {work.id: unmerged_below(tx, work) for work in works if work.below}
    ordered: dict[int, RequestRecord] = {}
    for request in requests:
        earlier = [each for lower in below.get(request.work or 0, ()) for each in of_work.get(lower.id, ())]
        ordered |= {each.id: each for each in [*earlier, request]}
    return [*ordered.values()]
