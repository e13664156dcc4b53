import pytest

from laneherd.core.documents.yaml_edit import with_item
from laneherd.core.errors import Refusal

NEW = 'agents:\n  allow:\n    - "R"\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", NEW),
        ("# größer", f"# größer\n{NEW}"),
        ("a: ü # why\nb: |\n  text\n", f"a: ü # why\nb: |\n  text\n{NEW}"),
        ("agents: # ours\nb: 1\n", 'agents: # ours\n  allow:\n    - "R"\nb: 1\n'),
        ("agents:\n    default: x\nb: 1", 'agents:\n    default: x\n    allow:\n      - "R"\nb: 1\n'),
        ("agents:\r\n  allow:\r\n  - A # why\r\n", 'agents:\r\n  allow:\r\n  - "R"\r\n  - A # why\r\n'),
        ("agents:\n  allow:\n    - A\n", 'agents:\n  allow:\n    - "R"\n    - A\n'),
        ("agents:\n  allow: []\n", 'agents:\n  allow: ["R"]\n'),
        ("agents:\n  allow: null\n", 'agents:\n  allow: ["R"]\n'),
        ('{"agents": {"default": "x"}}', '{"agents": {"allow": ["R"], "default": "x"}}\n'),
    ],
)
def test_an_item_is_added_and_the_rest_stays_as_it_was_typed(before, after):
    assert with_item(before, "f", ("agents", "allow"), "R") == after


def test_an_edit_that_would_change_anything_else_is_refused():
    with pytest.raises(Refusal, match="cannot add to"):
        with_item("other: &list [A]\nagents: {allow: *list}\n", "f", ("agents", "allow"), "R")
