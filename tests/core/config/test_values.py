import pytest

from laneherd.core.agents.profile import Profile
from laneherd.core.config.model import Layers
from laneherd.core.config.values import config_values, values_named
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid, Refusal

USER = "approval: never\nlanes: {max: 9}\nagents: {allow: [WebSearch]}\nnotify: [{url: 'json://a', boards: [b]}]"
PROJECT = """\
lanes:
  max: 2
  env: {A: hunter2, B: '${{ secrets.B }}', C: 'db://me:hunter2@${{ secrets.HOST }}'}
approval:
commands: {lint: null}
watch: {feedback: false, every: 90s}
agents: {allow: [Edit(a)], profiles: {claude: {model: opus}}}
notify:
  - url: slack://hunter2/x
"""


def values(*texts):
    documents = [read_yaml(text, name) for name, text in zip(("user", "project"), texts, strict=False)]
    commands, files = {"test": "make test", "lint": "make lint"}, {"mine": Profile(kind="codex")}
    return config_values(
        Layers(commands, documents, files, {}, {"mine": "mine.md"}), {"base_branch": "main"}, lambda x: x
    )


VALUES = values(USER, PROJECT)


@pytest.mark.parametrize(
    ("name", "value", "origin"),
    [
        ("base_branch", "main", "detected"),
        ("test", "make test", "detected"),
        ("commands.lint", None, "project:5"),
        ("commands.dev", None, "default"),
        ("lanes.max", 2, "project:2"),
        ("approval", "never", "user:1"),
        ("lanes.command_timeout", "1h", "default"),
        ("watch.every", "90s", "project:6"),
        ("watch.feedback.report", False, "project:6"),
        ("watch.feedback.ignore", [], "default"),
        ("agents.allow", ["WebSearch", "Edit(a)"], "user:3, project:7"),
        ("agents.profiles.claude.model", "opus", "project:7"),
        ("agents.profiles.claude.kind", "claude", "default"),
        ("agents.profiles.mine.kind", "codex", "mine.md"),
        ("notify.0.boards", [], "default"),
        ("notify.0.url", "slack://***", "project:9"),
        ("lanes.env.A", "***", "project:3"),
        ("lanes.env.B", "${{ secrets.B }}", "project:3"),
    ],
)
def test_each_value_says_where_it_came_from(name, value, origin):
    [found] = values_named(VALUES, name)
    assert (found.value, found.origin) == (value, origin)


def test_nothing_that_may_be_a_secret_is_among_them():
    assert "hunter2" not in repr(VALUES)
    assert [each.name for each in VALUES if each.hidden] == ["lanes.env.A", "lanes.env.C", "notify.0.url"]


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(Refusal, match='did you mean "base_branch"'):
        values_named(VALUES, "baseBranch")


def test_a_reviewer_needs_a_profile_that_exists():
    with pytest.raises(Invalid, match='user:2: there is no profile "min"; did you mean "mine"'):
        values("check:\n  reviewers: [{name: design, profile: min}]")


@pytest.mark.parametrize("projects", ["[Globex]", "[]"])
def test_private_terms_are_hidden_and_traced_to_both_configs(projects):
    found = values(*(f"check: {{published: {{terms: {terms}}}}}" for terms in ("[Initech]", projects)))
    [terms] = values_named(found, "check.published.terms")
    assert (terms.value, terms.origin, terms.hidden) == ("***", "user:1, project:1", True)
