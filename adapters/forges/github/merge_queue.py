"""GitHub's own merge queue."""

import re

from ....core.forge.pulls import Removal
from ....core.text import one_line
from ...http.api import Declined, Json
from ..host import HeadMoved, NotYet
from ..writes import Settled, merge_once
from . import queries
from .client import GitHubClient

_UNDECIDED = re.compile(r"mergeability|not mergeable|merge conflict|already in the queue|expected head", re.IGNORECASE)
_ITS_FAULT = re.compile(r"failed checks|ci failure|conflict", re.IGNORECASE)


async def add(client: GitHubClient, number: int, head: str) -> HeadMoved | NotYet | None:
    node: Json = {}

    async def settled() -> Settled | None:
        node.update(await client.pull(queries.PLACE_IN_QUEUE, number))
        return settled_at(node, head) or (True if node["isInMergeQueue"] else None)

    async def ask() -> Settled:
        await client.change(queries.ENQUEUE, pullRequestId=node["id"], expectedHeadOid=head)
        return True

    return await merge_once(client.api, ask, settled, lambda refusal: bool(_UNDECIDED.search(refusal.reason)))


async def remove(client: GitHubClient, number: int) -> None:
    node: Json = {}

    async def is_out() -> bool:
        node.update(await client.pull(queries.PLACE_IN_QUEUE, number))
        return not node["isInMergeQueue"]

    async def attempt() -> bool:
        try:
            await client.change(queries.DEQUEUE, id=node["id"])
        except Declined:
            if not await is_out():
                raise
        return True

    await client.api.write(attempt, is_out)


async def last_removal(client: GitHubClient, number: int) -> Removal | None:
    for event in reversed((await client.pull(queries.PLACE_IN_QUEUE, number))["timelineItems"]["nodes"]):
        reason, actor = one_line((event["reason"] or "").replace("_", " ")), event["actor"]
        # A merge counts as a removal too.
        if reason.lower() != "merged":
            person = actor["login"] if actor and actor["__typename"] == "User" else ""
            is_its_fault = _ITS_FAULT.search(reason) is not None
            return Removal(id=event["id"], reason=reason, person=person, is_its_fault=is_its_fault)
    return None


def settled_at(node: Json, head: str) -> Settled | None:
    """None for a pull request that can still be merged at `head`."""
    if node["headRefOid"] != head:
        return HeadMoved()
    if node["state"] == "CLOSED":
        raise Declined(405, f"pull request #{node['number']} is closed")
    return True if node["state"] == "MERGED" else None
