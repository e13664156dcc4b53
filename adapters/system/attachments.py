"""Copies of the images that are shown to the owner, which outlast the worktree that they came from."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ...core.errors import Refusal
from ...core.inbox.attachments import MAX_ATTACHMENTS, MAX_BYTES, check_url, image_suffix, is_url
from ...core.text import one_line, slug
from ..process.disk import write_atomically
from .home import Home

KEEP = 30 * 86400


def keep(home: Home, directory: Path, given: Sequence[str]) -> tuple[str, ...]:
    """URLs as they are, and the paths of the copies. If one is refused, nothing is copied."""
    if len(given) > MAX_ATTACHMENTS:
        raise Refusal(f"there are {len(given)} attachments, and the limit is {MAX_ATTACHMENTS}", "leave some out")
    kept: dict[str, bytes | None] = {}
    for each in given:
        if is_url(each):
            check_url(each)
            kept[each] = None
        else:
            name, content = _image(directory / each, one_line(each), Path(each).stem)
            kept[str(home.directory("attachments") / name)] = content
    for path, content in kept.items():
        if content:
            write_atomically(Path(path), content)
    return tuple(kept)


def keep_image(home: Home, file: Path, stem: str) -> Path:
    name, content = _image(file, stem, stem)
    write_atomically(path := home.directory("attachments") / name, content)
    return path


def drop_old(home: Home, in_use: Collection[str]) -> None:
    for file in home.directory("attachments").iterdir():
        with suppress(FileNotFoundError):
            if str(file) not in in_use and file.stat().st_mtime < time.time() - KEEP:
                file.unlink()


def _image(path: Path, called: str, stem: str) -> tuple[str, bytes]:
    """It is named by its content, so showing the same again is the same request."""
    try:
        if not path.is_file():
            raise Refusal(f"there is no file {called}", "attach an image by its path, or a URL with its https://")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(f"cannot read {called}: {error.strerror}", "check its path and permissions") from None
    if len(content) > MAX_BYTES:
        raise Refusal(f"{called} is larger than the limit of {MAX_BYTES // 1_000_000} MB", "scale it down")
    if not (suffix := image_suffix(content)):
        raise Refusal(f"{called} is no PNG, JPEG, GIF or WebP image", "attach a screenshot of it, or a URL")
    return f"{slug(stem) or 'image'}-{sha256(content).hexdigest()[:16]}.{suffix}", content
