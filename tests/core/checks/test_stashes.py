import pytest

from laneherd.core.checks.stashes import StashEdit, holds_edit


@pytest.mark.parametrize(
    ("after", "start", "now", "holds"),
    [
        ("a b new", "a b", "mine a b new", True),
        ("a new", "a c", "a <<<<<<< c ======= new >>>>>>>", True),
        ("a b new more", "a b", "a b new", False),
        ("a b new", "a b new", "a b new", None),
        ("a", "a b", "a", True),
        ("a", "a b", "a rewritten", False),
    ],
)
def test_a_stash_s_edit_is_found_among_others(after, start, now, holds):
    after, start, now = (text.replace(" ", "\n").encode() for text in (after, start, now))
    assert holds_edit(StashEdit(b"a\nb", after), start, now) is holds
