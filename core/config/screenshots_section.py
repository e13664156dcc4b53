"""The config's `screenshots` section."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ..documents.fields import Duration, Format, Word, one_or_more
from ..documents.patterns import Patterns
from ..text import one_line

MAX_PAGES = 20
MAX_WIDTHS = 3


def _page(given: str) -> str:
    if re.match(r"(?i)[a-z][a-z0-9+.-]*://|//|(localhost|[0-9.]+):", page := given.strip()):
        raise ValueError(f'"{one_line(page, 80)}" names a host: write only the path, like /pricing')
    if not 0 < len(page) <= 500 or not page.isprintable():
        raise ValueError("a page is a path of up to 500 characters, like /pricing")
    return page if page.startswith("/") else f"/{page}"


Page = Annotated[Word, AfterValidator(_page)]
Width = Annotated[int, Field(ge=200, le=3840)]


class ScreenshotSettings(Format):
    pages: Annotated[tuple[Page, ...], Field(max_length=MAX_PAGES), BeforeValidator(one_or_more)] = Field(
        default=(), description="Paths on the dev server that an approval shows before and after, such as /pricing"
    )
    paths: Patterns = Field(default=(), description="Take them only for a change to these files")
    widths: Annotated[
        tuple[Width, ...],
        Field(min_length=1, max_length=MAX_WIDTHS),
        BeforeValidator(lambda value: [value] if isinstance(value, int) else one_or_more(value)),
    ] = Field(default=(1280,), description="The browser's widths, in pixels")
    timeout: Duration = Field(
        default=60, gt=0, le=600, description="How long the dev server may take to start, and each page to load"
    )

    @property
    def views(self) -> list[tuple[str, int]]:
        """Each page at each width."""
        return list(dict.fromkeys((page, width) for page in self.pages for width in self.widths))
