"""The parts of a diff that a page fetches later: a file's rows, and the lines of a gap."""

from asyncio import to_thread
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, Response
from pydantic import Field

from ...adapters.git.patches import MAX_TEXT_BYTES, reads_as_text, size_of
from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ..api.access import Engine
from .changes import Comparison, changes_of, patches_of
from .diff_rows import Patch
from .live_pages import HEADERS
from .rendering import render

MAX_BYTES = 10_000_000
"""Of a binary or large file that is asked for as text."""
STEP = 20

router = APIRouter()


class Part(Comparison):
    file: str
    start: int = Field(0, ge=0)
    stop: int | None = Field(None, ge=0)
    show: Literal["changes", "first", "last", "text"] = "changes"
    """`text` is for the changes of a file that does not read as text."""


@router.get(PAGES + "/diff")
async def rows(part: Annotated[Part, Query()], services: Engine) -> Response:
    comparison = Comparison(**part.model_dump(include=set(Comparison.model_fields)))
    changes, git = await changes_of(services, comparison, may_be_stale=True), comparison.git(services)
    if (known := changes.by_key.get(part.file)) is None:
        raise Refusal("this diff has no such file", "load the page again")
    file = replace(known, rows=None)
    if file.change.is_binary:
        size, is_asked_for = await size_of(git, file.change), part.show == "text" or part.stop is not None
        if size > MAX_BYTES or not (is_asked_for or (size <= MAX_TEXT_BYTES and await reads_as_text(git, file.change))):
            values = {"size": size, "is_too_large": size > MAX_BYTES, "is_large": size > MAX_TEXT_BYTES}
            return HTMLResponse(render("diff_part", file=file, command=changes.command, **values), headers=HEADERS)
    found = await patches_of(services, comparison, [file.change], as_text=file.change.is_binary)
    if (whole := found.get(file.change.path)) is None:
        raise Refusal("that file has changed meanwhile", "load the page again")

    def draw() -> str:
        patch = Patch(file.change.path, whole)
        stretch = range(len(patch.lines))[part.start : part.stop]
        ends = {"first": stretch[:STEP], "last": stretch[-STEP:]}
        shown = ends[part.show] if part.show in ends else patch.around_changes(part.start, part.stop)
        file.draw(patch, shown, stretch, is_coloured=True)
        return render("diff_part", file=file)

    return HTMLResponse(await to_thread(draw), headers=HEADERS)
