"""schema, steps and eject. None needs the engine."""

import json
from dataclasses import asdict
from typing import Annotated, Literal

from typer import Argument

from ....core.errors import Refusal
from ..current_checkout import require_checkout
from ..output import show


def schema(
    format: Annotated[
        Literal["pipeline", "config", "source", "tracker"] | None,
        Argument(metavar="FORMAT", help="pipeline, config, source or tracker; by default all, in one object."),
    ] = None,
) -> None:
    """Print JSON Schemas, with which an editor completes and checks pipelines, sources and the config."""
    from ....engine.projects.schemas import all_schemas

    schemas = all_schemas()
    print(json.dumps(schemas[format] if format else schemas, indent=2))


def steps(
    name: Annotated[str | None, Argument(metavar="NAME", help="A step; without it, list them all.")] = None,
) -> None:
    """List the steps that a pipeline can use, or describe one's arguments and what it yields."""
    from ....core.documents.model_errors import suggestion
    from ....engine.steps.catalog import known_steps
    from ..step_reference import described, details, listing

    known = {step.name: step for step in described(known_steps())}
    if name is None:
        show([asdict(step) for step in known.values()], listing(list(known.values())))
    elif name in known:
        show(asdict(known[name]), details(known[name]))
    else:
        raise Refusal(f'unknown step "{name}"{suggestion(name, known)}', "laneherd steps")


def eject(name: Annotated[str, Argument(metavar="NAME", help="A built-in pipeline, such as lane.")]) -> None:
    """Copy a built-in pipeline into the project, where it replaces the built-in and can be edited."""
    from ....core.pipelines.pipeline import Pipeline

    checkout = require_checkout()
    file = checkout.name_of(checkout.eject(name))
    triggers = [trigger.kind for trigger in checkout.pipeline(name).read(Pipeline).triggers]
    lines = [f"Wrote {file}. This project now uses it in place of the built-in."]
    if triggers:
        lines.append(
            f"Its triggers ({', '.join(triggers)}) will now fire while the engine runs for this project."
            ' Remove "triggers" from the file to start it only by hand.'
        )
    show({"name": name, "file": file, "triggers": triggers}, "\n".join(lines))
