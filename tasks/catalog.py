"""Every built-in step, and reading a pipeline against them."""

from ..core.pipeline import Pipeline
from ..core.pipeline_check import read_pipeline
from ..core.yaml_file import Document
from . import agent, approval, merge, pull_request, verify, worktree
from .registry import STEPS

__all__ = ["STEPS", "agent", "approval", "checked_pipeline", "merge", "pull_request", "verify", "worktree"]


def checked_pipeline(document: Document) -> Pipeline:
    return read_pipeline(document, {name: kind.arguments for name, kind in STEPS.items()})
