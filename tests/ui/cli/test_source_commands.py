import json

import pytest

from laneherd.engine.setup.source_drafts import recipe_named
from laneherd.ui.setup.questions import answered
from support.engine import Engine
from support.trackers import EMAIL, TOKEN, Jira


@pytest.fixture
def laneherd(project, tmp_path):
    """With no engine."""
    return lambda *args, **how: Engine(tmp_path / "home", project.env).run(*args, cwd=project.root, **how)


def test_a_source_is_added_checked_and_tried_without_an_engine_or_any_state(laneherd, project, tmp_path):
    with Jira() as jira:
        flags = ["source", "add", "jira", "--site", jira.url, "--jql=project = SHOP", "--email", EMAIL]
        assert "canary" not in laneherd(*flags, "--token", TOKEN, code=2).stderr
        assert "export JIRA_API_TOKEN=" in laneherd(*flags).stdout
        assert "already" in laneherd(*flags, code=1).stderr
        assert ".laneherd/sources/jira.yaml: ok" in laneherd("validate").stdout
        assert "JIRA_API_TOKEN is not exported" in laneherd("source", "try", "jira", code=1).stderr
        tried = laneherd("source", "try", "jira", "--raw", env={"JIRA_API_TOKEN": TOKEN}).stdout
        assert all(
            each in tried for each in ('"isLast": true', "7 entries", "SHOP-7 · Rita", "map.assignee: empty", "· new")
        )
        failed = laneherd(
            "source", "try", ".laneherd/sources/jira.yaml", "--json", env={"JIRA_API_TOKEN": "old"}, code=1
        )
    assert (json.loads(failed.stdout)["entries"], "has expired" in failed.stderr) == ([], True)
    assert not (tmp_path / "home/journal").exists()


def test_adding_asks_for_what_the_flags_leave_open():
    asked = []

    def ask(question, usual):
        asked.append(question.partition(":")[0])
        return usual or "ENG"

    given = answered(recipe_named("linear"), {"filter": '{"priority": {"eq": 1}}'}, ask)
    assert given == {"token": "${{ secrets.LINEAR_API_KEY }}", "team": "ENG", "filter": {"priority": {"eq": 1}}}
    assert asked == ["Name of the variable or secret that holds a personal API key", "team"]


def test_an_answer_that_does_not_fit_is_asked_for_again():
    answers, questions = ["example.atlassian.net", "https://example.atlassian.net", "", "project = SHOP"], []

    def ask(question, usual):
        questions.append(question)
        return usual or answers.pop(0)

    given = answered(recipe_named("jira"), {}, ask)
    assert (given["site"], given["jql"]) == ("https://example.atlassian.net", "project = SHOP")
    assert "begins with https://" in questions[1]
