import pytest

from laneherd.core.checks.result import Check
from laneherd.core.pipelines.failure_causes import what_failed
from laneherd.core.pipelines.outcomes import Failure


@pytest.mark.parametrize(
    ("step", "kind", "red", "repairs", "told"),
    [
        ("lane.verify", "checks", "test", 5, "tests still fail after 5 repairs"),
        ("merge.wait", "checks", "lint test", 0, "lint checks and tests fail"),
        ("lane.verify", "checks", "licences", 1, "the check licences still fails after 1 repair"),
        ("pr.wait", "checks", "", 2, "checks still fail after 2 repairs"),
        ("merge.wait", "conflict", "test", 5, "it still conflicts with the base branch after 5 repairs"),
        ("agent.prompt", "agent", "test", 2, "its agent did not finish"),
        ("worktree.open", "install", "", 0, "its worktree could not be set up"),
        ("smoke", "command", "", 0, 'the step "smoke" failed'),
        ("smoke", "command", "test", 3, 'the step "smoke" still fails after 3 repairs'),
    ],
)
def test_a_failure_is_told_by_what_is_wrong_and_only_the_owners_step_by_name(step, kind, red, repairs, told):
    checks = [Check(name=name, command="false", exit_code=1, seconds=0) for name in red.split()]
    assert what_failed(Failure(kind=kind, message="", step=step), checks, repairs) == told
