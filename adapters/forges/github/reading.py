"""Reading many pull requests in two requests, without missing a change.

Each is either glanced at, which leaves out what people wrote, or read whole. It is read whole when
- its stamp differs, which covers reviews, comments, threads and deletions;
- the repository's list of changed inline comments names it, since their edits show nowhere else cheaply;
- it has a remark from about the time of the last read, since a second change in that second moves no time stamp.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any

from ....core.forge.pulls import Branch, CheckRun, Pull, Remark, Snapshot
from ....core.hashes import short_hash
from ...http.api import Declined, Json, TimedOut, Unreachable
from ...http.client import HttpReply
from . import queries, translation
from .client import GitHubClient
from .outages import Outages
from .protection import Protections

BATCH = 50
SMALL_BATCHES_FOR = 900
"""Seconds after a timeout. GitHub takes extra points for each, so the full batch is not tried at every poll."""
OVERLAP = timedelta(seconds=30)
"""Longer than a query may run, with time to spare for a replica that lags."""


@dataclass(frozen=True)
class PullDiscussion:
    """With what the account has written and not yet submitted."""

    id: str
    account: str
    threads: set[str]
    written: list[Json]


class GitHubReader:
    def __init__(self, client: GitHubClient, protections: Protections) -> None:
        self._client = client
        self._protections = protections
        self._outages = Outages(client)
        self._small_batch = BATCH
        self._small_until = 0.0
        self._knows_queues = True
        self.writers: dict[str, bool] = {}
        """Whether those who have reviewed may push, which GitHub tells anyone."""

    async def snapshot(self, known: Mapping[int, Pull], bases: Sequence[str], mark: Any) -> Snapshot:
        quiet, began = await self._quiet(known, mark)
        own = f"repo:{self._client.repo} is:pr is:open author:@me"
        (first, reply), nodes = await self._fetch({number: number not in quiet for number in known}, own, bases)
        pulls = {number: known[number].model_copy(update={"state": "closed"}) for number in known.keys() - nodes}
        again: list[int] = []
        for number, node in nodes.items():
            pulls[number] = await self._pull(node, known[number].remarks if number in quiet else None)
            if number in quiet and pulls[number].stamp != known[number].stamp:
                again.append(number)
        again += [number for number in await self._own(first["search"], own) if number not in known]
        if again:
            _, nodes = await self._fetch(dict.fromkeys(again, True))
            for number in again:
                if number not in nodes and number in known:
                    pulls[number] = known[number].model_copy(update={"state": "closed"})
                # The search index lags behind a merge.
                elif number in nodes and (number in known or nodes[number]["state"] == "OPEN"):
                    pulls[number] = await self._pull(nodes[number])
        tips = {base: first["repository"][f"b{index}"] for index, base in enumerate(bases)}
        return Snapshot(
            account=first["viewer"]["login"],
            pulls=dict(sorted(pulls.items())),
            bases={
                base: Branch(tip=ref["target"]["oid"], checks=await self._checks(ref["target"]))
                for base, ref in tips.items()
                if ref
            },
            mark={"since": _shortly_before(began or reply), "pulls": sorted(pulls)},
        )

    async def pull(self, number: int) -> Pull:
        return await self._pull((await self._one(number))[1], anew=True)

    async def conversation(self, number: int) -> PullDiscussion:
        account, node = await self._one(number)
        inline = await self._inline(await self._client.all_of(node, queries.THREADS))
        written = [*await self._client.all_of(node, queries.COMMENTS), *(comment for _, comment in inline)]
        return PullDiscussion(node["id"], account, {thread["id"] for thread, _ in inline}, written)

    async def _quiet(self, known: Mapping[int, Pull], mark: Any) -> tuple[set[int], HttpReply | None]:
        """Those for which an unchanged stamp is proof enough, and the answer that says so."""
        if not mark:
            return set(), None
        quiet = {
            number
            for number, pull in known.items()
            if pull.stamp and number in mark["pulls"] and all(each.updated < mark["since"] for each in pull.remarks)
        }
        if not quiet:
            return quiet, None
        changed = await self._client.api.get(
            "pulls/comments", since=mark["since"], sort="updated", direction="desc", per_page=100
        )
        # Its pages shift with each edit, and after a long pause there is no end to them.
        if changed.next:
            return set(), changed
        return quiet - {int(each["pull_request_url"].rpartition("/")[2]) for each in changed.json()}, changed

    async def _own(self, page: Json, own: str) -> list[int]:
        nodes = await self._client.nodes(queries.MORE_OWN, "search", {"own": own}, first=page)
        return sorted({node["number"] for node in nodes if node})

    async def _one(self, number: int) -> tuple[str, Json]:
        (data, _), nodes = await self._fetch({number: True})
        if number not in nodes:
            raise Declined(404, f"there is no pull request #{number}")
        return data["viewer"]["login"], nodes[number]

    async def _fetch(
        self, whole: Mapping[int, bool], own: str = "", bases: Sequence[str] = ()
    ) -> tuple[tuple[Json, HttpReply], dict[int, Json]]:
        """The first answer, which also covers `own` and `bases`, and those of the pull requests that exist."""
        api, left, answers, nodes = self._client.api, dict(whole), list[tuple[Json, HttpReply]](), dict[int, Json]()
        size = began_with = self._small_batch if api.clock() < self._small_until else BATCH

        async def next_batch() -> None:
            nonlocal size
            batch, variables = dict(islice(left.items(), size)), self._client.repository
            if polling := bool(own and not answers):
                variables |= {"own": own} | {f"b{index}": f"refs/heads/{base}" for index, base in enumerate(bases)}
            document = queries.pulls(batch, len(bases) if polling else None, queue=self._knows_queues)
            try:
                answer = await self._client.send(document, **variables)
            except TimedOut:
                if len(batch) <= 1:
                    raise
                size = (len(batch) + 1) // 2
                return
            except Unreachable as error:
                # Older Enterprise Servers have no merge queue, and refuse a query that names it.
                if not any(f"'{field}'" in error.cause and field in document for field in queries.QUEUE_FIELDS):
                    raise
                self._knows_queues = False
                return
            answers.append(answer)
            for number in batch:
                del left[number]
                if node := answer[0]["repository"][f"p{number}"]:
                    nodes[number] = node

        while left or not answers:
            await api.retried(next_batch)
        if size < began_with:
            self._small_batch, self._small_until = size, api.clock() + SMALL_BATCHES_FOR
        return answers[0], nodes

    async def _pull(self, node: Json, remarks: tuple[Remark, ...] | None = None, *, anew: bool = False) -> Pull:
        """`remarks` are those that were read before, for a glance."""
        all_of = self._client.all_of
        reviews = await all_of(node, queries.REVIEWS if remarks is None else queries.REVIEW_STATES)
        threads = await all_of(node, queries.THREADS if remarks is None else queries.THREAD_STATES)
        if remarks is None:
            self.writers |= {translation.login_of(r["author"]): r["authorCanPushToRepository"] for r in reviews}
            remarks = translation.remarks(reviews, await self._inline(threads), await all_of(node, queries.COMMENTS))
        head = await self._head(node)
        pull = translation.identity(node, self._client.fork).model_copy(
            update={
                **translation.obstacles(node),
                "checks": await self._checks(head, await all_of(head, queries.WORKFLOW_RUNS)),
                "previews": translation.previews(filter(None, await all_of(head, queries.DEPLOYMENTS))),
                "remarks": remarks,
                "stamp": _stamp(node, reviews, threads),
            }
        )
        is_approved = node["reviewDecision"] == "APPROVED"
        return pull.model_copy(update=await self._protections.of_pull(pull, is_approved, anew=anew))

    async def _inline(self, threads: Sequence[Json]) -> list[tuple[Json, Json]]:
        return [(thread, each) for thread in threads for each in await self._client.all_of(thread, queries.INLINE)]

    async def _head(self, node: Json) -> Json | None:
        """The last commit of the list is not the head just after a push, or when the list is cut short."""
        for listed in node["commits"]["nodes"]:
            if listed["commit"]["oid"] == node["headRefOid"]:
                return listed["commit"]
        head = (await self._client.ask(queries.HEAD, oid=node["headRefOid"]))["object"]
        if head is None and node["state"] == "OPEN":
            raise Unreachable(f"the forge does not show the head of #{node['number']} yet")
        return head

    async def _checks(self, commit: Json | None, suites: Sequence[Json] = ()) -> tuple[CheckRun, ...]:
        contexts = await self._client.all_of(commit and commit["statusCheckRollup"], queries.CONTEXTS)
        return await self._outages.marked(translation.checks(contexts, suites))


def _stamp(node: Json, reviews: Sequence[Json], threads: Sequence[Json]) -> str:
    signs = [
        [node[key] for key in ("headRefOid", "updatedAt", "totalCommentsCount", "newest")],
        [[review[key] for key in ("id", "state", "updatedAt", "lastEditedAt")] for review in reviews],
        [[thread["id"], thread["isResolved"]] for thread in threads],
    ]
    return short_hash(json.dumps(signs, sort_keys=True))


def _shortly_before(response: HttpReply) -> str:
    """By the forge's clock, which ours may be far from."""
    return f"{parsedate_to_datetime(response.headers['date']).astimezone(UTC) - OVERLAP:%Y-%m-%dT%H:%M:%SZ}"
