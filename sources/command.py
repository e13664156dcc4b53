"""Running a source's command."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from ..adapters.process.children import Child, Exited, Launch
from ..adapters.process.masking import Mask
from .faults import Unread

OUTPUT_BYTES = 10_000_000
_TOO_MUCH = f"the output has more than the limit of {OUTPUT_BYTES:,} bytes"


async def output_of(
    argv: tuple[str, ...], cwd: Path, env: Mapping[str, str], mask: Mask, timeout: float, directory: Path
) -> str:
    """Its standard error is never read: it may carry a token that we know nothing of."""
    child = Child(directory)
    # What an engine left behind that was killed.
    await _clear(child)
    if not shutil.which(cwd / argv[0] if "/" in argv[0] else argv[0], path=env.get("PATH", os.defpath)):
        raise Unread(f"there is no program {argv[0]} that can be run")
    try:
        child.close_input()
        child.start(Launch(argv, cwd, env, mask, timeout))
        while not (ended := await child.wait_for(0.1)):
            if child.output_size("stdout") > OUTPUT_BYTES:
                raise Unread(_TOO_MUCH)
        if child.output_size("stdout") > OUTPUT_BYTES:
            raise Unread(_TOO_MUCH)
        match ended:
            case Exited(timed_out=True):
                raise Unread(f"timed out after {timeout:g} s")
            case Exited(code=0):
                return child.stdout().removeprefix("\ufeff")
            case Exited():
                raise Unread(f"exit {ended.code}")
            case _:
                raise Unread("the command was cut off")
    finally:
        await _clear(child)


async def _clear(child: Child) -> None:
    await child.stop()
    shutil.rmtree(child.directory, ignore_errors=True)
