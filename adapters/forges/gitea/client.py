"""One repository's part of Gitea's API, and Gitea's way of paging."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, cast

import httpx

from ....core.forge.pulls import Site
from ...http.api import MAX_PAGES, TRIES, Api, Transient, too_long

Json = dict[str, Any]

PAGE = 50
_ACTIONS_USER = -2


@dataclass(frozen=True)
class GiteaClient:
    api: Api
    site: Site

    def path(self, rest: str) -> str:
        return f"repos/{self.site.repo}/{rest}".rstrip("/")

    async def get(self, rest: str, **params: Any) -> Any:
        return (await self.api.get(self.path(rest), **params)).json()

    async def find(self, rest: str, absent: Collection[int] = (404,), **params: Any) -> Any:
        response = await self.api.get(self.path(rest), ok=absent, **params)
        return None if response.status_code in absent else response.json()

    async def is_empty(self) -> bool:
        return bool((about := await self.find("")) and about["empty"])

    async def send(self, method: str, rest: str, body: Json | None = None, ok: Collection[int] = ()) -> httpx.Response:
        return await self.api.send(method, self.path(rest), ok=ok, json=body)

    async def repeat(
        self, method: str, rest: str, body: Json | None = None, ok: Collection[int] = ()
    ) -> httpx.Response:
        """For a write that does no harm twice."""
        return await self.api.retried(lambda: self.send(method, rest, body, ok))

    async def pages(self, rest: str, inside: str | None = None, **params: Any) -> list[Json]:
        return await pages(self.api, self.path(rest), inside, **params)


async def pages(api: Api, path: str, inside: str | None = None, **params: Any) -> list[Json]:
    """By page number: some lists send no Link, and the others' is made from ROOT_URL, which need not be our address."""
    for _ in range(TRIES):
        if (items := await _unshifted(api, path, inside, params)) is not None:
            return items
    raise Transient("a list of the forge's keeps changing while it is read")


async def _unshifted(api: Api, path: str, inside: str | None, params: Json) -> list[Json] | None:
    """None when a change has moved items from one page to another, which would hide one of them."""
    items: list[Json] = []
    totals: set[int] = set()
    # The server may cap a page below what is asked, and takes hidden items out of a page after it has counted them.
    longest = 1
    for page in range(1, MAX_PAGES + 1):
        response = await api.get(path, page=page, limit=PAGE, **params)
        found = listed(response.json()[inside] if inside else response.json())
        items += found
        longest = max(longest, len(found))
        # The combined status's "total_count" is that of the page.
        total = int(response.headers.get("x-total-count", -1))
        totals.add(total)
        if len(totals - {-1}) > 1 or len({item["id"] for item in items}) < len(items):
            return None
        if page * longest >= total if total >= 0 else not found:
            return items
    raise too_long()


def listed(data: Any) -> list[Json]:
    """Go writes an empty list as null."""
    if data is not None and not isinstance(data, list):
        raise TypeError("no list")
    return cast(list[Json], data or [])


def login_of(user: Json | None) -> str:
    return user["login"] + "[bot]" * (user["id"] == _ACTIONS_USER) if user else "Ghost"
