"""Steps from other packages. This module is laneherd's whole public Python interface.

A package names a function in the entry-point group `laneherd.steps`, under the name that pipelines use for it.
"""

from .core.documents.fields import Format as Arguments
from .engine.steps.plugins import Context, StepFailed, idempotent

__all__ = ["Arguments", "Context", "StepFailed", "idempotent"]
