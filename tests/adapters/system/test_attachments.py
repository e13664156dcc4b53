import os
from pathlib import Path

import pytest

from laneherd.adapters.system.attachments import drop_old, keep
from laneherd.adapters.system.home import Home
from laneherd.core.errors import Refusal
from laneherd.core.inbox.attachments import MAX_BYTES

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "card.png").write_bytes(PNG)
    return Home(tmp_path / "home")


@pytest.mark.parametrize(
    ("content", "suffix"),
    [(PNG, ".png"), (b"\xff\xd8\xff\xe0", ".jpg"), (b"GIF89a", ".gif"), (b"RIFF\n\0\0\0WEBPVP8L", ".webp")],
)
def test_an_image_is_known_by_its_bytes_and_its_copy_outlasts_it(home, tmp_path, content, suffix):
    (tmp_path / "shot.html").write_bytes(content)
    copy, url = keep(home, tmp_path, ["shot.html", "https://example.com/a?b=<c>"])
    (tmp_path / "shot.html").unlink()
    assert (Path(copy).read_bytes(), Path(copy).suffix, url) == (content, suffix, "https://example.com/a?b=<c>")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["drawing.png"], "no PNG, JPEG, GIF or WebP"),
        (["huge.png"], "limit of 10 MB"),
        (["gone.png"], "there is no file"),
        (["pipe"], "there is no file"),
        (["card.png"] * 10, "the limit is 10"),
        (["ftp://example.com/a.png"], "no http or https URL"),
        (["https://"], "no http or https URL"),
        (["https://example.com/\n=== forged"], "no http or https URL"),
        (["https://jo:pw@example.com/"], "user or password"),
        (["https://example.com/" + "a" * 2000], "2,000 characters"),
    ],
)
def test_when_one_attachment_is_refused_nothing_is_copied(home, tmp_path, given, cause):
    (tmp_path / "drawing.png").write_text("<svg/>")
    (tmp_path / "huge.png").write_bytes(PNG)
    os.truncate(tmp_path / "huge.png", MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Refusal, match=cause):
        keep(home, tmp_path, ["card.png", *given])
    assert list(home.directory("attachments").iterdir()) == []


def test_old_copies_go_unless_a_request_still_shows_them(home, tmp_path):
    for name in "abc":
        (tmp_path / name).write_bytes(PNG)
    old, shown, new = keep(home, tmp_path, ["a", "b", "c"])
    for copy in (old, shown):
        os.utime(copy, (0, 0))
    drop_old(home, {shown})
    assert [Path(copy).exists() for copy in (old, shown, new)] == [False, True, True]
