"""The built-in steps, in short."""

from ...engine.steps.catalog import built_in_steps
from ..cli.step_reference import described
from .markdown import names


def sections() -> str:
    parts: list[str] = []
    for step in described(built_in_steps()):
        parts += [f"## {step.name}", step.about]
        if step.arguments:
            parts.append("\n".join(f"- `{each.name}`: {each.notes}" for each in step.arguments))
        if step.yields:
            parts.append(f"Yields {names(each.name for each in step.yields)}.")
    return "\n\n".join(parts)
