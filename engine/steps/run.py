"""The step behind `run`."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from pydantic_core import from_json

from ...adapters.git.lane_guard import sandboxed_worktree
from ...adapters.git.worktrees import OwnWorktree
from ...adapters.process.children import Child
from ...core.documents.fields import Format, Word
from ...core.pipelines.outcomes import Failed, Failure, failed
from ...core.pipelines.step_paths import path_of, steps_by_path
from ...core.text import one_line, quoted
from .call import Call
from .programs import environment, once
from .registry import StepKind
from .sandbox import confinement_in, explain_obstacles

MAX_OUTPUT = 1_000_000


class RunArgs(Format):
    run: Word | tuple[Word, ...] = Field(description="The command")
    cwd: Word | None = Field(default=None, description="A directory, relative to the one that the step runs in")


class Ran(BaseModel):
    stdout: str = Field(description="Less its final newline")
    stderr: str
    exit_code: int
    parsed: Any = Field(serialization_alias="json", description="`stdout` read as JSON, or null")


async def run_command(args: RunArgs, call: Call) -> Ran:
    """Run a program, and fail unless it exits with 0."""
    argv = ["sh", "-c", args.run] if isinstance(args.run, str) else args.run
    shown = f"`{one_line(args.run if isinstance(args.run, str) else shlex.join(args.run))}`"
    cwd = call.directory / (args.cwd or "")
    checkout = _checkout_for(call, cwd)

    async def start(child: Child) -> None:
        call.mind_budget()
        env = await environment(call, checkout)
        child.start(await env.launch(argv, cwd))

    child, ended = await once(call, "run", shown, start, idempotent=call.setting.idempotent)
    await OwnWorktree(call.checkout.git, checkout).take_back()
    stdout, stderr = child.stdout(), child.stderr()
    ran = Ran(
        stdout=_end_of(stdout).removesuffix("\n"), stderr=_end_of(stderr), exit_code=ended.code, parsed=json_in(stdout)
    )
    if ended.code:
        message = f"{shown} failed with exit code {ended.code}."
        message += f" Its output, quoted:\n{quoted(stdout + stderr)}" if stdout or stderr else ""
        message += explain_obstacles(call, confinement_in(call, checkout), f"{stdout}\n{stderr}")
        raise Failed(Failure(kind="command", message=message, outputs=ran.model_dump(mode="json", by_alias=True)))
    if len(stdout) > MAX_OUTPUT and _can_be_read(call) and _is_json(stdout):
        message = f"{shown} printed JSON of more than the limit of {MAX_OUTPUT:,} characters. Have it print less."
        raise failed("command", message, "person")
    return ran


def _checkout_for(call: Call, cwd: Path) -> Path:
    """A lane's command stays in that lane's sandbox, wherever it runs. Any other may run in an agent's worktree."""
    if confinement_in(call, call.directory):
        return call.directory
    return sandboxed_worktree(cwd.resolve()) or cwd


def _can_be_read(call: Call) -> bool:
    step = steps_by_path(call.definition).get(path_of(call.key))
    return step is not None and step.id is not None


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def json_in(text: str) -> Any:
    """None for what is not JSON that can be stored again: NaN, half a surrogate pair, or nesting without end."""
    with suppress(ValueError):
        return from_json(text, allow_inf_nan=False) if len(text) <= MAX_OUTPUT else None


def _end_of(output: str) -> str:
    if len(output) <= MAX_OUTPUT:
        return output
    return f"[laneherd: cut to its last {MAX_OUTPUT:,} characters]\n{output[-MAX_OUTPUT:]}"


RUN = StepKind.of(run_command)
