"""Filling in the templates. Every value is escaped, and a page loads nothing."""

import time
from base64 import b64encode
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...adapters.system.home import PAGES
from ...core.documents.links import web_url
from ...core.inbox.digest import span
from ...core.text import counted, one_line, plain

_FOLDER = Path(__file__).with_name("templates")
_STYLE, _SCRIPT = ((_FOLDER / name).read_text("utf-8") for name in ("style.css", "live.js"))


def _hashed(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_hashed(_STYLE)}; script-src {_hashed(_SCRIPT)}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'"
)


def _as_text(value: object) -> object:
    return plain(value) if type(value) is str else "" if value is None else value


def _seconds(moment: str | float) -> float:
    return datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment


def _when(moment: str | float) -> str:
    return f"{datetime.fromtimestamp(_seconds(moment)):%b %d, %H:%M}"


def _since(moment: str | float) -> str:
    return span(max(0, time.time() - _seconds(moment)))


def lane_path(name: str, board: int) -> str:
    return f"{PAGES}/boards/{board}/lane?name={quote(name, safe='')}"


_templates = Environment(
    loader=FileSystemLoader(_FOLDER),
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
    "counted": counted,
    "span": span,
    "when": _when,
    "since": _since,
    "lane_path": lane_path,
}
_GLOBALS: dict[str, Any] = {"STYLE": Markup(_STYLE), "SCRIPT": Markup(_SCRIPT), "POLICY": POLICY, "PAGES": PAGES}
_templates.filters.update(_FILTERS)
_templates.globals.update(_GLOBALS)


def render(page: str, /, **values: object) -> str:
    return _templates.get_template(f"{page}.html").render(values)
