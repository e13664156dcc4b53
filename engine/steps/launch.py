"""Starting a pipeline outside any board, and giving a run its edited file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...adapters.agents import fit_to_start
from ...adapters.project.checkout import Checkout
from ...core.agents.routing import Choice, choose
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.pipelines.inputs import resolve_inputs
from ...core.pipelines.pipeline import PROMPT, Definition
from ...core.scheduling.budget import Budget
from ...core.scheduling.work import Work
from ...journal import orders, runs
from ...journal.db.transaction import Transaction
from ...journal.records.runs import RunRecord
from .loading import Loaded, lane_steps, load_definition


@dataclass(frozen=True)
class PipelineLaunch:
    """A pipeline that has been read and found fit to run."""

    loaded: Loaded
    inputs: dict[str, Any]

    def start(
        self, tx: Transaction, project: str, budget: Budget | None = None, until: float | None = None, **fields: Any
    ) -> RunRecord:
        """`budget` goes over the pipeline's own, key by key."""
        name, definition = self.loaded.name, self.loaded.definition
        if own := definition.pipeline.budget:
            budget = own.model_copy(update={key: value for key, value in budget or () if value is not None})
        fields.setdefault("host", tx.here)
        run = RunRecord(
            id=runs.new_id(), project=project, name=definition.pipeline.name or name, pipeline=name,
            source=self.loaded.source, inputs=self.inputs, started=tx.now, **fields,
        )  # fmt: skip
        return runs.add_run(tx, run, definition, budget, until)


def prepare(
    checkout: Checkout, pipeline: str, given: Mapping[str, Any], directory: Path | None = None
) -> PipelineLaunch:
    loaded = load_definition(checkout, pipeline, directory)
    if steps := lane_steps(loaded.definition):
        raise Refusal(f"{loaded.name} uses {steps[0]}, which needs a lane of a board", "laneherd start PLAN.md")
    return PipelineLaunch(loaded, with_inputs(loaded, given))


def reload(tx: Transaction, run: RunRecord, loaded: Loaded) -> RunRecord:
    kept = {name: value for name, value in run.inputs.items() if name in loaded.definition.pipeline.inputs}
    return orders.reload(tx, run, loaded.definition, with_inputs(loaded, kept))


def choices_of(definition: Definition, config: Config, works: Sequence[Work | None] = (None,)) -> list[Choice]:
    """Those that are known before it runs."""
    found: list[Choice] = []
    for step in (step for step in definition.steps() if step.uses == PROMPT):
        given = [step.arguments.get(name) for name in ("profile", "model", "effort")]
        if "${{" not in str(given[0]):
            profile, model, effort = (str(value) if value and "${{" not in str(value) else None for value in given)
            found += [choose(config.agents, work, profile, model, effort) for work in works]
    return list({choice.model_dump_json(): choice for choice in found}.values())


def require_agents(checkout: Checkout, choices: Sequence[Choice]) -> None:
    for choice in choices:
        fit_to_start(choice.name, choice.profile, checkout)


def with_inputs(loaded: Loaded, given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return resolve_inputs(loaded.definition.pipeline.inputs, given)
    except ValueError as error:
        raise Refusal(f"{loaded.name}: {error}", "give each input as --input KEY=VALUE") from None
