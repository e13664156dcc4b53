"""What may be put before the owner."""

import posixpath
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from ..errors import Refusal
from ..text import one_line, plain, slug

MAX_ATTACHMENTS = 10
MAX_BYTES = 10_000_000
MAX_URL = 2_000

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n.{4}IHDR",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBPVP8",
}


def image_suffix(content: bytes) -> str | None:
    """None for anything else, and so for SVG, which can hold scripts."""
    return next((suffix for suffix, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)


def is_url(attachment: str) -> bool:
    return re.match(r"[a-z][a-z0-9+.-]*://|data:|javascript:", attachment, re.IGNORECASE) is not None


def pictures_of_options(attachments: Sequence[str], options: Sequence[str]) -> dict[str, int]:
    """For each option, the place of its picture, if there are as many of both: by their names, or else in order."""
    names = {
        place: slug(posixpath.basename(each).rpartition("-")[0])
        for place, each in enumerate(attachments)
        if not is_url(each)
    }
    if len(names) != len(options):
        return {}
    named = {
        option: place
        for option in options
        for place, name in names.items()
        if f"-{slug(option)}-" in f"-{name}-" or f"-{name}-" in f"-{slug(option)}-"
    }
    return named if len({*named.values()}) == len(options) else dict(zip(options, names, strict=True))


def check_url(url: str) -> None:
    if len(url) > MAX_URL:
        raise Refusal(f"a URL may have {MAX_URL:,} characters", "attach a shorter one")
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if parts and "@" in parts.netloc:
        raise Refusal("a URL with a user or password in it would stay in the journal", "attach it without them")
    if not (parts and parts.scheme in ("http", "https") and parts.hostname) or plain(url).split() != [url]:
        raise Refusal(f'"{one_line(url, 80)}" is no http or https URL', "attach such a URL, or an image by its path")
