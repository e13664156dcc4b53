"""The step behind `run`."""

import json
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field

from ..core.fields import Format, Word
from ..core.outcomes import Failed, Failure
from ..core.text import one_line, quoted
from .call import Call

MAX_OUTPUT = 1_000_000


class RunArgs(Format):
    run: Word | tuple[Word, ...]
    cwd: Word | None = None
    idempotent: bool = False


class Ran(BaseModel):
    stdout: str
    stderr: str
    exit_code: int
    parsed: Any = Field(serialization_alias="json")


async def run_command(args: RunArgs, call: Call) -> Ran:
    with call.read() as tx:
        work = tx.works.find(id=call.run.work)
    cwd = call.checkout.root / ((work and work.worktree) or "") / (args.cwd or "")
    argv = ["sh", "-c", args.run] if isinstance(args.run, str) else args.run
    shown = one_line(args.run if isinstance(args.run, str) else " ".join(args.run))
    with call.write() as tx:
        tx.runs.update(call.run.id, reason=f"running {one_line(shown, 60)}")
    child, ended = await call.command("run", argv, cwd, idempotent=args.idempotent)
    stdout, stderr = child.stdout(), child.stderr()
    parsed: Any = None
    if len(stdout) <= MAX_OUTPUT:
        with suppress(ValueError, RecursionError):
            parsed = json.loads(stdout)
    ran = Ran(stdout=_end_of(stdout).removesuffix("\n"), stderr=_end_of(stderr), exit_code=ended.code, parsed=parsed)
    if ended.code:
        message = f"`{shown}` failed with exit code {ended.code}. Its output, quoted:\n{quoted(stdout + stderr)}"
        raise Failed(Failure(kind="command", message=message, outputs=ran.model_dump(mode="json", by_alias=True)))
    return ran


def _end_of(output: str) -> str:
    return (
        output
        if len(output) <= MAX_OUTPUT
        else f"[laneherd: cut to its last {MAX_OUTPUT:,} characters]\n{output[-MAX_OUTPUT:]}"
    )
