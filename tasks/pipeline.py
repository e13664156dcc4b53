"""pipeline.call. The interpreter runs it itself, as it does a group; this declares what it takes and yields."""

from typing import Any

from pydantic import BaseModel, Field

from ..core.documents.fields import Format
from ..core.pipelines.pipeline import CALL
from ..engine.steps.registry import STEPS, StepKind


class CallArgs(Format):
    pipeline: str = Field(description="A name, or a path from the project's root; no expression")
    inputs: dict[str, Any] = Field(default={}, description="Its inputs")


class Called(BaseModel):
    outputs: dict[str, Any] = Field(description="Its outputs")


STEPS[CALL] = StepKind(None, CallArgs, Called, "Run another pipeline, its `finally` included, as part of this run.")
