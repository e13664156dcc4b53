"""Filling in the templates. Every value is escaped, and a page loads nothing."""

import json
import time
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...adapters.system.home import PAGES
from ...core.documents.links import web_url
from ...core.inbox.digest import span
from ...core.recap.gist import gist_of
from ...core.recap.ranking import reasons_to_look
from ...core.recap.wording import figures
from ...core.scheduling.spending import dollars
from ...core.text import counted, one_line, plain
from .assets import POLICY, SCRIPT, STYLE
from .folding import folded, passages
from .markdown import inline_markdown, markdown


def _as_text(value: object) -> object:
    return plain(value) if type(value) is str else "" if value is None else value


def _seconds(moment: str | float) -> float:
    return datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment


def _when(moment: str | float) -> Markup:
    """`live.js` words it anew in the browser's zone. A page without a script names the zone."""
    at = datetime.fromtimestamp(int(_seconds(moment))).astimezone()
    return Markup('<time datetime="{}">{}</time>').format(at.isoformat(), f"{at:%b %d, %H:%M %Z}")


def _since(moment: str | float) -> str:
    return span(max(0, time.time() - _seconds(moment)))


def lane_path(name: str, board: int) -> str:
    return f"{PAGES}/boards/{board}/lane?name={quote(name, safe='')}"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_as_text,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS: dict[str, Any] = {
    "web_url": web_url,
    "one_line": one_line,
    "gist": gist_of,
    "counted": counted,
    "span": span,
    "when": _when,
    "since": _since,
    "lane_path": lane_path,
    "markdown": markdown,
    "inline_markdown": inline_markdown,
    "folded": folded,
    "passages": passages,
    "as_json": partial(json.dumps, indent=2, ensure_ascii=False),
    "dollars": dollars,
    "thousands": "{:,}".format,
}
_GLOBALS: dict[str, Any] = {
    "STYLE": Markup(STYLE),
    "SCRIPT": Markup(SCRIPT),
    "POLICY": POLICY,
    "PAGES": PAGES,
    "figures_of": figures,
    "reasons_to_look": reasons_to_look,
}
_templates.filters.update(_FILTERS)
_templates.globals.update(_GLOBALS)


@cache
def compile_templates() -> None:
    """All at once, so that only the first page of a visit waits for its own."""
    for name in _templates.list_templates(["html"]):
        _templates.get_template(name)


def render(page: str, /, **values: object) -> str:
    return _templates.get_template(f"{page}.html").render(values)
