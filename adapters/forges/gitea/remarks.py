"""Gitea's comments, reviews and conversations.

No time or count of a pull request moves when a remark is edited or a conversation is resolved, so what there is
has to be read again each time.
"""

from collections.abc import Sequence
from datetime import datetime

from ....core.forge.pulls import MAX_BODY, Remark, mark_of
from ....core.hashes import short_hash
from ...http.api import Api, Json
from .client import listed, login_of, pages

Dated = tuple[tuple[datetime, int, int], Remark]
"""With what it is sorted by."""

_VERDICTS = {"APPROVED": "approved", "REQUEST_CHANGES": "changes requested", "COMMENT": "commented"}
_SHORTEST_PAGE = 10


async def comments_of(api: Api, number: int) -> list[Dated]:
    # This list is never paged.
    comments = listed(await api.read(f"issues/{number}/comments"))
    return [((_created(each), each["id"], 0), _remark("comment", each)) for each in comments]


async def reviews_of(api: Api, number: int) -> list[Json]:
    """With requests for a review, and with the account's own pending one."""
    return await pages(api, f"pulls/{number}/reviews")


async def inline_of(api: Api, number: int, review: Json) -> list[Json]:
    if not review["comments_count"]:
        return []
    comments = listed(await api.read(f"pulls/{number}/reviews/{review['id']}/comments"))
    return sorted(comments, key=lambda comment: comment["id"])


async def review_remarks(api: Api, number: int, reviews: Sequence[Json]) -> list[Dated]:
    """The submitted reviews, and their inline comments."""
    submitted = [review for review in reviews if review["state"] in _VERDICTS]
    entries = await _timeline_entries(api, number, reviews) if submitted else {}
    remarks: list[Dated] = []
    for review in submitted:
        # An edit changes the review's entry in the timeline, and not the review. Its "submitted_at" is when it began.
        entry = entries.get(review["id"], review | {"created_at": review["submitted_at"]})
        when = (_created(entry), entry["id"])
        verdict = "dismissed" if review["dismissed"] else _VERDICTS[review["state"]]
        text = {"body": entry["body"], "updated_at": entry["updated_at"]}
        remarks.append(((*when, 0), _remark("review", review | text, verdict=verdict)))
        resolved: dict[str, bool] = {}
        for comment in await inline_of(api, number, review):
            thread = _thread(comment)
            remark = _remark(
                "inline",
                comment,
                path=comment["path"],
                line=comment["position"] or comment["original_position"] or None,
                thread=thread,
                # Only the first comment carries that. A later review of the same line is not settled by it.
                resolved=resolved.setdefault(thread, comment["resolver"] is not None),
            )
            remarks.append(((*max(when, (_created(comment), comment["id"])), comment["id"]), remark))
    return remarks


def in_order(remarks: Sequence[Dated]) -> tuple[Remark, ...]:
    """Each of our replies is a review of its own to Gitea, yet it is resolved with the comment before it."""
    ordered: list[Remark] = []
    resolved: dict[str, bool] = {}
    for _, remark in sorted(remarks, key=lambda each: each[0]):
        if remark.thread and mark_of(remark.body) and resolved.get(remark.thread):
            remark = remark.model_copy(update={"resolved": True})
        resolved[remark.thread] = remark.resolved
        ordered.append(remark)
    return tuple(ordered)


def approvals(reviews: Sequence[Json]) -> int:
    """Those that branch protection counts."""
    counted = [each for each in reviews if each["state"] == "APPROVED" and each["official"] and not each["dismissed"]]
    return len({login_of(review["user"]) for review in counted})


def place_in_diff(remark: Remark) -> Json:
    side = "old_position" if remark.thread.startswith("-") else "new_position"
    return {"path": remark.path, side: remark.line or 0}


def comment_id(remark: Remark) -> int:
    return int(remark.id.partition("-")[2])


def _thread(comment: Json) -> str:
    """A conversation is all that was said about one line of one side, and its number stays as the head moves."""
    return f"{comment['position'] or -comment['original_position']}:{comment['path']}"


async def _timeline_entries(api: Api, number: int, reviews: Sequence[Json]) -> dict[int, Json]:
    wanted = {review["id"] for review in reviews if review["state"] in _VERDICTS}
    entries: dict[int, Json] = {}
    # Inline comments are taken out after paging, and can leave a page empty. The total counts only the page.
    blanks = sum(review["comments_count"] for review in reviews) // _SHORTEST_PAGE
    for page in api.page_numbers():
        # Asked for no page, 1.25 sends all of it.
        found = listed(await api.read(f"issues/{number}/timeline" + (f"?page={page}" if page > 1 else "")))
        entries |= {entry["review_id"]: entry for entry in found if entry["type"] == "review"}
        blanks -= not found
        if wanted <= entries.keys() or blanks < 0:
            break
    return entries


def _created(data: Json) -> datetime:
    return datetime.fromisoformat(data["created_at"])


def _remark(form: str, data: Json, **more: object) -> Remark:
    return Remark.model_validate(
        {
            "id": f"{form}-{data['id']}",
            "form": form,
            "author": login_of(data["user"]),
            "body": data["body"][-MAX_BODY:],
            # Two edits can fall into one second.
            "updated": f"{data['updated_at']} {short_hash(data['body'])}",
            **more,
        }
    )
