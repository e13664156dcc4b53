import pytest

from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize("text", ["no", "on", "Yes", "22:00", "010", "3.10", "1_000", "2026-01-01", "1e3", "9" * 30])
def test_what_older_yaml_would_convert_stays_text(text):
    assert read_yaml(f"on: {text}", "f").data == {"on": text}


def test_plain_constants_and_numbers_are_typed_and_quoted_ones_are_not():
    data = read_yaml("[true, ~, -3, 1.5, 'true', \"3\", &a {b: }, *a, '!x']", "f").data
    assert data == [True, None, -3, 1.5, "true", "3", {"b": None}, {"b": None}, "!x"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a: 1\r\nb: 2\r\na: 3", 'f:3: duplicate key "a", first on line 1'),
        ("a:\n\tb: 1", "f:2: .*spaces, not tabs"),
        ("a: 1\rb: c: d", "f:2: .*in quotes"),
        ("a: 1\nb: *.env", "f:2: .*in quotes"),
        ("a: 1\nif: !lane.last", "f:2: .*in quotes"),
        ("test: ! grep TODO", "f:1: .*in quotes"),
        ("a: 1\nb: 'open\nc: 3\n", "f:2: not valid YAML"),
        ("a: 1\nb: [1, 2\nc: 3\n", "f:2: not valid YAML"),
        ("a: 1\nb\nc: 3\n", "f:2: not valid YAML"),
        ("a: 1\nb: \x1b[0m", "f:2: .*control character"),
        (r'a: "\UFFFFFFFF"', "f:1: .*invalid Unicode character"),
        ("a: 夜夜夜夜\nb: \x1b\nc: 1\nd: 2\ne: 3", "f:2: .*control character"),
        ("a:\xa01\nb: 2", "f:2: .*no-break space"),
        ("```yaml\na: 1\n```", "f:1: .*Markdown fence"),
        ("a: 1\n---\nb: 2", "f:2: not valid YAML"),
        ("a: {{ b }}", "f:1: a key must be text"),
        pytest.param("[" * 100_000, "deeper than the limit of 50", id="deep"),
        ("a: &a [*a]", "deeper than the limit of 50"),
        pytest.param(BOMB, "limit of 100,000 values", id="many aliases"),
        pytest.param(f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 500}]", "f:2: .*4,000,000 characters", id="long aliases"),
    ],
)
def test_a_broken_file_is_refused_at_its_line(text, problem):
    with pytest.raises(Invalid, match=problem):
        read_yaml(text, "f")
