"""GitHub as a `Host`."""

import asyncio
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from ....core.forge.pulls import CheckRun, DeployRun, Description, Pull, Remark, Removal, Site, Snapshot, mark_of
from ....core.text import one_line
from ....core.tickets.ticket import OpenPull
from ...http.api import FORGE, Api, Declined, Json, Transient, checks_replies
from ...http.client import Sleep
from ..host import HeadMoved, Log, Method, NotYet
from ..writes import Settled, merge_once, rerun_once, review_request, rewrite_body
from . import queries
from .client import HEADERS, GitHubClient, addresses
from .deploys import Deploys
from .logs import log_of
from .protection import Protections
from .reading import PullDiscussion, Reader
from .translation import identity, login_of

WRITE_GAP = 1
_UNDECIDED = re.compile(r"base branch was modified|not mergeable|merge conflict|already in progress", re.IGNORECASE)
_NOT_YET_QUEUED = re.compile(
    r"mergeability|not mergeable|merge conflict|already in the queue|expected head", re.IGNORECASE
)
_ITS_FAULT = re.compile(r"failed checks|ci failure|conflict", re.IGNORECASE)


@checks_replies(FORGE)
class GitHub:
    def __init__(
        self, site: Site, token: str, clock: Callable[[], float] = time.time, sleep: Sleep = asyncio.sleep
    ) -> None:
        rest, graphql = addresses(site.url)
        self._api = Api(f"{rest}/repos/{site.repo}", token, HEADERS, clock, sleep, WRITE_GAP)
        self._client = GitHubClient(self._api, graphql, site.repo)
        self._protections = Protections(self._client)
        self._reader = Reader(self._client, self._protections)
        self._deploys = Deploys(self._client)

    async def read(self, known: Mapping[int, Pull], bases: Sequence[str], mark: Any = None) -> Snapshot:
        return await self._reader.snapshot(known, bases, mark)

    async def pull(self, number: int) -> Pull:
        return await self._reader.pull(number)

    async def open_pulls(self) -> list[OpenPull]:
        nodes = await self._client.own_pulls(queries.OPEN)
        return [OpenPull(node["url"], node["headRefName"], node["title"]) for node in nodes]

    async def open(self, branch: str, base: str, description: Description) -> Pull:
        async def existing() -> Json | None:
            return next(iter(await self._client.own_pulls(queries.OF_BRANCH, branch=branch, base=base)), None)

        async def create() -> Json:
            try:
                created = await self._client.change(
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

        repository = await self._client.ask(queries.REPOSITORY)
        return identity(await self._api.write(create, existing))

    async def rewrite(self, number: int, edit: Callable[[str], str]) -> None:
        await rewrite_body(self._api, number, edit)

    async def label(self, number: int, labels: Sequence[str]) -> None:
        if labels:
            await self._api.repeatable("POST", f"issues/{number}/labels", {"labels": list(labels)})

    async def ask_for_review(self, number: int, reviewers: Sequence[str]) -> None:
        if not reviewers:
            return
        author = login_of((await self._client.pull(queries.BRIEF, number))["author"])
        if wish := review_request(reviewers, author):
            await self._api.repeatable("POST", f"pulls/{number}/requested_reviewers", wish)

    async def close(self, number: int) -> None:
        node: Json = {}

        async def is_over() -> Json | None:
            node.update(await self._client.pull(queries.BRIEF, number))
            return None if node["state"] == "OPEN" else node

        await self._api.write(lambda: self._client.change(queries.CLOSE, pullRequestId=node["id"]), is_over)

    async def may_write(self, login: str) -> bool:
        told = await self._api.read(f"collaborators/{quote(login, safe='')}/permission", (404,))
        return told is not None and told["permission"] in ("admin", "maintain", "write")

    async def takes_pushes(self, branch: str) -> bool:
        return await self._protections.takes_pushes(branch)

    async def log(self, check: CheckRun) -> Log:
        return await log_of(self._client, check.id) if check.id else Log()

    async def reply(self, number: int, to: Remark, body: str) -> None:
        seen: PullDiscussion

        async def posted() -> Json | None:
            nonlocal seen
            seen = await self._reader.conversation(number)
            ours = (each for each in seen.written if login_of(each["author"]).lower() == seen.account.lower())
            return next((each for each in ours if (mark_of(each["body"]) or each["body"]) == mark), None)

        async def post() -> Json:
            if to.thread in seen.threads:
                return await self._client.change(queries.REPLY, pullRequestReviewThreadId=to.thread, body=body)
            return await self._client.change(queries.COMMENT, subjectId=seen.id, body=body)

        mark = mark_of(body) or body
        await self._api.write(post, posted)

    async def resolve(self, number: int, remark: Remark) -> None:
        if not remark.thread:
            return
        try:
            await self._client.repeatable(queries.RESOLVE, input={"threadId": remark.thread})
        except Declined as refusal:
            if refusal.status not in (403, 404):
                raise

    async def merge(self, number: int, head: str, method: Method, title: str, body: str) -> HeadMoved | NotYet | None:
        async def settled() -> Settled | None:
            return _settled_at(await self._client.pull(queries.BRIEF, number), head)

        async def ask() -> Settled | NotYet:
            request = {"sha": head, "merge_method": method, "commit_title": title, "commit_message": body}
            answer = await self._api.send("PUT", f"pulls/{number}/merge", request)
            return True if answer.json()["merged"] else NotYet("the forge has not merged it")

        def will_pass(refusal: Declined) -> bool:
            # With 409 the branch has moved, and the pull request does not show that yet.
            return refusal.status == 409 or (refusal.status == 405 and bool(_UNDECIDED.search(refusal.reason)))

        return await merge_once(self._api, ask, settled, will_pass)

    async def enqueue(self, number: int, head: str) -> HeadMoved | NotYet | None:
        node: Json = {}

        async def settled() -> Settled | None:
            node.update(await self._client.pull(queries.PLACE_IN_QUEUE, number))
            return _settled_at(node, head) or (True if node["isInMergeQueue"] else None)

        async def ask() -> Settled:
            await self._client.change(queries.ENQUEUE, pullRequestId=node["id"], expectedHeadOid=head)
            return True

        return await merge_once(self._api, ask, settled, lambda refusal: bool(_NOT_YET_QUEUED.search(refusal.reason)))

    async def dequeue(self, number: int) -> None:
        node: Json = {}

        async def is_out() -> bool:
            node.update(await self._client.pull(queries.PLACE_IN_QUEUE, number))
            return not node["isInMergeQueue"]

        async def attempt() -> bool:
            try:
                await self._client.change(queries.DEQUEUE, id=node["id"])
            except Declined:
                if not await is_out():
                    raise
            return True

        await self._api.write(attempt, is_out)

    async def last_removal(self, number: int) -> Removal | None:
        for event in reversed((await self._client.pull(queries.PLACE_IN_QUEUE, number))["timelineItems"]["nodes"]):
            reason, actor = one_line((event["reason"] or "").replace("_", " ")), event["actor"]
            # A merge counts as a removal too.
            if reason.lower() != "merged":
                person = actor["login"] if actor and actor["__typename"] == "User" else ""
                is_its_fault = _ITS_FAULT.search(reason) is not None
                return Removal(id=event["id"], reason=reason, person=person, is_its_fault=is_its_fault)
        return None

    async def rerun(self, check: CheckRun) -> bool:
        """With the other failed jobs of its workflow run, since GitHub takes one request for a run at a time."""
        job: Json = {}

        async def is_superseded() -> bool:
            job.update((await self._client.query(queries.ATTEMPTS, id=check.id))["node"] or {})
            if not job:
                raise Declined(404, "the check run is gone")
            latest = await self._client.all_of(job["checkSuite"], queries.LATEST_JOBS)
            ids = [each["id"] for each in latest if each["name"] == job["name"]]
            return bool(ids) and check.id not in ids

        async def ask() -> bool:
            if (run := job["checkSuite"]["workflowRun"]) is None:
                return False
            await self._api.send("POST", f"actions/runs/{run['databaseId']}/rerun-failed-jobs")
            return True

        return bool(check.id) and await rerun_once(self._api, ask, is_superseded, busy="already running")

    async def deploys(
        self, base: str, workflow: str, targets: Sequence[str], ended: Collection[str]
    ) -> list[DeployRun]:
        return await self._deploys.recent(base, workflow, targets, ended)


def _settled_at(node: Json, head: str) -> Settled | None:
    """None for a pull request that can still be merged at `head`."""
    if node["headRefOid"] != head:
        return HeadMoved()
    if node["state"] == "CLOSED":
        raise Declined(405, f"pull request #{node['number']} is closed")
    return True if node["state"] == "MERGED" else None
