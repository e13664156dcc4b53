import pytest

from laneherd.core.text import listed, one_line, plain, quoted, slug, unused


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("\x1b[31mred\x1b[0m\x1b]0;title\x07", "red"),
        ("a\r\nb\rc\u2028d\x85e", "a\nb\nc\nd\ne"),
        ("\x1b\x1b[0m[2J\x00\x9b\u202e\udcff", "\ufffd[2J" + "\ufffd" * 4),
        ("größe\t日本", "größe\t日本"),
    ],
)
def test_outside_text_cannot_drive_a_terminal(text, safe):
    assert plain(text) == safe


def test_a_megabyte_of_unfinished_escapes_is_text():
    assert plain("\x1b]a" * 350_000) == "\ufffd]a" * 350_000


def test_what_is_cut_says_so():
    assert one_line(" a\n b cdef", 6) == "a b c…"
    assert quoted("old\nnew\rend\n", 7) == "> [earlier output left out]\n> new\n> end"
    assert listed(["a\nb", "c", "d"], 1) == "- a b\n- … and 2 more"


def test_names_are_safe_and_free():
    assert [slug("../P1: Index!"), slug("ab cd", 3), slug("日本")] == ["p1-index", "ab", ""]
    assert [unused("a", taken) for taken in ([], ["a"], ["a", "a-2"])] == ["a", "a-2", "a-3"]
