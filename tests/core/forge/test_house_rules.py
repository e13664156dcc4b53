import subprocess

import pytest

from laneherd.core.config.forge_sections import PullRequests
from laneherd.core.config.model import read_config
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid, Refusal
from laneherd.core.forge.house_rules import branch_name, describe
from laneherd.core.forge.pulls import Description

FACTS = {"work": {"title": "P1 A: b?", "labels": ["ui", "db"]}, "lane": {"name": "x"}}


@pytest.mark.parametrize(
    "name", ["P1 A: b?", "-x", "a..b", "a/.b/", "a.lock/b.lock", "a@{1}", "a//b.", "ü\\~^*[", "a.lock."]
)
def test_any_title_gives_a_branch_that_git_takes(name):
    branch = branch_name("${{ name }}", {"name": name})
    assert subprocess.run(["git", "check-ref-format", "--branch", branch], capture_output=True).returncode == 0


def test_a_branch_name_that_comes_out_empty_is_refused():
    with pytest.raises(Refusal, match=r"lanes\.branch"):
        branch_name("${{ name }}", {"name": "..."})


def test_the_repositorys_template_follows_the_commit_message_by_default():
    assert describe(PullRequests(), FACTS, "Subject\n\n- a", "## Why\r\n") == Description(
        title="Subject", body="- a\n\n## Why"
    )


def test_a_template_may_give_a_list_a_truth_or_nothing():
    ui = "contains(work.labels, 'ui')"
    rules = PullRequests(
        draft=f"${{{{ {ui} }}}}", labels=["${{ work.labels }}", "ui"], reviewers=f"${{{{ !{ui} && 'a' }}}}"
    )
    described = describe(rules, FACTS, "Subject", "")
    assert (described.draft, described.labels, described.reviewers) == (True, ("ui", "db"), ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lanes:\n  branch: ${{ work.titel }}", 'did you mean "title"'),
        ("pull_request:\n  title: ${{ secrets.KEY }}", 'knows no "secrets"'),
        ("pull_request:\n  labels: ['${{ join(' }}']", "config.yaml:2"),
        ("pull_request:\n  draft: maybe", "true or false"),
        ("lanes:\n  branch: feat/{{ lane.name }}", "write it as ${{ lane.name }}"),
        ("lanes:\n  commit: ${work.title}", "write it as ${{ work.title }}"),
        ("merge:\n  required_checks: test, lint", "as a list, [test, lint]"),
        ("pull_request:\n  labels: agent, bot", "as a list, [agent, bot]"),
        ("watch:\n  feedback: {trust: [review-bot[bot]]}", "in quotes"),
        ("merge:\n  acceptance: {a: {run: x, paths: ['../up']}}", "../up"),
        ("forge:\n  token: ghp_abc", "does not belong in a file"),
        ("forge:\n  url: git.example.com", "like https://git.example.com"),
        ("forge:\n  url: https://me:pw@git.example.com", "holds a credential"),
        ("forge:\n  repo: https://github.com/a/b", "like acme/shop"),
        ("merge:\n  required_checks: []", 'write "none"'),
        ("watch:\n  previews: {url_pattern: '('}", "no regular expression"),
        ("watch:\n  deploy: {environments: [a], smoke: {b: x}}", '"smoke" names b'),
    ],
)
def test_a_slip_in_the_config_is_named_with_its_line(text, message):
    with pytest.raises(Invalid) as invalid:
        read_config({}, [read_yaml(text, "config.yaml")])
    assert message in invalid.value.cause
    assert invalid.value.cause.startswith("config.yaml:2: ")
    assert "ghp_abc" not in invalid.value.cause
    assert "me:pw" not in invalid.value.cause
