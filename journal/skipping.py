"""Whether a run can do without a step, and so which answers its failure takes."""

from collections.abc import Callable

from ..core.pipelines.failure_answers import effects, has_an_agent
from ..core.pipelines.pipeline import Step
from ..core.pipelines.skipping import needed_step
from ..core.pipelines.step_paths import path_of, steps_by_path
from .db.transaction import Transaction
from .records.inbox import RequestRecord
from .records.runs import RunRecord
from .runs import definition_of


def needed_by_name(tx: Transaction, run: RunRecord, name: str) -> str | None:
    """The step that the merge needs, if the order to skip all of this name would leave one out."""
    return _needed(tx, run, lambda _, step: name in step.labels)


def needed_at(tx: Transaction, run: RunRecord, key: str) -> str | None:
    """The same, for going on after the step with this key."""
    return _needed(tx, run, lambda path, _: path == path_of(key))


def answers_to(tx: Transaction, request: RequestRecord) -> dict[str, str]:
    """The options that it takes now, each with its effect. Only those of an open failure have one."""
    if request.kind != "failure" or request.state != "open":
        return dict.fromkeys(request.options, "")
    options, pipeline = request.options, None
    if request.topic == "step" and request.run:
        pipeline = definition_of(tx, request.run).pipeline
        if needed_at(tx, tx.runs.get(request.run), _step_key(request)):
            options = [option for option in options if option != "skip"]
    return effects(options, request.topic, _failed_step(tx, request), pipeline, has_work=request.work is not None)


def takes_hint(tx: Transaction, request: RequestRecord) -> bool:
    """Whether an agent would read the words that go with `retry`."""
    return has_an_agent(_failed_step(tx, request))


def _failed_step(tx: Transaction, request: RequestRecord) -> Step | None:
    if (request.kind, request.topic, request.state) != ("failure", "step", "open") or not request.run:
        return None
    return steps_by_path(definition_of(tx, request.run)).get(path_of(_step_key(request)))


def _step_key(request: RequestRecord) -> str:
    return request.key.removeprefix(f"{request.run}/")


def _needed(tx: Transaction, run: RunRecord, is_meant: Callable[[str, Step], bool]) -> str | None:
    if not run.work or tx.works.get(run.work).state == "merged":
        return None
    steps = steps_by_path(definition_of(tx, run.id))
    skipped = {path for path, step in steps.items() if is_meant(path, step) or set(step.labels) & set(run.skips)}
    latest = {path_of(each.key): each.state for each in tx.steps.all(run=run.id, is_leaf=True)}
    return needed_step(steps, skipped, {path for path, state in latest.items() if state == "succeeded"})
