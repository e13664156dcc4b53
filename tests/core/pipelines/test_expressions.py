import pytest

from laneherd.core.pipelines.expressions import (
    BadExpression,
    expressions_in,
    holds,
    parse,
    render,
    render_text,
    secrets_in,
)

SCOPE = {"n": 0, "s": "ü", "list": [1, 2], "none": None, "outside": "${{ secrets.KEY }} ${{ s }}"}


@pytest.mark.parametrize(
    ("value", "rendered"),
    [
        ("${{ list }}", [1, 2]),
        ("${{none}}", None),
        ("${{ s }}${{ n }}", "ü0"),
        ("it's ${{ [s, `true`] }}", 'it\'s ["ü", true]'),
        ("${{ '}}' }}", "}}"),
        ("${{ '${{' }} x", "${{ x"),
        (r"${{ 'it\'s }}' }}", "it's }}"),
        (r'${{ `"a\`}}"` }}', "a`}}"),
        ('${{ `{"a": {"b": 1}}` }}', {"a": {"b": 1}}),
        ('${{ "}}" || s }}', "ü"),
        ("${{ {a: s}}}", {"a": "ü"}),
        ("${{ {a: {b: s}} }}", {"a": {"b": "ü"}}),
        ('{"a": {"n": ${{ n }}}}', '{"a": {"n": 0}}'),
        ("${{\n  s\n}}", "ü"),
        ("${HOME} {{ s }} $${{ n }}", "${HOME} {{ s }} $0"),
        ({"k": ["${{ n }}", 5]}, {"k": [0, 5]}),
    ],
)
def test_one_expression_keeps_its_type_and_the_rest_is_text(value, rendered):
    assert render(value, SCOPE) == rendered
    assert all(parse(expression) for expression in expressions_in(value))


def test_a_substituted_value_is_never_scanned_again():
    assert render(["${{ outside }}"], SCOPE) == [SCOPE["outside"]]
    assert render_text("${{ secrets.A }} ${{ outside }}", SCOPE, str.lower) == f"a {SCOPE['outside']}"


def test_only_a_literal_names_a_secret():
    assert secrets_in({"a": ["x${{secrets.A}}"], "b": "${{ secrets.B || '' }} ${{ secrets }}"}) == ["A"]


@pytest.mark.parametrize(
    ("condition", "truth"),
    [("n", True), (" ${{ n == `0` }}\n", True), ("none", False), ("''", False), ("list[5:]", False), (False, False)],
)
def test_conditions_follow_jmespaths_truth(condition, truth):
    assert holds(condition, SCOPE) is truth


def test_a_condition_is_one_expression():
    with pytest.raises(BadExpression, match="whole condition"):
        holds("${{ n }} == 1", SCOPE)


@pytest.mark.parametrize(
    "expression",
    ["none", "", "s ==", "nope(s)", "list[::0]", "s < n", "ceil(`1e999`)", "(" * 5000 + "s", "abs(big)"],
    ids=lambda expression: expression[:20],
)
def test_whatever_goes_wrong_is_a_short_bad_expression(expression):
    with pytest.raises(BadExpression) as raised:
        render(f"x ${{{{ {expression} }}}}", {**SCOPE, "big": "x" * 10_000})
    assert len(str(raised.value)) < 500


@pytest.mark.parametrize("piece", ["${{", "${{ '", "${{ `\\", '${{ "a" ', "${{ } ", "\\'"])
def test_a_megabyte_of_unclosed_expression_is_refused(piece):
    value = "${{ " + piece * (1_000_000 // len(piece))
    with pytest.raises(BadExpression, match="not closed"):
        list(expressions_in(value))
    assert render(value, SCOPE) == value
