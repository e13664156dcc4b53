"""A long job's child.

It is made before the job's row, and holds its command back until it is released after it. So an engine that dies in
between leaves the next one a process with the caller's environment, which may not be written down.
"""

from collections.abc import Sequence
from pathlib import Path

from ...adapters.process.children import Child, Launch
from ...adapters.system.home import Home
from ...core.agents.job_output import Progress, as_shown, last_progress
from ...journal.records.agents import LongJobRecord
from ..steps.programs import Environment

SEARCHED_BYTES = 2**18
_END_BYTES = 2**16
_HELD_BACK = ("/bin/sh", "-c", 'exec 2>&1; read -r _ && exec "$@"', "laneherd")
_RELEASED = "released"
_STOPPER = "stopper"


def jobs_of(home: Home, project: str) -> Path:
    return home.directory("jobs") / project


async def held_back(command: Sequence[str], cwd: Path, env: Environment) -> Launch:
    return await env.launch([*_HELD_BACK, *command], cwd)


class JobProcess(Child):
    def __init__(self, home: Home, job: LongJobRecord) -> None:
        super().__init__(jobs_of(home, job.project) / f"{job.started:.6f}")
        self._job = job

    def release(self) -> None:
        if self.kept(_RELEASED) is None and not self.dismissed:
            self.send(_RELEASED, b"\n")
            self.close_input()
            self.keep(_RELEASED, b"")

    async def stop_for(self, caller: str) -> None:
        self.keep(_STOPPER, caller.encode())
        await self.stop()

    @property
    def stopper(self) -> str:
        return (self.kept(_STOPPER) or b"the end of its step").decode()

    def progress(self) -> tuple[Progress | None, int]:
        """The latest, and the offset to search from. That moves seldom, since each move is a commit."""
        start, data = self._read("stdout", self._job.offset)
        window = data[-SEARCHED_BYTES:]
        found = last_progress(window.decode(errors="replace")) or self._job.progress
        if len(data) < SEARCHED_BYTES // 4:
            return found, start
        unfinished = len(window) - 1 - max(window.rfind(b"\n"), window.rfind(b"\r"))
        return found, start + len(data) - (unfinished if unfinished < SEARCHED_BYTES // 8 else 0)

    def end_of_output(self) -> str:
        _, data = self._read("stdout", max(0, self._job.offset - _END_BYTES))
        return as_shown(data[-_END_BYTES:].decode(errors="replace"))
