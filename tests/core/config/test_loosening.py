import json

import pytest

from laneherd.core.config.loosening import guarded_part, is_as_strict, loosenings, restrained, stricter_config
from laneherd.core.config.model import Config
from laneherd.core.pipelines.pipeline import Definition

CHECK = {"name": "db", "run": "make db", "paths": ["db/"]}


def config(key, value):
    for name in reversed(key.split(".")):
        value = {name: value}
    value.setdefault("commands", {}).setdefault("lint", "ruff check")
    for profile in value.get("agents", {}).get("profiles", {}).values():
        profile.setdefault("kind", "claude")
    return Config.model_validate(value)


def withheld(before, after):
    edited = guarded_part(after)
    return list(loosenings(stricter_config(json.loads(json.dumps(guarded_part(before))), edited, False), edited))


STRICT_AND_LOOSE = [
    ("approval", "merge", "never"),
    ("approval", "publish", "merge"),
    ("always_ask", ["db/", "api/"], ["db/"]),
    ("ask_when", ["it shows", "it costs"], ["it shows"]),
    ("vet_questions", False, True),
    ("commands.test", "pytest", None),
    ("check.lint_paths", [], ["*.py"]),
    ("check.checks", [CHECK], []),
    ("check.checks", [CHECK | {"paths": []}], [CHECK]),
    ("check.reviewers", [{"name": "plan"}, {"name": "design"}], [{"name": "plan"}]),
    ("check.reviewers", None, []),
    ("check.reviewers", [{"name": "design"}], None),
    ("check.allow", ["a.pem"], ["a.pem", ".env"]),
    ("check.build_output", ["out/", "*.o"], ["out/"]),
    ("check.published.terms", ["Initech"], []),
    ("check.packages.exclude", [], ["web/"]),
    ("merge.by", "person", "queue"),
    ("merge.behind", None, "ignore"),
    ("merge.title", "conventional", None),
    ("merge.acceptance", {"e2e": "make e2e"}, {}),
    ("merge.required_checks", None, "none"),
    ("merge.required_checks", ["test", "lint"], ["test"]),
    ("ci.flakes", [], [{"pattern": "test_"}]),
    ("watch.settle", "2m", "30s"),
    ("watch.feedback.ignore", [], ["maintainer"]),
    ("watch.deploy.smoke", {"live": "make smoke"}, {}),
    ("agents.allow", [], ["Bash(rm *)"]),
    ("sandbox.enabled", True, False),
    ("sandbox.write", [], ["~/.tool"]),
    ("sandbox.read", [], ["~/.aws"]),
    ("sandbox.hide", ["~/notes"], []),
    ("sandbox.network", [], "open"),
    ("sandbox.network", ["a.example"], ["a.example", "b.example"]),
    ("agents.profiles.claude.tools", ["Read"], None),
    ("agents.profiles.claude.permissions.deny", ["Bash(git push *)"], []),
    ("agents.profiles.claude.permissions.mode", None, "bypassPermissions"),
    ("agents.profiles.claude.fallback", [], ["codex"]),
    ("agents.profiles.claude.escalate", None, "codex"),
]


@pytest.mark.parametrize(("key", "strict", "loose"), STRICT_AND_LOOSE)
def test_a_tightening_applies_and_its_reverse_is_withheld(key, strict, loose):
    strict, loose = config(key, strict), config(key, loose)
    assert withheld(loose, strict) == []
    assert [".".join(each.key) for each in withheld(strict, loose)] == [key]
    assert restrained(loose, withheld(strict, loose)) == strict


@pytest.mark.parametrize(
    ("key", "before", "after"),
    [
        ("lanes.env", {}, {"PYTEST_ADDOPTS": "--collect-only"}),
        ("lanes.copy", [], ["conftest.py"]),
        ("lanes.pipeline", "lane", "quick"),
        ("commands.install", "npm ci", "true"),
        ("merge.required_checks", None, ["docs"]),
        ("watch.feedback.trust", [], ["stranger"]),
        ("check.reviewers", [{"name": "plan"}], [{"name": "plan", "profile": "codex"}, {"name": "plan"}]),
        ("check.reviewers", None, [{"name": "plan", "paths": ["nowhere/"]}]),
        ("agents.profiles.claude.args", [], ["--dangerously-skip-permissions"]),
    ],
)
def test_a_change_that_could_go_either_way_is_withheld(key, before, after):
    before, after = config(key, before), config(key, after)
    assert restrained(after, withheld(before, after)) == before != after


@pytest.mark.parametrize(
    ("key", "value"), [("lanes.max", 9), ("lanes.commit", "feat: x"), ("agents.profiles.claude.model", "opus")]
)
def test_what_guards_nothing_is_free_to_change(key, value):
    assert withheld(config("approval", "merge"), config(key, value)) == []


def test_a_new_profile_gets_no_further_permissions():
    after = config("agents.profiles.wild", {"permissions": {"mode": "bypassPermissions", "deny": ["WebFetch"]}})
    permissions = restrained(after, withheld(config("approval", "merge"), after)).agents.profile("wild").permissions
    assert (permissions.mode, permissions.deny) == (None, ("WebFetch",))


def test_an_edited_command_runs_beside_the_accepted_one():
    after = config("commands.test", "pytest -x")
    applied = restrained(after, withheld(config("commands.test", "pytest"), after))
    assert (applied.commands.test, [own.run for own in applied.check.checks]) == ("pytest", ["pytest -x"])


def test_a_request_shows_no_variable_and_no_private_term():
    for key, value in [("lanes.env", {"KEY": "hunter2"}), ("check.published.terms", ["hunter2"])]:
        assert [str(each) for each in withheld(config(key, value), config("approval", "merge"))] == [
            f"{key} has been edited"
        ]


VERIFY, REVIEW, MERGE = ({"uses": name} for name in ("lane.verify", "lane.review", "merge.wait"))


@pytest.mark.parametrize(
    ("steps", "is_strict"),
    [
        ([VERIFY, {"run": "make e2e"}, REVIEW, MERGE], True),
        ([VERIFY, MERGE], False),
        ([VERIFY, MERGE, REVIEW], False),
        ([VERIFY, REVIEW | {"if": False}, MERGE], False),
        ([VERIFY, REVIEW | {"on_error": "continue"}, MERGE], False),
        ([VERIFY, REVIEW, {"uses": "agent.prompt"}, MERGE], False),
    ],
)
@pytest.mark.parametrize("name", ["lane", "new"])
def test_a_pipeline_may_only_gain_commands_checks_and_approvals(name, steps, is_strict):
    def definition(steps):
        return Definition.model_validate({"pipeline": {"steps": [{"id": "ship", "steps": steps}]}}).journalled()

    accepted = {"config": guarded_part(Config()), "pipelines": {"lane": definition([VERIFY, REVIEW, MERGE])}}
    assert is_as_strict(accepted, name, definition(steps)) == is_strict


def test_an_agent_gets_no_new_say_unasked_where_an_earlier_release_has_accepted_the_settings():
    accepted, edited = guarded_part(config("approval", "merge")), guarded_part(config("vet_questions", True))
    del accepted["vet_questions"], accepted["agents"]["judge"]
    edited["agents"]["judge"] = "codex"
    keys = [each.key for each in loosenings(stricter_config(accepted, edited, False), edited)]
    assert sorted(keys) == [("agents", "judge"), ("vet_questions",)]
