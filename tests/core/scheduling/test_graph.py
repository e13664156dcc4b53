import random
from itertools import pairwise

import pytest

from laneherd.core.documents.links import links_in, web_url
from laneherd.core.scheduling.graph import lay_out


def test_the_critical_path_is_the_longest_chain_of_what_is_not_done():
    needs = {"a": [], "b": ["a"], "c": ["b"], "x": [], "y": ["x", "gone"], "z": ["y", "c"]}
    assert lay_out(needs, set()).critical == ["a", "b", "c", "z"]
    assert lay_out(needs, {"a", "b"}).critical == ["x", "y", "z"]
    assert lay_out(needs, needs.keys()).critical == []


@pytest.mark.parametrize("seed", range(20))
def test_no_two_boxes_share_a_place_and_each_is_right_of_what_it_waits_for(seed):
    dice = random.Random(seed)
    needs = {str(n): [str(m) for m in dice.sample(range(n), min(n, dice.randrange(3)))] for n in range(30)}
    layout = lay_out(needs, set())
    assert len(set(layout.places.values())) == 30
    assert all(layout.places[each][0] < layout.places[key][0] for key in needs for each in needs[key])
    assert all(before in needs[after] for before, after in pairwise(layout.critical))
    assert len(layout.critical) == 1 + max(column for column, _ in layout.places.values())


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", " https://a.example", "file:///etc/passwd", "https://a\x1b]8", None]
)
def test_only_a_web_address_is_a_link(url):
    assert web_url(url) is None


def test_a_plan_s_links_are_those_of_its_prose():
    text = "[The **design**](https://a.example/d), see https://b.example/x. `https://c.example` [up](../a.md)"
    assert links_in(text) == {"https://a.example/d": "The design", "https://b.example/x": "b.example/x"}
