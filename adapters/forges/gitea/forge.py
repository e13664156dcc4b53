"""Gitea and Forgejo as a `Host`."""

import asyncio
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ....core.config.forge_sections import Method
from ....core.forge.news import place_of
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
    is_ours,
    mark_of,
)
from ....core.tickets.ticket import Comment, Issue, OpenPull
from ...http.api import FORGE, Api, Declined, Json, checks_replies
from ...http.client import Sleep
from ..host import HeadMoved, Log, NotYet
from ..writes import Settled, change_base, merge_once, reopen_pull, review_request, rewrite_body
from .access import lacking_rights, may_write
from .client import is_empty, listed, login_of, of_server, pages
from .reading import DRAFT, GiteaReader, Stamp, conflict_of, forbidden_by, is_from_origin, is_in_doubt
from .remarks import comment_id, comments_of, in_order, inline_of, place_in_diff, review_remarks, reviews_of
from .statuses import deploys_of, log_of, rerun

LABEL_COLOR = "#ededed"
MAX_LOOKS = 100
_PASSING = re.compile(r"try again later|out of date|conflict", re.IGNORECASE)


@checks_replies(FORGE)
class Gitea:
    def __init__(
        self, site: Site, token: str, clock: Callable[[], float] = time.time, sleep: Sleep = asyncio.sleep
    ) -> None:
        self._api = Api(f"{site.url}/api/v1/repos/{site.repo}", token, clock=clock, sleep=sleep)
        self._site = site
        self._login = ""

    async def repository(self) -> ForgeRepository:
        data = await self._api.read("")
        return ForgeRepository(
            name=data["full_name"],
            parent=data["parent"]["full_name"] if data.get("parent") else None,
            may_push=data["permissions"]["push"],
            is_archived=data["archived"],
        )

    async def lacking_rights(self, base: str) -> list[str]:
        return await lacking_rights(self._api)

    async def forbidden_methods(self, base: str) -> tuple[str, ...]:
        return forbidden_by(await self._api.read(""))

    async def read(self, known: Mapping[int, Pull], bases: Sequence[str], mark: Any = None) -> Snapshot:
        account, reading = await self._account(), GiteaReader(self._api, self._site)
        # Older servers ignore "poster".
        found = {data["number"]: data for data in await reading.open_pulls(poster=account)}
        own = {number for number, data in found.items() if login_of(data["user"]) == account}
        pulls: dict[int, Pull] = {}
        for number in sorted({*own, *known}):
            data, before = found.get(number), known.get(number)
            # Gitea puts off the recheck of an idle pull request until somebody asks for that one.
            if not data or is_in_doubt(data):
                data = await self._api.read(f"pulls/{number}", (404,))
            if data:
                pulls[number] = await reading.whole(data, before, Stamp.of(before))
            elif before:
                pulls[number] = before.model_copy(update={"state": "closed"} if before.state == "open" else {})
        branches = {name: branch for name in bases if (branch := await reading.base(name))}
        return Snapshot(account=account, pulls=pulls, bases=branches)

    async def pull(self, number: int) -> Pull:
        """One that cannot be merged is watched for a few seconds, to tell a conflict from a recheck."""
        data, stamp = await self._api.read(f"pulls/{number}"), Stamp()
        for _ in range(MAX_LOOKS):
            conflict, stamp = conflict_of(data, stamp, self._api.clock())
            if conflict or not is_in_doubt(data):
                break
            await self._api.sleep(0.5)
            data = await self._api.read(f"pulls/{number}")
        return await GiteaReader(self._api, self._site).whole(data, None, stamp)

    async def open_pulls(self) -> list[OpenPull]:
        pulls = await GiteaReader(self._api, self._site).open_pulls()
        own = (p for p in pulls if p["head"]["repo_id"] == p["base"]["repo_id"] or is_from_origin(p, self._site))
        return [OpenPull(data["html_url"], data["head"]["ref"], data["title"]) for data in own]

    async def issue(self, number: int) -> Issue | None:
        if not (data := await self._api.read(f"issues/{number}", (404,))) or data.get("pull_request"):
            return None
        said = listed(await self._api.read(f"issues/{number}/comments"))
        comments = tuple(Comment(str(each["id"]), _writer(each), each["body"]) for each in said)
        return Issue(data["title"], data["html_url"], _writer(data), data["body"], comments)

    async def pulls_into(self, base: str) -> list[int]:
        # Older servers ignore "base_branch".
        pulls = await GiteaReader(self._api, self._site).open_pulls(base_branch=base)
        return [data["number"] for data in pulls if data["base"]["ref"] == base]

    async def open(self, branch: str, base: str, description: Description, *, any_base: bool = False) -> Pull:
        reading = GiteaReader(self._api, self._site)
        title = description.title
        if description.draft and not DRAFT.match(title):
            title = f"WIP: {title}"

        async def existing() -> Json | None:
            # pulls/BASE/HEAD gives the branch's first pull request, also when that is closed.
            ours = [
                data
                for data in await reading.open_pulls()
                if data["head"]["ref"] == branch and is_from_origin(data, self._site)
            ]
            return min(ours, key=lambda data: data["base"]["ref"] != base, default=None)

        async def create() -> Json:
            head = f"{self._site.fork.partition('/')[0]}:{branch}" if self._site.fork else branch
            wish = {"head": head, "base": base, "title": title, "body": description.body}
            try:
                return (await self._api.send("POST", "pulls", wish)).json()
            except Declined as refusal:
                if refusal.status == 409 and (data := await existing()):
                    return data
                raise

        # A repository's first push is taken in a moment after git has returned.
        for _ in range(MAX_LOOKS):
            if not await is_empty(self._api):
                break
            await self._api.sleep(0.2)
        return await reading.outline(await self._api.write(create, existing))

    async def retarget(self, number: int, base: str) -> None:
        await change_base(self._api, number, base)

    async def rewrite(self, number: int, edit: Callable[[str], str]) -> None:
        await rewrite_body(self._api, number, edit)

    async def label(self, number: int, labels: Sequence[str]) -> None:
        if not labels:
            return
        path = f"issues/{number}/labels"
        # By name it finds the organization's too, and passes over in silence those that do not exist.
        held = listed((await self._api.repeatable("POST", path, {"labels": list(labels)})).json())
        names = {label["name"].casefold() for label in held}
        if ids := [(await self._label(name))["id"] for name in labels if name.casefold() not in names]:
            await self._api.repeatable("POST", path, {"labels": sorted(set(ids))})

    async def ask_for_review(self, number: int, reviewers: Sequence[str]) -> None:
        author = login_of((await self._api.read(f"pulls/{number}"))["user"])
        if wish := review_request(reviewers, author):
            await self._api.repeatable("POST", f"pulls/{number}/requested_reviewers", wish)

    async def close(self, number: int) -> None:
        async def is_over() -> bool:
            return (await self._api.read(f"pulls/{number}"))["state"] == "closed"

        async def close() -> bool:
            await self._api.send("PATCH", f"pulls/{number}", {"state": "closed"})
            return True

        await self._api.write(close, is_over)

    async def reopen(self, number: int) -> None:
        await reopen_pull(self._api, number)

    async def may_write(self, login: str) -> bool:
        is_own = self._site.fork is not None and login.lower() == (await self._account()).lower()
        return is_own or await may_write(self._api, login)

    async def takes_pushes(self, branch: str) -> bool:
        """Gitea makes no exception for an admin."""
        return True

    async def log(self, check: CheckRun) -> Log:
        return await log_of(self._api, check)

    async def reply(self, number: int, to: Remark, body: str) -> None:

        async def is_posted() -> bool:
            account, remarks = await self._account(), await comments_of(self._api, number)
            remarks += await review_remarks(self._api, number, await reviews_of(self._api, number))
            return any(is_ours(each, account) and mark_of(each.body) == mark_of(body) for _, each in remarks)

        async def post() -> bool:
            if to.form == "inline" and await self._is_free_to_review(number):
                review = {"event": "COMMENT", "comments": [place_in_diff(to) | {"body": body}]}
                await self._api.send("POST", f"pulls/{number}/reviews", review)
            else:
                about = f"On `{place_of(to)}`:\n\n" if to.form == "inline" else ""
                await self._api.send("POST", f"issues/{number}/comments", {"body": about + body})
            return True

        await self._api.write(post, is_posted)

    async def resolve(self, number: int, remark: Remark) -> None:
        if remark.form != "inline":
            return
        remarks = in_order(await review_remarks(self._api, number, await reviews_of(self._api, number)))
        thread = [each for each in remarks if each.thread == remark.thread]
        end = next((place for place, each in enumerate(thread, 1) if each.id == remark.id), 0)
        # Each review shows the conversation by itself, and goes by its own first comment.
        for each in thread[:end]:
            # Gitea has this since 1.26, and Forgejo not at all.
            path = f"pulls/comments/{comment_id(each)}/resolve"
            if not each.resolved and not (await self._api.repeatable("POST", path, ok=(403, 404, 405))).is_success:
                return

    async def merge(self, number: int, head: str, method: Method, title: str, body: str) -> HeadMoved | NotYet | None:
        async def settled() -> Settled | None:
            pull = await GiteaReader(self._api, self._site).outline(await self._api.read(f"pulls/{number}"))
            if pull.state == "closed":
                raise Declined(405, "the pull request is closed")
            return HeadMoved() if pull.head != head else pull.state == "merged" or None

        async def ask() -> Settled | NotYet:
            # Gitea ignores "sha" and would merge any head. Without "force_merge" it holds an admin to protection too.
            wish = {"Do": method, "head_commit_id": head, "MergeTitleField": title, "MergeMessageField": body}
            await self._api.send("POST", f"pulls/{number}/merge", wish)
            # A proxy's login page is a 200 too.
            return await settled() or NotYet("the forge does not show the merge yet")

        def will_pass(refusal: Declined) -> bool:
            return refusal.status in (405, 409) and bool(_PASSING.search(refusal.reason))

        return await merge_once(self._api, ask, settled, will_pass)

    async def enqueue(self, number: int, head: str) -> HeadMoved | NotYet | None:
        raise Declined(405, "Gitea has no merge queue")

    async def dequeue(self, number: int) -> None:
        pass

    async def last_removal(self, number: int) -> Removal | None:
        return None

    async def rerun(self, check: CheckRun) -> bool:
        return await rerun(self._api, check)

    async def deploys(
        self, base: str, workflow: str, targets: Sequence[str], ended: Collection[str]
    ) -> list[DeployRun]:
        return await deploys_of(self._api, base, workflow, targets)

    async def _account(self) -> str:
        self._login = self._login or login_of(await self._api.read(of_server(self._api, "user")))
        return self._login

    async def _label(self, name: str) -> Json:
        async def existing() -> Json | None:
            labels = await pages(self._api, "labels")
            return next((label for label in labels if label["name"].casefold() == name.casefold()), None)

        async def create() -> Json:
            return (await self._api.send("POST", "labels", {"name": name, "color": LABEL_COLOR})).json()

        return await self._api.write(create, existing)

    async def _is_free_to_review(self, number: int) -> bool:
        """A reply is a review, and would submit with it whatever the owner has drafted under the same account."""
        account = await self._account()
        for review in await reviews_of(self._api, number):
            if review["state"] == "PENDING" and login_of(review["user"]) == account:
                drafted = await inline_of(self._api, number, review)
                if review["body"] or not all(mark_of(comment["body"]) for comment in drafted):
                    return False
                # It is what an interrupted reply has left.
                await self._api.send("DELETE", f"pulls/{number}/reviews/{review['id']}", ok=(404,))
        return True


def _writer(data: Json) -> str:
    """What was migrated from another forge stands under the account that has migrated it."""
    return f"{data['original_author']} (migrated)" if data.get("original_author") else login_of(data["user"])
