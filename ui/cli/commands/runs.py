"""run and runs, and the orders that a run takes."""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ....core.errors import Refusal
from ....core.text import one_line, plain
from ..client import Client
from ..output import Data, runs_text, show, table
from .options import As, Budget, Json, Until, limits, pairs

Run = Annotated[str | None, Argument(metavar="RUN", help="Its id, pipeline or lane; else the only one under way.")]
Now = Annotated[bool, Option("--now", help="Interrupt what is in flight.")]
Reload = Annotated[bool, Option("--reload", help="Take the pipeline's edited file.")]


def run(
    pipeline: Annotated[
        str, Argument(metavar="PIPELINE", help="A name in .laneherd/pipelines, a built-in, or a file.")
    ],
    inputs: Annotated[
        list[str] | None, Option("--input", "-i", metavar="KEY=VALUE", help="Once for each input.")
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Show progress until it ends, then its outputs.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print what would run. Needs no engine.")] = False,
    budget: Budget = None,
    until: Until = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Run a pipeline outside any board."""
    from ..lifecycle import arrival, bring_up

    given, allowed = pairs(inputs or [], "--input"), limits(budget, until)
    if dry_run:
        _outline(pipeline, given, as_json)
        return
    client = Client(coordinator)
    bring_up(client)
    started = client.post("/runs", arrival(Path.cwd()) | allowed | {"pipeline": pipeline, "inputs": given})
    if not wait:
        show(started, f"Started {started['name']} as run {started['id']}. Next: laneherd runs {started['id']}", as_json)
        return
    print(f"Started {plain(started['name'])} as run {started['id']}.", file=sys.stderr, flush=True)
    ended = follow(client, started)
    outputs = [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in ended["outputs"].items()
    ]
    show(ended, "\n".join([f"{ended['name']} is {ended['state']}.", *outputs]), as_json)
    refuse_uncompleted(ended)


def runs(
    name: Annotated[str | None, Argument(metavar="RUN", help="Show this one, with its steps.")] = None,
    everything: Annotated[bool, Option("--all", help="Also older and archived ones.")] = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """List this project's runs, or show one."""
    client = Client(coordinator)
    if name is None:
        found = client.get("/runs", directory=Path.cwd(), everything=everything)
        none = "There is no run here" + ("" if everything else ", unless archived: laneherd runs --all")
        show(found, runs_text(found) or f"{none}\nNext: laneherd run PIPELINE", as_json)
        return
    one = client.get("/run", directory=Path.cwd(), name=name)
    steps = table(
        [[step["name"], step["occasion"], step["state"], one_line(step["message"], 100)] for step in one["steps"]]
    )
    outputs = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in one["outputs"].items()]
    show(
        one,
        "\n".join(
            filter(None, [f"{one['name']} ({one['id']}): {one['state']}", one["reason"], steps, *outputs, one["url"]])
        ),
        as_json,
    )


def pause(name: Run = None, now: Now = False, coordinator: As = None, as_json: Json = False) -> None:
    """Start no further step of a run. What is in flight finishes."""
    told = "is interrupted" if now else "starts no further step"
    _order("pause", name, coordinator, as_json, f"{told} until: laneherd resume", now=now)


def resume(name: Run = None, reload: Reload = False, coordinator: As = None, as_json: Json = False) -> None:
    """Go on with a paused run, or run a parked one now."""
    _order("resume", name, coordinator, as_json, "goes on", reload=reload)


def cancel(name: Run = None, now: Now = False, coordinator: As = None, as_json: Json = False) -> None:
    """End a run. What is in flight finishes, and then its `finally` runs. Or give up a failed one."""
    _order("cancel", name, coordinator, as_json, "is being cancelled", now=now)


def skip(
    words: Annotated[list[str], Argument(metavar="[RUN] STEP", help="A step's id, name or `uses`.")],
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Leave out a step, whether it is pending, waiting, running or has failed."""
    if len(words) > 2:
        raise BadParameter("give a run and one step; quote a name that has spaces")
    told = f"skips whatever has not finished of {words[-1]}"
    _order("skip", words[0] if len(words) == 2 else None, coordinator, as_json, told, step=words[-1])


def retry(
    name: Annotated[str, Argument(metavar="RUN")], reload: Reload = False, coordinator: As = None, as_json: Json = False
) -> None:
    """Go on with a failed run from the step that failed."""
    _order("retry", name, coordinator, as_json, "goes on from the step that failed", reload=reload)


def archive(name: Annotated[str, Argument(metavar="RUN")], coordinator: As = None, as_json: Json = False) -> None:
    """Put a run aside. It keeps everything, and never wakes."""
    _order("archive", name, coordinator, as_json, "is archived until: laneherd restore")


def restore(name: Annotated[str, Argument(metavar="RUN")], coordinator: As = None, as_json: Json = False) -> None:
    """Bring an archived run back. One that had not ended is paused."""
    _order("restore", name, coordinator, as_json, "is restored; if it had not ended, laneherd resume goes on")


def _order(verb: str, name: str | None, coordinator: str | None, as_json: bool, told: str, **how: object) -> None:
    ordered = Client(coordinator).post("/run", {"directory": str(Path.cwd()), "run": name, "verb": verb, **how})
    show(ordered, f"{ordered['name']} ({ordered['id']}) {told}", as_json)


def _tell_state(run: Data) -> None:
    print(plain(f"{run['state']}: " * (run["state"] != "running") + run["reason"]), file=sys.stderr, flush=True)


def follow(
    client: Client,
    seen: Data,
    changed: Callable[[Data], None] = _tell_state,
    meanwhile: Callable[[], None] = lambda: None,
) -> Data:
    told = ""
    while seen["ended"] is None and not seen["archived"]:
        seen = client.through_outages(partial(client.get, "/run", directory=Path.cwd(), name=seen["id"], unlike=told))
        if (line := f"{seen['state']}: {seen['reason']}") != told and seen["ended"] is None:
            changed(seen)
        told = line
        meanwhile()
    return seen


def refuse_uncompleted(ended: Data) -> None:
    if ended["state"] != "completed":
        raise Refusal(ended["reason"], f"laneherd {'retry' if ended['state'] == 'failed' else 'runs'} {ended['id']}")


def _outline(pipeline: str, given: dict[str, str], as_json: bool) -> None:
    from ....adapters.project.checkout import Checkout
    from ....core.pipelines.outline import outline
    from ....engine.steps.launch import with_inputs
    from ....engine.steps.loading import load_definition
    from ..current_checkout import checkout_here

    checkout = checkout_here() or Checkout(Path.cwd(), os.environ)
    loaded = load_definition(checkout, pipeline, Path.cwd())
    lines = outline(loaded.definition, inputs := with_inputs(loaded, given))
    show({"pipeline": loaded.name, "inputs": inputs, "outline": lines}, "\n".join(lines), as_json)
