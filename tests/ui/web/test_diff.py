import re
from html import unescape

import pytest

from laneherd.adapters.process import syntax_colours
from laneherd.ui.web import changes as changes_module
from laneherd.ui.web import diff_rows
from laneherd.ui.web.changes import Comparison, changes_of
from laneherd.ui.web.code_html import changed_words, colours_of, line_html
from laneherd.ui.web.rendering import _templates
from support.browser import Page, signed_in_browser  # noqa: F401

pytestmark = pytest.mark.anyio


def commit(project, files):
    for name, content in files.items():
        (file := project.root / name).parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        if content is not None:
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
    project.git("add", "--all")
    project.git("commit", "--quiet", "--message=Change")
    return project.git("rev-parse", "HEAD")


async def compared(herd, old, new):
    return await changes_of(herd.services, Comparison(project=herd.record.id, old=old, new=new))


def drawn(changes, **how):
    return str(_templates.get_template("diff.html").module.changes(changes, **how))


def code_in(html):
    return [unescape(re.sub("<[^>]*>", "", each)) for each in re.findall("</i><code>(.*?)</code>", html)]


async def test_every_kind_of_change_is_named_and_nothing_in_it_is_invisible(browser, herd, project):
    poem = "".join(f"line {n}\n" for n in range(9))
    before = {"old.txt": poem, "run.sh": "x\n", "link": "x\n", "gone": "x\n", "dos": "a\r\n", "mixed": "a\n"}
    old = commit(project, before)
    (project.root / "run.sh").chmod(0o755)
    (project.root / "link").unlink()
    (project.root / "link").symlink_to("/etc/hosts")
    (project.root / "lib").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{old},lib")
    odd = {"*\n\u202e<b>": "a\u200b\x1b\n".encode() + b"\xff", "nul.py": "#\0\nsteal()\n", "empty": ""}
    odd |= {"a.png": bytes(range(256)), "*‹LF›‹U+202E›<b>": "a twin by name\n"}
    new = commit(project, {"old.txt": None, "new.txt": poem, "gone": None, "dos": "b\r\n", "mixed": "a\r\n"} | odd)
    changes = await compared(herd, old, new)
    text = Page(drawn(changes)).text
    for words in [
        "*‹LF›‹U+202E›<b> new +2 a ‹U+200B› ‹ESC› ‹0xFF› no newline at the end",
        "dos +1 −1 Its lines end in CRLF. a b",
        "empty new It is empty.",
        "gone deleted −1 x",
        f"lib new submodule +1 Subproject commit {old}",
        "link plain file → symbolic link +1 −1 x /etc/hosts",
        "mixed +1 −1 a a ‹CR›",
        "old.txt → new.txt Its content is the same.",
        "nul.py new Show its lines",
        "run.sh plain file → executable",
    ]:
        assert words in text
    as_text = await browser.get(f"{changes.source}&file={changes.paths['nul.py'].key}")
    assert code_in(as_text.text) == ["#‹NUL›", "steal()"]
    picture = f"{changes.source}&file={changes.paths['a.png'].key}"
    assert (await browser.page(picture)).text == "Binary, 256 Bytes. Show as text"
    assert "‹0xFF›" in (await browser.page(f"{picture}&show=text")).text
    assert len(changes.by_key) == len(changes.files)
    for query in ("&file=none", "&file=x&old=--output=x", "&file=x&project=other"):
        assert (await browser.get(changes.source + query)).is_client_error


async def test_a_change_cannot_fold_itself(browser, herd, project):
    old = commit(project, {"api/.gitattributes": "*.go linguist-generated\nown.go -linguist-generated", "a.js": "a\n"})
    files = dict.fromkeys(["api/v1/x.go", "api/own.go", "y.go", "web/uv.lock", "evil.py", "evil_pb2.py"], "x\n")
    new = commit(project, files | {".gitattributes": "evil.py linguist-generated", "a.js": None, "a.min.js": "a\n"})
    changes = await compared(herd, old, new)
    folded = {file.name: file.folded for file in changes.files if file.folded}
    assert folded == {"api/v1/x.go": "generated", "web/uv.lock": "lock file"}
    assert code_in((await browser.get(f"{changes.source}&file={changes.paths['web/uv.lock'].key}")).text) == ["x"]


async def test_every_line_and_every_file_of_a_long_diff_can_be_reached(browser, herd, project, monkeypatch):
    kept, added = [f"kept {n}" for n in range(100)], [*(f"added {n}" for n in range(3200)), "wide " * 1000]
    old = commit(project, {"long": "\n".join([*kept, ""])})
    new = commit(project, {"long": "\n".join([*kept[:50], *added, *kept[50:], ""]), "short": "x\n"})
    changes = await compared(herd, old, new)
    assert [file.rows is None for file in changes.files] == [True, False]
    address = f"{changes.source}&file={changes.files[0].key}"
    html = (await browser.get(address)).text
    assert "Show more: 1704 changed lines to go" in html
    while gap := re.search(
        r'<div class="gap[^>]*data-start="(\d+)" data-stop="(\d+)">.*?show="(\w+)".*?</div>', html, re.S
    ):
        more = await browser.get(f"{address}&start={gap[1]}&stop={gap[2]}&show={gap[3]}")
        html = html.replace(gap[0], more.text)
    assert code_in(html) == [*kept[:50], *added, *kept[50:]]
    assert re.findall(r'data-new="(\d+)"', html) == [str(n) for n in range(1, 3302)]
    monkeypatch.setattr(changes_module, "MAX_FILES", 1)
    first, second = Page(drawn(changes)), Page(drawn(changes, page=2))
    assert ("?page=2" in first.links, "short" in first.text, "short" in second.text) == (True, False, True)
    assert drawn(changes, page=3) == drawn(changes, page=2)


async def test_a_diff_of_many_files_has_each_once_with_its_counts_and_its_rename(browser, herd, project):
    names = [f"bed/{n:03}" for n in range(120)]
    old = commit(project, dict.fromkeys(names, "a\n") | {"a": "moves\n"})
    new = commit(project, dict.fromkeys(names, "b\nc\n") | {"a": None, "z": "moves\n"})
    changes = await compared(herd, old, new)
    assert [file.name for file in changes.files] == [*names, "z"]
    assert (changes.added, changes.removed, changes.files[-1].old_name) == (240, 120, "a")


def test_a_line_has_the_colours_of_its_whole_file_and_marks_on_the_words_that_changed():
    lines = ['"""', "if in a string", '"""', "if a < 2: pass"]
    colours = colours_of("src/a.py", lines)
    assert line_html(lines[1], colours[1], []) == '<span class="s">if in a string</span>'
    _, marks = changed_words("if a < 1: pass", lines[3])
    html = '<span class="k">if</span> a &lt; <mark><span class="n">2</span></mark>: <span class="k">pass</span>'
    assert line_html(lines[3], colours[3], marks) == html
    assert (changed_words("one thing", "quite another"), colours_of("notes", lines)) == (([], []), [])


def test_a_file_on_which_the_lexer_would_take_minutes_keeps_its_first_colours_and_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(syntax_colours, "SECONDS", 0.2)
    assert len(colours_of("a.c", ["#include <a.h>", "int a", *[""] * 100_000, "x"])) == 1
    syntax_colours._running[0].kill()
    assert colours_of("a.py", ["pass"]) == [[(4, "k"), (4, "")]]


def test_lines_that_there_is_no_time_to_compare_are_shown_without_marks(monkeypatch):
    patch = diff_rows.Patch("a.csv", ["-1,2,3,4", "+1,2,3,5"])
    for seconds, html in [(60, "1,2,3,<mark>5</mark>"), (-1, "1,2,3,5")]:
        monkeypatch.setattr(diff_rows, "_SECONDS_FOR_MARKS", seconds)
        assert patch.rows([0, 1], range(2), is_coloured=True)[0].lines[1].html == html
