"""One repository at GitHub's two APIs: their addresses, and GraphQL's errors and pages."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx

from ....core.forge.origins import is_githubs_own
from ....core.forge.pulls import Site
from ....core.text import one_line
from ...http.api import MAX_PAGES, Api, Declined, TimedOut, Transient, Unreachable, too_long
from .queries import PagedField

Node = dict[str, Any]

# Older Enterprise Servers show `mergeStateStatus` only under this media type.
HEADERS = {"Accept": "application/vnd.github.merge-info-preview+json", "User-Agent": "laneherd"}
_REFUSALS = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404, "UNPROCESSABLE": 422}
_LIMITED = re.compile(r"rate.limit|submitted too quickly", re.IGNORECASE)
_TOO_HEAVY = re.compile(r"time.?out|timed out|in time|RESOURCE_LIMITS_EXCEEDED|MAX_NODE_LIMIT", re.IGNORECASE)


def addresses(url: str) -> tuple[str, str]:
    """Of the REST and the GraphQL API."""
    host = (urlsplit(url).hostname or "").removeprefix("www.")
    if is_githubs_own(host):
        return f"https://api.{host}", f"https://api.{host}/graphql"
    return f"{url}/api/v3", f"{url}/api/graphql"


@dataclass(frozen=True)
class GraphQLReply:
    data: Node
    response: httpx.Response


@dataclass(frozen=True)
class GitHubClient:
    site: Site
    api: Api

    @property
    def repository(self) -> dict[str, str]:
        """As the variables of a query."""
        owner, name = self.site.repo.split("/")
        return {"owner": owner, "name": name}

    def path(self, rest: str) -> str:
        return f"repos/{self.site.repo}/{rest}"

    async def send(self, document: str, /, **variables: Any) -> GraphQLReply:
        """One try."""
        request = {"query": " ".join(document.split()), "variables": variables}
        response = await self.api.send("POST", addresses(self.site.url)[1], json=request)
        if not response.content:
            raise TimedOut("the forge's answer is empty")
        body = response.json()
        errors: list[Node] = body.get("errors") or []
        if errors := [error for error in errors if not _is_absence(error)]:
            raise self._failure(errors, response, writing=document.startswith("mutation"))
        return GraphQLReply(body["data"], response)

    async def query(self, document: str, /, **variables: Any) -> Node:
        return (await self.api.retried(lambda: self.send(document, **variables))).data

    async def ask(self, document: str, /, **variables: Any) -> Node:
        """A query about the repository."""
        return (await self.query(document, **self.repository, **variables))["repository"]

    async def pull(self, document: str, number: int) -> Node:
        """A query about one pull request."""
        if node := (await self.ask(document, number=number))["pullRequest"]:
            return node
        raise Declined(404, f"there is no pull request #{number}")

    async def mutate(self, document: str, /, **fields: Any) -> Node:
        return (await self.send(document, input=fields)).data

    async def all_of(self, owner: Node | None, listing: PagedField) -> list[Node]:
        """`owner` holds the first page."""
        if owner is None or owner[listing.field] is None:
            return []

        async def after(cursor: str) -> Node:
            return (await self.query(listing.more, id=owner["id"], after=cursor))["node"][listing.field]

        return await to_the_end(owner[listing.field], after)

    def _failure(self, errors: list[Node], response: httpx.Response, *, writing: bool) -> Unreachable | Declined:
        texts = [f"{error.get('type') or 'error'}: {error.get('message')}" for error in errors]
        if any(map(_LIMITED.search, texts)):
            return self.api.limited(response)
        reason = one_line(self.api.masked(str(errors[0].get("message"))), 500)
        if status := _REFUSALS.get(errors[0].get("type", "")):
            if writing:
                return Declined(status, reason)
            where = ".".join(step for step in errors[0].get("path") or [""] if isinstance(step, str))
            return Unreachable(f"the forge does not show {one_line(where) or 'that'} to the token: {reason}")
        kind = TimedOut if any(map(_TOO_HEAVY.search, texts)) else Transient
        return kind(f"the forge answered with an error: {reason}")


async def to_the_end(page: Node, after: Callable[[str], Awaitable[Node]]) -> list[Node]:
    nodes: list[Node] = []
    for _ in range(MAX_PAGES):
        nodes += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return nodes
        page = await after(page["pageInfo"]["endCursor"])
    raise too_long()


def _is_absence(error: Node) -> bool:
    """What is asked for by number or id may be gone, and a token may be without the optional rights."""
    match error.get("type"), error.get("path"):
        case "NOT_FOUND", ["repository", str(alias)]:
            return re.fullmatch(r"p\d+|pullRequest", alias) is not None
        case "NOT_FOUND", ["node"] | ["nodes", _]:
            return True
        case "FORBIDDEN" | "INSUFFICIENT_SCOPES", [*path]:
            return any(field in path for field in ("deployments", "branchProtectionRule", "refUpdateRule"))
        case _:
            return False
