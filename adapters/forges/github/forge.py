"""GitHub as a `Host`: github.com, Enterprise Cloud with data residency, and Enterprise Server."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from ....core.forge.pulls import CheckRun, DeployRun, Description, Pull, Remark, Removal, Site, Snapshot, mark_of
from ....core.tickets.ticket import OpenPull
from ...http.api import Api, Declined, Transient, understood
from ..host import HeadMoved, Log, Method, NotYet
from ..writes import Settled, merge_once, review_request
from . import queries
from .client import HEADERS, GitHubClient, Node, addresses, to_the_end
from .deploys import Deploys
from .logs import log_of
from .merge_queue import MergeQueue, settled_at
from .protection import Protections
from .reading import PullDiscussion, Reader
from .reruns import rerun
from .translation import identity, login_of

WRITE_GAP = 1
_UNDECIDED = re.compile(r"base branch was modified|not mergeable|merge conflict|already in progress", re.IGNORECASE)


class GitHub:
    def __init__(
        self,
        site: Site,
        token: str,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._api = Api(addresses(site.url)[0], token, HEADERS, clock, sleep, WRITE_GAP)
        self._client = GitHubClient(site, self._api)
        self._protections = Protections(self._client)
        self._reader = Reader(self._client, self._protections)
        self._deploys = Deploys(self._client)
        self._queue = MergeQueue(self._client)

    async def read(self, known: Mapping[int, Pull], bases: Sequence[str], mark: Any = None) -> Snapshot:
        with understood():
            return await self._reader.snapshot(known, bases, mark)

    async def pull(self, number: int) -> Pull:
        with understood():
            return await self._reader.pull(number)

    async def open_pulls(self) -> list[OpenPull]:
        async def page(cursor: str | None) -> Node:
            return (await self._client.ask(queries.OPEN, after=cursor))["pullRequests"]

        with understood():
            own = (node for node in await to_the_end(await page(None), page) if not node["isCrossRepository"])
            return [OpenPull(node["url"], node["headRefName"], node["title"]) for node in own]

    async def open(self, branch: str, base: str, description: Description) -> Pull:
        async def page(cursor: str | None) -> Node:
            return (await self._client.ask(queries.OF_BRANCH, branch=branch, base=base, after=cursor))["pullRequests"]

        async def existing() -> Node | None:
            nodes = await to_the_end(await page(None), page)
            return next((node for node in nodes if not node["isCrossRepository"]), None)

        async def create() -> Node:
            try:
                created = await self._client.mutate(
                    queries.CREATE,
                    repositoryId=repository["id"],
                    headRefName=branch,
                    baseRefName=base,
                    title=description.title,
                    body=description.body,
                    draft=description.draft,
                )
            except Declined as refusal:
                if "already exists" in refusal.reason:
                    raise Transient("the forge has the pull request, and does not show it yet") from None
                raise
            return created["createPullRequest"]["pullRequest"]

        with understood():
            repository = await self._client.ask(queries.REPOSITORY)
            return identity(await self._api.write(create, existing))

    async def label(self, number: int, labels: Sequence[str]) -> None:
        if labels:
            await self._add(f"issues/{number}/labels", {"labels": list(labels)})

    async def ask_for_review(self, number: int, reviewers: Sequence[str]) -> None:
        if not reviewers:
            return
        with understood():
            author = login_of((await self._client.pull(queries.BRIEF, number))["author"])
        if wish := review_request(reviewers, author):
            await self._add(f"pulls/{number}/requested_reviewers", wish)

    async def close(self, number: int) -> None:
        node: Node = {}

        async def is_over() -> Node | None:
            node.update(await self._client.pull(queries.BRIEF, number))
            return None if node["state"] == "OPEN" else node

        with understood():
            await self._api.write(lambda: self._client.mutate(queries.CLOSE, pullRequestId=node["id"]), is_over)

    async def may_write(self, login: str) -> bool:
        answer = await self._api.get(self._client.path(f"collaborators/{quote(login, safe='')}/permission"), ok=(404,))
        with understood():
            return answer.is_success and answer.json()["permission"] in ("admin", "maintain", "write")

    async def takes_pushes(self, branch: str) -> bool:
        with understood():
            return await self._protections.takes_pushes(branch)

    async def log(self, check: CheckRun) -> Log:
        with understood():
            return await log_of(self._client, check.id) if check.id else Log()

    async def reply(self, number: int, to: Remark, body: str) -> None:
        seen: PullDiscussion

        async def posted() -> Node | None:
            nonlocal seen
            seen = await self._reader.conversation(number)
            ours = (each for each in seen.written if login_of(each["author"]).lower() == seen.account.lower())
            return next((each for each in ours if (mark_of(each["body"]) or each["body"]) == mark), None)

        async def post() -> Node:
            if to.thread in seen.threads:
                return await self._client.mutate(queries.REPLY, pullRequestReviewThreadId=to.thread, body=body)
            return await self._client.mutate(queries.COMMENT, subjectId=seen.id, body=body)

        mark = mark_of(body) or body
        with understood():
            await self._api.write(post, posted)

    async def resolve(self, number: int, remark: Remark) -> None:
        if not remark.thread:
            return
        try:
            with understood():
                await self._api.repeatable(lambda: self._client.mutate(queries.RESOLVE, threadId=remark.thread))
        except Declined as refusal:
            if refusal.status not in (403, 404):
                raise

    async def merge(self, number: int, head: str, method: Method, title: str, body: str) -> HeadMoved | NotYet | None:
        async def settled() -> Settled | None:
            return settled_at(await self._client.pull(queries.BRIEF, number), head)

        async def ask() -> Settled | NotYet:
            request = {"sha": head, "merge_method": method, "commit_title": title, "commit_message": body}
            answer = await self._api.send("PUT", self._client.path(f"pulls/{number}/merge"), json=request)
            return True if answer.json()["merged"] else NotYet("the forge has not merged it")

        def will_pass(refusal: Declined) -> bool:
            # With 409 the branch has moved, and the pull request does not show that yet.
            return refusal.status == 409 or (refusal.status == 405 and bool(_UNDECIDED.search(refusal.reason)))

        with understood():
            return await merge_once(self._api, ask, settled, will_pass)

    async def enqueue(self, number: int, head: str) -> HeadMoved | NotYet | None:
        with understood():
            return await self._queue.add(number, head)

    async def dequeue(self, number: int) -> None:
        with understood():
            await self._queue.remove(number)

    async def last_removal(self, number: int) -> Removal | None:
        with understood():
            return await self._queue.last_removal(number)

    async def rerun(self, check: CheckRun) -> bool:
        with understood():
            return await rerun(self._client, check.id) if check.id else False

    async def deploys(
        self, base: str, workflow: str, targets: Sequence[str], ended: Collection[str]
    ) -> list[DeployRun]:
        with understood():
            return await self._deploys.recent(base, workflow, targets, ended)

    async def _add(self, path: str, members: Mapping[str, list[str]]) -> None:
        await self._api.repeatable(lambda: self._api.send("POST", self._client.path(path), json=members))
