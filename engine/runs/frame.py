"""Where in a run the interpreter is."""

from collections import ChainMap
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ...core.pipelines.expressions import Scope
from ...core.pipelines.outcomes import Failed, Failure, Interrupted, Waiting
from ...core.pipelines.pipeline import Definition, Pipeline, Step
from ...journal.leases import Lease
from ...journal.records.runs import RunRecord
from ..services import Services
from ..steps.call import Call, Setting
from ..steps.lane import Lane

Outputs = dict[str, Any]
Outcome = Outputs | Failed | Waiting | Interrupted
Perform = Callable[[str, Callable[[], Awaitable[Outcome]]], Awaitable[Outcome]]
"""Runs a step's body under a label. The flows make a Prefect task of it."""


@dataclass(frozen=True)
class Frame:
    services: Services
    lease: Lease
    run: RunRecord
    definition: Definition
    perform: Perform
    inputs: Mapping[str, Any]
    steps: ChainMap[str, Any] = field(default_factory=ChainMap[str, Any])
    declared: frozenset[str] = frozenset()
    """The ids of the list that is running, which those of a group inside it do not replace."""
    item: Any = None
    failure: Failure | None = None
    setting: Setting = field(default_factory=Setting)
    is_handled: bool = False
    """A failure here does not end the run: a step around it has a `retry` or an `on_error`, or the run ends anyway."""

    def setting_with(self, **changes: Any) -> Self:
        return replace(self, setting=replace(self.setting, **changes))

    def show(self, yields: Mapping[str, Any]) -> None:
        """Let the steps that follow see those inside a group."""
        self.steps.update({id: value for id, value in yields.items() if id not in self.declared})

    def inside(self, step: Step) -> Outputs:
        """What the steps within this one have yielded so far."""
        ids = {inner.id for _, inner in Pipeline(steps=(step,)).walk()} - self.declared
        return {id: value for id, value in self.steps.maps[0].items() if id in ids}

    def call(self, key: str) -> Call:
        def scope() -> Scope:
            failure = self.failure and self.failure.model_dump(include={"step", "kind", "message"})
            own = {"inputs": self.inputs, "steps": dict(self.steps), "item": self.item, "failure": failure}
            return own | call.facts()

        kind = Lane if self.run.work else Call
        call = kind(self.services, self.lease, self.run, self.definition, key, self.setting, scope)
        return call
