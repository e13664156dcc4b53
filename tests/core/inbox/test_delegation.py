from dataclasses import replace

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.delegation import Delegation, Matter, Scope, check_expiry, checked, covering, objection

SCOPE = Scope(kinds=("merge",), board="spring", lanes=("desk",), paths=("docs/", "*.css", "!docs/legal/"))
GRANTED = Delegation(1, "shop", "jo", SCOPE, expires=100)
MERGE = Matter("shop", "merge", "spring", "desk", ("docs/a.md", "web/a.css", "PLAN.md"), plan="PLAN.md")


def test_a_delegation_covers_its_scope_until_it_expires():
    assert objection(GRANTED, MERGE, "jo", 99) is None
    assert "expired" in objection(GRANTED, MERGE, "jo", 100)


@pytest.mark.parametrize(
    ("delegation", "matter", "why"),
    [
        ({"revoked": 5}, {}, "was revoked"),
        ({"coordinator": "sam"}, {}, "another coordinator's"),
        ({}, {"project": "blog"}, "another project's"),
        ({}, {"kind": "permission"}, "its kind is permission"),
        ({}, {"board": "autumn"}, "the board autumn"),
        ({}, {"board": None}, "no board"),
        ({}, {"lane": "loans"}, "the lane loans"),
        ({}, {"lane": None}, "no lane"),
        ({}, {"paths": ()}, "unknown"),
        ({}, {"paths": ("docs/a.md", "db/1.sql")}, "it changes db/1.sql"),
        ({}, {"paths": ("docs/legal/terms.md",)}, "it changes docs/legal/terms.md"),
        ({}, {"paths": ("PLAN.md",)}, "it changes PLAN.md"),
        ({}, {"plan": None}, "it changes PLAN.md"),
    ],
)
def test_what_a_delegation_does_not_cover_is_refused_with_the_reason(delegation, matter, why):
    assert why in objection(replace(GRANTED, **delegation), replace(MERGE, **matter), "jo", 10)


def test_of_several_delegations_one_that_covers_is_found_or_the_nearest_explains():
    gates, later = (
        replace(GRANTED, id=2, scope=Scope(kinds=("gate",)), expires=900),
        replace(GRANTED, id=3, expires=300),
    )
    assert covering([GRANTED, gates, later], MERGE, "jo", 200) == later
    assert covering([GRANTED, gates], MERGE, "jo", 200).startswith("delegation 1 expired")
    assert covering([GRANTED], replace(MERGE, project="blog"), "sam", 10) == ""


def test_kinds_may_be_spelled_as_people_say_them():
    assert checked(Scope(kinds=("Merges", "publishing", "merge", ""))).kinds == ("merge", "publish")


@pytest.mark.parametrize(
    ("scope", "cause"),
    [
        ({"kinds": (" ",)}, "needs a scope"),
        ({"kinds": ("marge",)}, 'did you mean "merge"'),
        ({"kinds": ("merge", "gate"), "paths": ("docs/",)}, "a gate has no paths"),
        ({"kinds": ("merge",), "paths": ("",)}, "is empty"),
        ({"kinds": ("merge",), "paths": ("../docs",)}, "from the root"),
    ],
)
def test_a_scope_that_would_mislead_is_refused(scope, cause):
    with pytest.raises(Refusal, match=cause):
        checked(Scope(**scope))


@pytest.mark.parametrize("expires", [0, 30 * 86400 + 1, float("inf"), float("nan")])
def test_an_expiry_lies_within_the_next_thirty_days(expires):
    check_expiry(30 * 86400, 0)
    with pytest.raises(Refusal):
        check_expiry(expires, 0)
