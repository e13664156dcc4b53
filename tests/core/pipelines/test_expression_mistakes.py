import pytest

from laneherd.core.pipelines.expression_mistakes import slip_in
from laneherd.core.pipelines.expressions import parse


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a.b == 0", "a.b == `0`"),
        ("length(a[1:]) > -1.5", "length(a[1:]) > `-1.5`"),
        ('a == "it\'s"', r"a == 'it\'s'"),
        ('a || "none"', "a || 'none'"),
        ('a[?state == "in review"]', "a[?state == 'in review']"),
        ('a[?"open" == state]', "a[?'open' == state]"),
        ('a[?contains(labels, "bug")]', "a[?contains(labels, 'bug')]"),
        ('a | join(", ", @)', "a | join(', ', @)"),
        ("a[?done == true] != None", "a[?done == `true`] != `null`"),
        ("a and b or not c", "a && b || !c"),
        ("not a.b[0].c and not (d)", "!(a.b[0].c) && !(d)"),
        ("!lane.last", "!(lane.last)"),
        ("a = 1", "a == `1`"),
        ("steps.my-step.stdout", "steps.my_step.stdout"),
        ("a.headers.content-type", 'a.headers."content-type"'),
        ("a == in-review", "a == 'in-review'"),
    ],
)
def test_a_usual_slip_is_answered_with_the_expression_as_it_was_meant(written, meant):
    assert slip_in(written).endswith(f"; write {meant}")
    assert parse(meant) and slip_in(meant) is None


@pytest.mark.parametrize(
    "expression",
    [
        "a[0][-1][1:2][::2]",
        'a == \'x and "y" = 1\' || `{"a": true}`',
        "a.true.and.or.not",
        'a."x-y"."z"',
        '"steps".a',
        'a[?"x-y" == \'z\']."p q"',
        "a[?'z' == \"x-y\"]",
        "a[?contains(\"x-y\", 'z')]",
        'sort_by(a, &"x-y")',
        'a.{"k": "x-y", null: b}',
        'a[*].["x-y", "z"]',
        'a | "x-y"',
        "!contains(a.b, 'c') && !(a.b) && !a",
        "a[?not == or]",
    ],
)
def test_good_jmespath_is_no_slip(expression):
    assert parse(expression) and slip_in(expression) is None
