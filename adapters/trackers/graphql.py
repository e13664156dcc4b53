"""Asking a tracker's GraphQL API, which also fails inside a 200."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from ...core.text import one_line
from ..http.api import MAX_PAGES, Api, Declined, Transient, Unreachable, too_long, understood
from .protocol import WHO, refuse_too_many

Node = dict[str, Any]


class NotFound(Declined):
    pass


@dataclass(frozen=True)
class GraphQLApi:
    api: Api

    async def ask(self, document: str, /, **variables: Any) -> Node:
        """A query, or a mutation that does no harm twice."""
        return await self.api.retried(lambda: self.send(document, **variables))

    async def send(self, document: str, /, **variables: Any) -> Node:
        api = self.api
        response = await api.send("POST", api.url, ok=(400,), json={"query": document, "variables": variables})
        with understood(WHO):
            body: Node = response.json()
            for error in body.get("errors") or ():
                kind = str(error.get("type") or error.get("extensions", {}).get("code")).replace("_", "")
                message = one_line(api.masked(str(error.get("message"))), 300)
                if kind == "RATELIMITED":
                    raise api.limited(response)
                if kind == "AUTHENTICATIONERROR":
                    raise Unreachable(f"{WHO} does not accept the token; a new one counts after laneherd up")
                if kind in ("INTERNAL", "INTERNALSERVERERROR", "None"):
                    raise Transient(f"{WHO} reports an error: {message}")
                is_gone = kind == "NOTFOUND" or message.startswith("Entity not found")
                raise (NotFound if is_gone else Declined)(response.status_code, message, WHO)
            return dict(body["data"])


async def all_pages(page: Callable[[str | None], Awaitable[Node]]) -> list[Node]:
    """`page` gives the connection that begins after a cursor."""
    nodes: list[Node] = []
    cursor = None
    for _ in range(MAX_PAGES * 2):
        connection = await page(cursor)
        nodes += connection["nodes"]
        refuse_too_many(len(nodes))
        if not connection["pageInfo"]["hasNextPage"]:
            return nodes
        cursor = connection["pageInfo"]["endCursor"]
    raise too_long(WHO)


def is_cut(*connections: Node) -> bool:
    return any(connection["pageInfo"]["hasNextPage"] for connection in connections)
