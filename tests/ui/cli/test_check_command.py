import json
import os

import pytest
from typer.testing import CliRunner

from laneherd.core.errors import Refusal
from laneherd.ui.cli.app import app
from support.keys import made_up_token
from support.repository import ODD_NAMES, repository  # noqa: F401


@pytest.fixture
def check(repo, monkeypatch):
    repo.write({".git/info/exclude": ".laneherd/\n"})
    monkeypatch.setattr(os, "environ", repo.env)

    def run(*args, code=0, at=repo.path, **config):
        repo.write({".laneherd/config.yaml": json.dumps(config)})
        monkeypatch.chdir(at)
        result = CliRunner().invoke(app, ["check", *args], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in args else result.stdout

    return run


def states(report):
    return {each["name"]: each["state"] for each in report["checks"]}


def test_a_lane_is_checked_since_its_fork_with_the_main_checkouts_config(check, repo, tmp_path):
    repo("worktree", "add", "-b", "work", tmp_path / "lane")
    repo.commit({"later.txt": "on main\n"})
    lane = repo.at(tmp_path / "lane")
    lane.commit({"src/committed": "1"})
    lane.write({"staged": "1", "a.txt": None, "untracked": "1", "ignored.log": "1"})
    lane("add", "staged")
    (lane.path / "src/deep").mkdir()
    before = lane("status", "--short")
    report = check("--json", at=lane.path / "src/deep", commands={"test": "test -e staged"})
    assert report["files"] == ["a.txt", "src/committed", "staged", "untracked"]
    assert (states(report)["test"], lane("status", "--short")) == ("passed", before)


def test_a_failure_is_shown_and_counted_and_fast_leaves_out_types_and_tests(check, repo):
    config = {
        "commands": {"lint": "true", "typecheck": "true", "test": "echo 2 failed; exit 3"},
        "check": {
            "checks": [
                {"name": "docs", "run": "true", "paths": "*.md"},
                {"name": "sql", "run": "false", "paths": "db/"},
            ],
            "reviewers": [{"name": "design", "paths": "*.md", "why": "Words"}, {"name": "security", "paths": "db/"}],
            "generated": [{"paths": "api.md", "by": "make api"}],
        },
    }
    assert check(**config).startswith("Nothing has changed")
    repo.write({"api.md": "# API\n"})
    text = check(code=1, **config)
    assert "exit code 3" in text and "api.md: is written by make api" in text
    assert text.endswith("Reviewers:\n  design: 1 file (Words)\n5 passed, 1 failed, 1 warned, 0 skipped\n")
    assert check("--fast", "--json", **config)["counts"] == {"passed": 4, "failed": 0, "warned": 1, "skipped": 2}


def test_odd_names_reach_the_linter_as_files(check, repo):
    names = [
        *ODD_NAMES,
        "$(touch pwned)",
        "it's",
        "@list",
        os.fsdecode(b"caf\xe9") if os.uname()[0] == "Linux" else "e",
    ]
    repo.write({**dict.fromkeys(names, "x"), "a.txt": None})
    check("--json", check={"lint_files": "cat > out.log", "reviewers": [{"name": "plan"}]})
    assert (repo.read("out.log"), (repo.path / "pwned").exists()) == ("x" * len(names), False)


def test_build_output_is_refused_once_staged_unless_the_base_tracks_its_directory(check, repo):
    repo.commit({"site/dist/old.js": "1"})
    repo.write({"site/dist/new.js": "1", "dist/app.js": "1"})
    assert states(check("--json"))["build output"] == "warned"
    repo("add", "--all")
    assert [each["file"] for each in check("--json", code=1)["checks"][0]["problems"]] == ["dist"]
    check(check={"build_output": []})
    assert "site/dist/new.js" in check(code=1, check={"build_output": "site/"})


def test_the_users_private_terms_add_to_the_projects(check, repo, tmp_path):
    repo.at(tmp_path).write({"config/laneherd/config.yaml": "check:\n  published:\n    terms: [Initech]\n"})
    repo.write({"kit/staged.md": "initech", "kit/a.test.md": "Initech", "inside.md": "Initech"})
    repo("add", "--all")
    repo.write({"kit/staged.md": "clean", "kit/a.md": "fine\nGlobex\n"})
    (repo.path / "kit/wide.md").write_bytes("Initech".encode("utf-16"))
    (repo.path / "kit/link").symlink_to("/srv/initech")
    text = check(code=1, check={"published": {"paths": "kit/", "exclude": "*.test.md", "terms": "Globex"}})
    hits = [line.split()[1] for line in text.splitlines() if "has a private term" in line]
    assert hits == ["kit/a.md:2:", "kit/link:1:", "kit/staged.md:1:", "kit/wide.md:1:"]
    assert "initech" not in text.lower() and "globex" not in text.lower()


def test_only_the_touched_package_is_tested(check, repo):
    repo.commit({"a b/Makefile": "test:\n\ttest -e new\n", "c/Makefile": "test:\n\tfalse\n"})
    repo.write({"a b/new": "", "PLAN.md": "## Phase 1: A\n- [x] a\n"})
    report = check("--json", commands={"test": "false"})
    assert (report["packages"], states(report)["test in a b"], states(report)["plans"]) == (["a b"], "passed", "passed")


def test_in_a_lane_it_demands_the_same(check, repo):
    repo.env["LANEHERD_TOKEN"] = "of a lane"
    repo.write({"x/Makefile": "test:\n\tfalse\n", "build/Dockerfile": "FROM x"})
    repo("add", "--all")
    found = states(check("--json", code=1, commands={"test": "true"}))
    assert found == {"build output": "failed", "never committed": "passed", "test in x": "failed", "test": "passed"}


def test_a_missing_program_points_to_the_install_and_an_untested_package_warns(check, repo):
    repo.write({"api/pyproject.toml": ""})
    text = check(code=1, commands={"install": "./setup", "test": "exit 127"})
    assert "First run: ./setup" in text and "api: no test command was found" in text


def test_on_the_base_branch_unpushed_commits_count_and_a_base_can_be_named(check, repo):
    repo("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.commit({"b.txt": ""})
    assert (check("--json")["files"], check("--json", "--base", "HEAD")["files"]) == (["b.txt"], [])
    with pytest.raises(Refusal, match='there is no commit "nope"'):
        check("--base", "nope")


def test_a_command_that_never_ends_fails(check, repo):
    repo.write({"b.txt": ""})
    assert "lanes.command_timeout" in check(code=1, commands={"test": "sleep 600"}, lanes={"command_timeout": "50ms"})


def test_flags_are_shown_and_the_bases_tests_are_tried_elsewhere(check, repo):
    repo.commit({"sum": "3\n", "tests/sum.sh": "grep 3 sum\n", "tests/test_old.py": "def test_old():\n    assert 2\n"})
    repo("switch", "--create", "work")
    repo.write({"sum": "4\n", "tests/sum.sh": "grep 4 sum\n", "tests/test_old.py": None})
    config, before = {"commands": {"test": "cat tests/*.sh | sh"}}, repo("status", "--short")
    assert [(each["kind"], each["file"]) for each in check("--json", **config)["flags"]] == [
        ("base_tests_fail", "tests/sum.sh"),
        ("tests_removed", "tests/test_old.py"),
    ]
    assert "Flags:\n  - tests/test_old.py: 1 test removed or emptied: test_old\nReviewers" in check("--fast", **config)
    assert (repo("status", "--short"), len(repo("worktree", "list").splitlines())) == (before, 1)


def test_a_secret_fails_unless_its_path_is_allowed(check, repo):
    repo.write({"package-lock.json": made_up_token()})
    assert "package-lock.json:1: has a secret (github-pat)" in check(code=1)
    assert states(check("--json", check={"allow": ["*.json"]}))["never committed"] == "passed"
