import json

import pytest

from support.engine import Engine
from support.tasks import goal_files, task_text


@pytest.fixture
def laneherd(project, tmp_path):
    """With no engine."""
    return lambda *args, **how: Engine(tmp_path / "home", project.env).run(*args, cwd=project.root, **how)


def test_a_goal_is_drafted_approved_and_worked_off_from_the_command_line(laneherd, project):
    laneherd("task", "add", "010", "Login: #1", "--goal", "spring")
    laneherd("task", "add", "B", "Logout", "--goal", "spring", "--depends", "010")
    assert json.loads(laneherd("goal", "spring", "approved", "--json").stdout)["state"] == "approved"
    [ready] = json.loads(laneherd("task", "next", "--goal", "spring", "--json").stdout)["ready"]
    assert (ready["id"], ready["title"], ready["unlocks"]) == ("010", "Login: #1", 1)
    (file := project.root / "tasks/010.md").write_bytes(
        saved := file.read_text().replace("\n", "\r\n").encode("utf-8-sig")
    )
    laneherd("task", "set", "010", "review")
    assert file.read_bytes() == saved.replace(b"open", b"review")
    assert laneherd("task", "list", "--ready").stdout.split() == ["B", "ready", "Logout"]


def test_only_the_owner_approves_a_goal_or_checks_a_task_and_a_lane_edits_nothing(laneherd, project):
    project.commit(goal_files({1: []}, "draft"))
    for words in (["goal", "spring", "approved"], ["task", "set", "T-1", "done"]):
        assert "--relay" in laneherd(*words, "--as", "jo", code=1).stderr
    assert "lane" in laneherd("task", "set", "T-1", "review", env={"LANEHERD_TOKEN": "x"}, code=1).stderr
    assert project.git("status", "--porcelain") == ""
    assert "open → done" in laneherd("task", "set", "T-1", "done", "--as", "jo", "--relay", "it works").stdout


def test_validate_warns_and_fails_on_that_only_if_strict(laneherd, project):
    project.write({"plan/tasks/A.md": task_text("A", status="dropped"), "plan/tasks/B.md": task_text("B", ["A"])})
    project.write({"plan/tasks/README.md": "# Tasks"})
    [warning] = json.loads(laneherd("validate", "--root", "plan", "--json").stdout)["warnings"]
    assert warning["message"] in laneherd("validate", "--root", "plan", "--strict", code=1).stderr


def test_tracker_add_writes_a_file_that_validates_and_overwrites_none(laneherd, project):
    assert "give --trust" in laneherd("tracker", "add", "github", "--repo", "a/b", code=2).stderr
    added = json.loads(laneherd("tracker", "add", "linear", "--team", "ENG", "--merged", "QA", "--json").stdout)
    assert (added["secrets"], "merged: QA" in (project.root / added["file"]).read_text()) == (["LINEAR_API_KEY"], True)
    assert added["file"] in json.loads(laneherd("validate", "--json").stdout)["files"]
    assert "exists already" in laneherd("tracker", "add", "linear", "--team", "WEB", code=1).stderr
