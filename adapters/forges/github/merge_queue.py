"""GitHub's own merge queue."""

import re
from dataclasses import dataclass
from typing import Literal

from ....core.text import one_line
from ...api import Declined
from ..host import HeadMoved, NotYet
from . import queries
from .client import Client, Node

_UNDECIDED = re.compile(r"mergeability|not mergeable|merge conflict|already in the queue|expected head", re.IGNORECASE)


@dataclass(frozen=True)
class MergeQueue:
    client: Client

    async def add(self, number: int, head: str) -> HeadMoved | NotYet | None:
        node: Node = {}

        async def settled() -> HeadMoved | Literal[True] | None:
            node.update(await self._place(number))
            if node["headRefOid"] != head:
                return HeadMoved()
            if node["state"] == "CLOSED":
                raise Declined(405, f"pull request #{number} is closed")
            return True if node["state"] == "MERGED" or node["isInMergeQueue"] else None

        async def attempt() -> HeadMoved | NotYet | Literal[True]:
            try:
                await self.client.mutate(queries.ENQUEUE, pullRequestId=node["id"], expectedHeadOid=head)
            except Declined as refusal:
                if outcome := await settled():
                    return outcome
                if _UNDECIDED.search(refusal.reason):
                    return NotYet(refusal.reason)
                raise
            return True

        outcome = await self.client.api.write(attempt, settled)
        return None if outcome is True else outcome

    async def remove(self, number: int) -> None:
        node: Node = {}

        async def is_out() -> bool:
            node.update(await self._place(number))
            return not node["isInMergeQueue"]

        async def attempt() -> bool:
            try:
                await self.client.mutate(queries.DEQUEUE, id=node["id"])
            except Declined:
                if not await is_out():
                    raise
            return True

        await self.client.api.write(attempt, is_out)

    async def why_removed(self, number: int) -> str:
        reasons = [event["reason"] or "" for event in (await self._place(number))["timelineItems"]["nodes"]]
        # A merge counts as a removal too.
        unmerged = [reason for reason in reasons if reason.lower() != "merged"]
        return one_line(unmerged[-1].replace("_", " ")) if unmerged else ""

    async def _place(self, number: int) -> Node:
        if node := (await self.client.ask(queries.PLACE_IN_QUEUE, number=number))["pullRequest"]:
            return node
        raise Declined(404, f"there is no pull request #{number}")
