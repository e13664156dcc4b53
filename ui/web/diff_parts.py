"""The parts of a diff that a page fetches later: a file's rows, and the lines of a gap."""

from asyncio import to_thread
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, Response
from pydantic import Field

from ...adapters.git.patches import size_of, whole_patches
from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ..api.access import Engine
from .changes import Comparison, changes_of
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
    show: Literal["changes", "first", "last"] = "changes"


@router.get(PAGES + "/diff")
async def rows(part: Annotated[Part, Query()], services: Engine) -> Response:
    comparison = Comparison(**part.model_dump(include=set(Comparison.model_fields)))
    changes, git = await changes_of(services, comparison, may_be_stale=True), comparison.git(services)
    if (known := changes.by_key.get(part.file)) is None:
        raise Refusal("this diff has no such file", "load the page again")
    file = replace(known, rows=None)
    size = await size_of(git, file.change) if file.change.is_binary else 0
    if size > MAX_BYTES:
        return HTMLResponse(render("diff_part", file=file, size=size, command=changes.command), headers=HEADERS)
    found = await whole_patches(git, part.old, part.new, [file.change], as_text=file.change.is_binary)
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
