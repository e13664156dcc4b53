"""Gitea's lists and users. The paths of an `api` begin at the repository."""

from typing import Any, cast

from ...http.api import TRIES, Api, Json, Transient

PAGE = 50
_ACTIONS_USER = -2


async def is_empty(api: Api) -> bool:
    return bool((about := await api.read("", (404,))) and about["empty"])


def of_server(api: Api, path: str) -> str:
    """The address of something that is no part of the repository."""
    return f"{api.url.rsplit('/', 3)[0]}/{path}"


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
    for page in api.page_numbers():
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
            break
    return items


def listed(data: Any) -> list[Json]:
    """Go writes an empty list as null."""
    if data is not None and not isinstance(data, list):
        raise TypeError("no list")
    return cast(list[Json], data or [])


def login_of(user: Json | None) -> str:
    if not user:
        return "Ghost"
    return f"{user['login']}[bot]" if user["id"] == _ACTIONS_USER else user["login"]
