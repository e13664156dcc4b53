"""Steps that other packages add through an entry point."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel

from ...core.pipelines.outcomes import Interrupted, failed
from .call import Call
from .programs import LOOK_EVERY, environment
from .registry import StepKind

GROUP = "laneherd.steps"
F = TypeVar("F", bound=Callable[..., Any])


class StepFailed(Exception):
    """Fails the step with this message, for `retry` and `on_error` to handle."""


@dataclass(frozen=True)
class Context:
    directory: Path
    """Where a `run` step would run."""
    env: Mapping[str, str]
    """What a `run` step would get."""
    key: str
    """The same when this try is entered again after a crash, and different for every other."""


def idempotent(function: F) -> F:
    """After a crash, call it again without asking."""
    vars(function)["laneherd_idempotent"] = True
    return function


def installed_steps() -> dict[str, StepKind]:
    found: dict[str, StepKind] = {}
    for entry in entry_points(group=GROUP):
        try:
            function = entry.load()
            found[entry.name] = replace(StepKind.of(function), function=_guarded(entry.name, function))
        except Exception as error:
            logging.getLogger(__name__).warning("The step %s cannot be loaded: %r", entry.name, error)
    return found


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    """On the engine's loop, a blocking call in an async step would count as a hang of the engine."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            # A step's sys.exit ends the loop's run, and is that step's error.
            with suppress(SystemExit):
                loop.run_forever()

    threading.Thread(target=run, name="plugins", daemon=True).start()
    return loop


def _guarded(name: str, function: Callable[..., Any]) -> Callable[[Any, Call], Any]:
    """It runs inside the engine, so unlike a child it dies with it."""
    repeatable = vars(function).get("laneherd_idempotent")

    async def perform(args: BaseModel, call: Call) -> BaseModel | None:
        if call.recall("called") and not repeatable:
            raise failed("unknown", f"{name} was cut off, and may or may not have had its effect.", "ask")
        call.mind_budget()
        env = await environment(call)
        context = Context(call.directory, env.values, f"{call.run.id}/{call.key}")
        call.note("called", True)
        is_async = inspect.iscoroutinefunction(function)
        if is_async:
            work = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(function(args, context), _own_loop()))
        else:
            work = asyncio.ensure_future(asyncio.to_thread(function, args, context))
        try:
            while not (await asyncio.wait([work], timeout=LOOK_EVERY))[0]:
                call.heed(in_flight=True)
        except Interrupted as stop:
            if stop.kind == "timeout" and not (is_async or repeatable):
                raise failed("unknown", f"{name} has timed out, and its thread may still be at work.", "ask") from None
            raise
        finally:
            work.cancel()
        if error := work.exception():
            message = str(error) if isinstance(error, StepFailed) else f"{type(error).__name__}: {error}"
            raise failed("step", env.mask.text(message))
        result: BaseModel | None = work.result()
        return result and RootModel[Any](env.mask.value(result.model_dump(mode="json", by_alias=True)))

    return perform
