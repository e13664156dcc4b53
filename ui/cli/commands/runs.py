"""run and runs, and the orders that a run takes."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ....core.errors import Refusal
from ....core.text import one_line, text_or_json
from ..client import Client
from ..current_checkout import checkout_here
from ..options import Budget, Until, limits, pairs
from ..output import Data, runs_text, say_aside, show, table

Run = Annotated[
    str | None, Argument(metavar="RUN", help="A run's id, pipeline or lane; optional if only one is under way.")
]
Now = Annotated[bool, Option("--now", help="Interrupt what is in flight.")]
Reload = Annotated[bool, Option("--reload", help="Use the pipeline's file as it is now.")]


def run(
    client: Client,
    pipeline: Annotated[
        str, Argument(metavar="PIPELINE", help="A name in .laneherd/pipelines, a built-in, or a file.")
    ],
    inputs: Annotated[
        list[str] | None,
        Option("--input", "-i", metavar="KEY=VALUE", help="An input of the pipeline. Can be repeated."),
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Show progress until it ends, then its outputs.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print what would run. Needs no engine.")] = False,
    budget: Budget = None,
    until: Until = None,
) -> None:
    """Run a pipeline outside any board."""

    given, allowed = pairs(inputs or [], "--input"), limits(budget, until)
    if dry_run:
        _outline(pipeline, given)
        return
    client.bring_up()
    started = client.post_with_env("/runs", pipeline=pipeline, inputs=given, **allowed)
    for warning in started["warnings"]:
        say_aside(warning)
    if not wait:
        show(started, f"Started {started['name']} as run {started['id']}. Next: laneherd runs {started['id']}")
        return
    say_aside(f"Started {started['name']} as run {started['id']}.")
    ended = follow(client, started)
    outputs = [f"{name}: {text_or_json(value)}" for name, value in ended["outputs"].items()]
    show(ended, "\n".join([f"{ended['name']} is {ended['state']}.", *outputs]))
    refuse_uncompleted(ended)


def runs(
    client: Client,
    name: Annotated[str | None, Argument(metavar="RUN", help="Show this one, with its steps.")] = None,
    everything: Annotated[bool, Option("--all", help="Also older and archived ones.")] = False,
) -> None:
    """List this project's runs, or show one."""
    if name is None:
        found = client.get_here("/runs", everything=everything)
        none = "There is no run here" + ("" if everything else ", unless archived: laneherd runs --all")
        show(found, runs_text(found) or f"{none}\nNext: laneherd run PIPELINE")
        return
    one = client.get_here("/run", name=name)
    steps = table(
        [[step["name"], step["occasion"], step["state"], one_line(step["message"], 100)] for step in one["steps"]]
    )
    steps = "Its steps are pruned, since it is older than history.keep." if one["pruned"] else steps
    outputs = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in one["outputs"].items()]
    head = f"{one['name']} ({one['id']}): {one['state']}"
    show(one, "\n".join(filter(None, [head, one["reason"], steps, *outputs, one["url"]])))


def pause(client: Client, name: Run = None, now: Now = False) -> None:
    """Start no further step of a run. What is in flight finishes."""
    told = "is interrupted" if now else "starts no further step"
    _order(client, "pause", name, f"{told} until: laneherd resume", now=now)


def resume(
    client: Client,
    name: Run = None,
    reload: Reload = False,
    profile: Annotated[
        str | None, Option("--profile", metavar="NAME", help="Give its work to this profile, from the next turn.")
    ] = None,
) -> None:
    """Go on with a paused run, or run a parked one now."""
    told = f"goes on, with {profile} from its next turn" if profile else "goes on"
    _order(client, "resume", name, told, reload=reload, profile=profile)


def cancel(client: Client, name: Run = None, now: Now = False) -> None:
    """End a run. What is in flight finishes, and then its `finally` runs. Or give up a failed one."""
    _order(client, "cancel", name, "is being cancelled", now=now)


def skip(
    client: Client, words: Annotated[list[str], Argument(metavar="[RUN] STEP", help="A step's id, name or `uses`.")]
) -> None:
    """Leave out a step, whether it is pending, waiting, running or has failed."""
    if len(words) > 2:
        raise BadParameter("give a run and one step; quote a name that has spaces")
    told = f"skips whatever has not finished of {words[-1]}"
    _order(client, "skip", words[0] if len(words) == 2 else None, told, step=words[-1])


def retry(
    client: Client,
    name: Annotated[str, Argument(metavar="RUN", help="A run's id, pipeline or lane.")],
    reload: Reload = False,
) -> None:
    """Go on with a failed run from the step that failed."""
    _order(client, "retry", name, "goes on from the step that failed", reload=reload)


def archive(
    client: Client, name: Annotated[str, Argument(metavar="RUN", help="A run's id, pipeline or lane.")]
) -> None:
    """Put a run aside. It keeps everything, and never wakes."""
    _order(client, "archive", name, "is archived until: laneherd restore")


def restore(
    client: Client, name: Annotated[str, Argument(metavar="RUN", help="A run's id, pipeline or lane.")]
) -> None:
    """Bring an archived run back. One that had not ended is paused."""
    _order(client, "restore", name, "is restored; if it had not ended, laneherd resume goes on")


def _order(client: Client, verb: str, name: str | None, told: str, **how: object) -> None:
    ordered = client.post_here("/run", run=name, verb=verb, **how)
    show(ordered, f"{ordered['name']} ({ordered['id']}) {told}")


def _tell_state(run: Data) -> None:
    say_aside(run["reason"] if run["state"] == "running" else f"{run['state']}: {run['reason']}")


def follow(
    client: Client,
    seen: Data,
    changed: Callable[[Data], None] = _tell_state,
    meanwhile: Callable[[], None] = lambda: None,
) -> Data:
    states = client.poll_state("/run", name=seen["id"])
    while seen["ended"] is None and not seen["archived"]:
        seen, has_changed = next(states)
        if has_changed and seen["ended"] is None:
            changed(seen)
        meanwhile()
    return seen


def refuse_uncompleted(ended: Data) -> None:
    if ended["state"] != "completed":
        raise Refusal(ended["reason"], f"laneherd {'retry' if ended['state'] == 'failed' else 'runs'} {ended['id']}")


def _outline(pipeline: str, given: dict[str, str]) -> None:
    from ....adapters.project.checkout import Checkout
    from ....core.pipelines.outline import outline
    from ....engine.steps.launch import with_inputs
    from ....engine.steps.loading import load_definition

    loaded = load_definition(checkout_here() or Checkout(Path.cwd(), os.environ), pipeline, Path.cwd())
    lines = outline(loaded.definition, inputs := with_inputs(loaded, given))
    show({"pipeline": loaded.name, "inputs": inputs, "outline": lines}, "\n".join(lines))
