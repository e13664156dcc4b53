"""GitHub Issues. An issue is only open or closed, so any other status is a label."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...core.tickets.ticket import Blocker, Comment, State, Ticket
from ...core.tickets.tracker_board import TrackerBoard
from ..forges.github.queries import mutation
from ..http.api import Api, understood
from .graphql import GraphQLApi, Node, NotFound, all_pages, is_cut
from .protocol import WHO, refuse_too_many

WRITE_GAP = 1
_BUILT_IN = ("open", "closed")
_FIELDS = """
fragment Fields on Issue {
  id number title url body state stateReason
  repository { nameWithOwner }
  author { login }
  parent { number repository { nameWithOwner } }
  subIssues(first: 1) { totalCount }
  labels(first: 100) { pageInfo { hasNextPage } nodes { id name } }
  blockedBy(first: 50) {
    pageInfo { hasNextPage }
    nodes { number state repository { nameWithOwner } labels(first: 20) { nodes { name } } }
  }
  closedByPullRequestsReferences(first: 20) { nodes { url state } }
}"""
_PAGE = "pageInfo { hasNextPage endCursor } nodes { ...Fields }"
_LIST = f"""query Tickets($owner: String!, $name: String!, $labels: [String!], $after: String) {{
  repository(owner: $owner, name: $name) {{
    issues(first: 50, after: $after, labels: $labels, states: [OPEN]) {{ {_PAGE} }}
  }}
}}"""


def _of_issue(name: str, selection: str, paged: bool = False) -> str:
    variables = "$owner: String!, $name: String!, $number: Int!" + ", $after: String" * paged
    inner = f"issue(number: $number) {{ {selection} }}"
    return f"query {name}({variables}) {{ repository(owner: $owner, name: $name) {{ {inner} }} }}"


_ONE = _of_issue("Ticket", "...Fields")
_CHILDREN = _of_issue("Children", f"subIssues(first: 50, after: $after) {{ {_PAGE} }}", paged=True)
_COMMENTS = _of_issue(
    "Comments",
    """comments(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor } nodes { id body viewerDidAuthor author { login } }
    }""",
    paged=True,
)
_LABEL = """query Label($owner: String!, $name: String!, $label: String!) {
  repository(owner: $owner, name: $name) { id label(name: $label) { id } }
}"""


class GitHubIssues:
    def __init__(self, board: TrackerBoard, given: Mapping[str, Any], clock: Callable[[], float]) -> None:
        self._labels = given["labels"]
        self._graph = GraphQLApi(Api(given["url"], given["token"], clock=clock, write_gap=WRITE_GAP, who=WHO))
        *_, owner, name = ["", *given["repo"].split("/")]
        self._repository = {"owner": owner, "name": name}
        self._statuses = {stage: name for stage, name in board.statuses.items() if name.lower() not in _BUILT_IN}

    async def matching(self) -> list[Ticket]:
        async def page(after: str | None) -> Node:
            return (await self._ask(_LIST + _FIELDS, labels=self._labels, after=after))["issues"]

        with understood(WHO):
            return [self._ticket(node) for node in await all_pages(page)]

    async def children(self, parents: Sequence[str]) -> list[Ticket]:
        found: list[Ticket] = []
        with understood(WHO):
            for key in parents:
                parent = await self._node(key)
                nodes = await self._inner(_CHILDREN + _FIELDS, key, "subIssues")
                found += [self._ticket(node) for node in nodes if node["repository"] == parent["repository"]]
                refuse_too_many(len(found))
        return found

    async def ticket(self, key: str) -> Ticket | None:
        with suppress(NotFound), understood(WHO):
            return self._ticket(await self._node(key))
        # It raises if it is the repository that the token no longer sees.
        await self._ask(_LABEL, label="any")
        return None

    async def comments(self, key: str) -> list[Comment]:
        with understood(WHO):
            nodes = await self._inner(_COMMENTS, key, "comments")
            return [Comment(node["id"], _author(node), node["body"], node["viewerDidAuthor"]) for node in nodes]

    async def move(self, key: str, status: str) -> None:
        own = [] if status.lower() in _BUILT_IN else [status]
        await self.label(key, own, [name for name in self._statuses.values() if name not in own])
        with understood(WHO):
            if status.lower() == "closed" and (node := await self._node(key))["state"] == "OPEN":
                await self._change("closeIssue", issueId=node["id"], stateReason="COMPLETED")

    async def label(self, key: str, add: Collection[str], remove: Collection[str]) -> None:
        with understood(WHO):
            node = await self._node(key)
            has = {label["name"].casefold(): label["id"] for label in node["labels"]["nodes"]}
            if added := [await self._label(name) for name in add if name.casefold() not in has]:
                await self._change("addLabelsToLabelable", labelableId=node["id"], labelIds=added)
            if removed := [has[name.casefold()] for name in remove if name.casefold() in has]:
                await self._change("removeLabelsFromLabelable", labelableId=node["id"], labelIds=removed)

    async def comment(self, key: str, text: str, replacing: Comment | None) -> None:
        with understood(WHO):
            if replacing:
                await self._change("updateIssueComment", id=replacing.id, body=text)
            else:
                said = {"subjectId": (await self._node(key))["id"], "body": text}
                await self._graph.api.in_turn(lambda: self._graph.send(mutation("addComment"), input=said))

    async def link(self, key: str, url: str) -> None:
        """GitHub links the two from the comment."""

    async def _ask(self, document: str, **variables: Any) -> Node:
        return (await self._graph.ask(document, **self._repository, **variables))["repository"]

    async def _node(self, key: str) -> Node:
        return (await self._ask(_ONE + _FIELDS, number=int(key)))["issue"]

    async def _inner(self, document: str, key: str, field: str) -> list[Node]:
        async def page(after: str | None) -> Node:
            return (await self._ask(document, number=int(key), after=after))["issue"][field]

        return await all_pages(page)

    async def _change(self, name: str, **input: Any) -> None:
        await self._graph.api.repeatable(lambda: self._graph.send(mutation(name), input=input))

    async def _label(self, name: str) -> str:
        repository: Node = {}

        async def existing() -> Node | None:
            repository.update(await self._ask(_LABEL, label=name))
            return repository["label"]

        async def create() -> Node:
            label = {"repositoryId": repository["id"], "name": name, "color": "ededed"}
            return (await self._graph.send(mutation("createLabel", "label { id }"), input=label))["createLabel"][
                "label"
            ]

        return (await self._graph.api.write(create, existing))["id"]

    def _ticket(self, node: Node) -> Ticket:
        def key(other: Node) -> str:
            elsewhere = other["repository"] != node["repository"]
            return f"{other['repository']['nameWithOwner']}#" * elsewhere + str(other["number"])

        labels, status = [label["name"] for label in node["labels"]["nodes"]], self._status(node)
        state: State = "unstarted" if status in ("open", self._statuses.get("released")) else "started"
        if node["state"] == "CLOSED":
            is_dropped = node["stateReason"] in ("NOT_PLANNED", "DUPLICATE")
            state, status = ("cancelled", "closed as not planned") if is_dropped else ("done", status)
        blockers, pulls = node["blockedBy"]["nodes"], node["closedByPullRequestsReferences"]["nodes"]
        return Ticket(
            key=key(node),
            title=node["title"],
            where=node["url"],
            state=state,
            status=status,
            held="it has too many labels or blockers to read" if is_cut(node["labels"], node["blockedBy"]) else None,
            blockers=tuple(Blocker(key(each), each["state"] == "CLOSED", self._status(each)) for each in blockers),
            urgent="urgent" in map(str.casefold, labels),
            description=node["body"],
            labels=tuple(labels),
            author=_author(node),
            parent=node["parent"] and key(node["parent"]),
            has_children=node["subIssues"]["totalCount"] > 0,
            pull=next((pull["url"] for pull in pulls if pull["state"] == "OPEN"), None),
        )

    def _status(self, node: Node) -> str:
        labels = {label["name"].casefold() for label in node["labels"]["nodes"]}
        own = [name for name in self._statuses.values() if name.casefold() in labels]
        return own[0] if own and node["state"] == "OPEN" else node["state"].lower()


def _author(node: Node) -> str:
    return node["author"]["login"] if node["author"] else ""
