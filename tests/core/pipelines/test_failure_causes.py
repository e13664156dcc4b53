import pytest
import yaml

from laneherd.adapters.project.files import BUILT_IN_PIPELINES
from laneherd.core.checks.result import Check
from laneherd.core.pipelines.failure_answers import effects
from laneherd.core.pipelines.failure_causes import what_failed
from laneherd.core.pipelines.outcomes import Failure
from laneherd.core.pipelines.pipeline import Pipeline, Step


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


@pytest.mark.parametrize(
    "name", ["agent", "lane", "land-branch", "land-plan", "prove-base", "write-board", "write-plan"]
)
def test_no_failure_of_a_pipeline_that_a_command_starts_names_a_step(name):
    pipeline = Pipeline.model_validate(yaml.safe_load((BUILT_IN_PIPELINES / f"{name}.yaml").read_text()))
    failures = [Failure(kind="error", message="", step=step.label) for _, step in pipeline.walk() if step.uses]
    assert failures
    assert [told for each in failures if "step" in (told := what_failed(each, pipeline=pipeline))] == []


@pytest.mark.parametrize(
    ("pipeline", "step", "told"),
    [
        ("prove-base", Step(uses="base.prove"), "starts the board's work all the same"),
        ("write-board", Step(id="board", uses="board.deliver"), "ends without the board"),
        ("nightly", Step(id="draft", uses="agent.prompt"), 'goes on without the step "draft"'),
    ],
)
def test_skip_says_what_is_left_out(pipeline, step, told):
    assert effects(["skip"], "step", step, Pipeline(name=pipeline, steps=(step,)), has_work=False) == {"skip": told}
