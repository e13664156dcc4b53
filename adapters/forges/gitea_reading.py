"""One look at Gitea's pull requests and base branches."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

from ...core.pulls import Branch, Pull, Shown
from ..api import Declined, Unreachable
from .gitea_api import Json, Repository, listed
from .gitea_remarks import approvals, comments_of, in_order, review_remarks, reviews_of
from .gitea_statuses import checks_of

RECHECK = 5
"""For so many seconds a pull request that cannot be merged is taken to be under Gitea's recheck."""
DRAFT = re.compile(r"(?:WIP:|\[WIP\])\s*", re.IGNORECASE)


class Stamp(Shown):
    updated: str = ""
    unmergeable: str = ""
    """The head and the base's tip with which it was last seen so."""
    since: float = 0

    @staticmethod
    def of(pull: Pull | None) -> "Stamp":
        try:
            return Stamp.model_validate_json(pull.stamp if pull else "")
        except ValueError:
            return Stamp()


@dataclass(frozen=True)
class Protection:
    approvals: int = 0
    up_to_date: bool = False


@dataclass
class Reading:
    """It asks about each base branch once, and so must not be kept."""

    repository: Repository
    _branches: dict[str, Json | None] = field(default_factory=dict[str, Json | None])
    _protections: dict[str, Protection] = field(default_factory=dict[str, Protection])

    async def open_pulls(self, **filters: str) -> list[Json]:
        # The first push may arrive between the two questions.
        for _ in range(2):
            try:
                return await self.repository.pages("pulls", state="open", sort="oldest", **filters)
            except Declined as refusal:
                if refusal.status != 404:
                    raise
            if await self.repository.is_empty():
                return []
        # Taken for an empty list, this would make every known pull request look deleted.
        raise Unreachable(f"the forge shows this token no pull requests of {self.repository.site.repo} (404)")

    async def base(self, name: str) -> Branch | None:
        if not (branch := await self._branch(name)):
            return None
        return Branch(tip=branch["commit"]["id"], checks=await checks_of(self.repository, branch["commit"]["id"]))

    async def outline(self, data: Json) -> Pull:
        """Without checks, remarks or anything about merging it."""
        number, site, head = data["number"], self.repository.site, data["head"]["sha"]
        from_fork = data["head"]["repo_id"] != data["base"]["repo_id"]
        # Gitea shows the branch's tip, also one that was pushed after the merge, or that only the fork has so far.
        if data["merged"] or from_fork:
            refs = listed(await self.repository.find(f"git/refs/pull/{number}/head"))
            head = refs[0]["object"]["sha"] if refs else head
        prefix = DRAFT.match(data["title"])
        draft = data.get("draft", bool(prefix))
        return Pull(
            number=number,
            url=f"{site.url}/{site.repo}/pulls/{number}",
            title=data["title"][prefix.end() if prefix and draft else 0 :],
            # "ref" turns into refs/pull/N/head when the branch is deleted.
            branch=data["head"]["label"] or data["head"]["ref"],
            base=data["base"]["ref"],
            head=head,
            state="merged" if data["merged"] else data["state"],
            merged_as=data["merge_commit_sha"] if data["merged"] else None,
            draft=draft,
            from_fork=from_fork,
        )

    async def whole(self, data: Json, before: Pull | None, earlier: Stamp) -> Pull:
        repository, pull = self.repository, await self.outline(data)
        conflict, stamp = conflict_of(data, earlier, repository.api.clock())
        # The counts catch what came within the same second, and the time stands in for a count that is not sent.
        forms = {remark.form for remark in before.remarks} if before else set[str]()
        moved = stamp.updated != Stamp.of(before).updated
        has_comments = moved or data["comments"] or "comment" in forms
        has_reviews = moved or data.get("review_comments") or "review" in forms
        reviews = await reviews_of(repository, pull.number) if has_reviews else []
        remarks = await review_remarks(repository, pull.number, reviews)
        remarks += await comments_of(repository, pull.number) if has_comments else []
        protection = await self._protection(pull.base) if pull.state == "open" else Protection()
        return pull.model_copy(
            update={
                "conflict": conflict,
                "behind": protection.up_to_date and data["merge_base"] != data["base"]["sha"],
                "review_required": approvals(reviews) < protection.approvals,
                "checks": await checks_of(repository, pull.head) if pull.head else (),
                "remarks": in_order(remarks),
                "stamp": stamp.model_dump_json(),
            }
        )

    async def _branch(self, name: str) -> Json | None:
        if name not in self._branches:
            self._branches[name] = await self.repository.find(f"branches/{quote(name)}")
        return self._branches[name]

    async def _protection(self, base: str) -> Protection:
        if base not in self._protections:
            branch = await self._branch(base) or {}
            # Only an administrator of the repository is told the rule's name, and may read the rule.
            name = branch.get("effective_branch_protection_name")
            rule = name and await self.repository.find(f"branch_protections/{quote(name, safe='')}", (403, 404))
            up_to_date = bool(rule and rule["block_on_outdated_branch"])
            self._protections[base] = Protection(branch.get("required_approvals", 0), up_to_date)
        return self._protections[base]


def is_in_doubt(data: Json) -> bool:
    """`mergeable` is false for a conflict, but also for a draft and during the recheck after any push."""
    return data["state"] == "open" and not data["mergeable"] and not data.get("draft", DRAFT.match(data["title"]))


def conflict_of(data: Json, earlier: Stamp, now: float) -> tuple[bool | None, Stamp]:
    if not is_in_doubt(data):
        return (False if data["mergeable"] else None), Stamp(updated=data["updated_at"])
    pair = f"{data['head']['sha']} {data['base']['sha']}"
    since = min(earlier.since, now) if earlier.unmergeable == pair else now
    return now - since >= RECHECK or None, Stamp(updated=data["updated_at"], unmergeable=pair, since=since)
