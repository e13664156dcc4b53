"""GitHub as a `Host`."""

import asyncio
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from ....core.config.forge_sections import Method
from ....core.forge.pulls import (
    CheckRun,
    DeployRun,
    Description,
    ForgeRepository,
    Pull,
    Remark,
    Removal,
    Site,
    Snapshot,
    mark_of,
)
from ....core.text import one_line
from ....core.tickets.ticket import Comment, Issue, OpenPull
from ...http.api import FORGE, Api, Declined, Json, Transient, checks_replies
from ...http.client import Sleep
from ..host import HeadMoved, Log, NotYet
from ..writes import Settled, change_base, merge_once, reopen_pull, rerun_once, review_request, rewrite_body
from . import queries
from .client import HEADERS, GitHubClient, addresses
from .deploys import Deploys
from .logs import log_of
from .protection import Protections
from .reading import GitHubReader, PullDiscussion
from .token import lacking_rights
from .translation import identity, is_from_origin, login_of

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
        self._client = GitHubClient(self._api, graphql, site.repo, site.fork)
        self._site = site
        self._login = ""
        self._protections = Protections(self._client)
        self._reader = GitHubReader(self._client, self._protections)
        self._deploys = Deploys(self._client)

    async def repository(self) -> ForgeRepository:
        node = await self._client.ask(queries.REPOSITORY)
        return ForgeRepository(
            name=node["nameWithOwner"],
            parent=node["parent"] and node["parent"]["nameWithOwner"],
            # An app has no role, and only its token's rights count.
            may_push=node["viewerPermission"] in ("ADMIN", "MAINTAIN", "WRITE", None),
            is_archived=node["isArchived"],
        )

    async def lacking_rights(self, base: str) -> list[str]:
        return await lacking_rights(self._api, base, merges=(await self.repository()).may_push)

    async def forbidden_methods(self, base: str) -> tuple[str, ...]:
        return await self._protections.forbidden_methods(base)

    async def read(self, known: Mapping[int, Pull], bases: Sequence[str], mark: Any = None) -> Snapshot:
        return await self._reader.snapshot(known, bases, mark)

    async def pull(self, number: int) -> Pull:
        return await self._reader.pull(number)

    async def open_pulls(self) -> list[OpenPull]:
        return [
            OpenPull(node["url"], node["headRefName"], node["title"])
            for node in await self._client.pulls(queries.OPEN)
            if not node["isCrossRepository"] or is_from_origin(node, self._site.fork)
        ]

    async def issue(self, number: int) -> Issue | None:
        client = self._client
        if not (node := (await client.ask(queries.ISSUE, number=number, after=None))["issue"]):
            return None
        variables = client.repository | {"number": number}
        said = await client.nodes(queries.ISSUE, "repository.issue.comments", variables, first=node["comments"])
        comments = tuple(Comment(each["id"], login_of(each["author"]), each["body"]) for each in said)
        return Issue(node["title"], node["url"], login_of(node["author"]), node["body"], comments)

    async def pulls_into(self, base: str) -> list[int]:
        return [node["number"] for node in await self._client.pulls(queries.OF_BRANCH, base=base)]

    async def open(self, branch: str, base: str, description: Description, *, any_base: bool = False) -> Pull:
        async def existing() -> Json | None:
            nodes = await self._client.pulls(queries.OF_BRANCH, branch=branch, base=None if any_base else base)
            return next((node for node in nodes if is_from_origin(node, fork)), None)

        async def create() -> Json:
            try:
                created = await self._client.change(
                    queries.CREATE,
                    **ends,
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

        ends: Json = {"repositoryId": await self._client.id_of(self._site.repo), "headRefName": branch}
        if fork := self._site.fork:
            ends["headRepositoryId"] = await self._client.id_of(fork)
            ends["headRefName"] = f"{fork.partition('/')[0]}:{branch}"
            # GitHub refuses to let maintainers push to an organization's fork.
            ends["maintainerCanModify"] = fork.partition("/")[0].lower() == (await self._account()).lower()
        return identity(await self._api.write(create, existing), fork)

    async def retarget(self, number: int, base: str) -> None:
        await change_base(self._api, number, base)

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

    async def reopen(self, number: int) -> None:
        await reopen_pull(self._api, number)

    async def may_write(self, login: str) -> bool:
        if self._site.fork and login.lower() == (await self._account()).lower():
            return True
        # Only those who may write are told who else may.
        hidden = (403,) if self._site.fork else ()
        answer = await self._api.get(f"collaborators/{quote(login, safe='')}/permission", ok=(404, *hidden))
        if answer.status == 403:
            return self._reader.writers.get(login, login.lower() == self._site.repo.partition("/")[0].lower())
        return answer.is_success and answer.json()["permission"] in ("admin", "maintain", "write")

    async def takes_pushes(self, branch: str) -> bool:
        # The upstream's rules say nothing of a branch in the owner's fork.
        return self._site.fork is not None or await self._protections.takes_pushes(branch)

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
            request = {"sha": head, "merge_method": method}
            if method != "rebase":
                request |= {"commit_title": title, "commit_message": body}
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

    async def _account(self) -> str:
        self._login = self._login or (await self._client.query(queries.VIEWER))["viewer"]["login"]
        return self._login


def _settled_at(node: Json, head: str) -> Settled | None:
    """None for a pull request that can still be merged at `head`."""
    if node["headRefOid"] != head:
        return HeadMoved()
    if node["state"] == "CLOSED":
        raise Declined(405, f"pull request #{node['number']} is closed")
    return True if node["state"] == "MERGED" else None
