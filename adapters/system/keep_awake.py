"""Keeps the machine from going to sleep while there is work."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from ..process.supervisor import signal_group

_INHIBITORS = {
    "caffeinate": ["-i"],
    "systemd-inhibit": ["--what=idle:sleep", "--who=laneherd", "--why=Agents are at work"],
}
# The kernel closes our end of its input however we die.
_UNTIL_INPUT_ENDS = [sys.executable, "-I", "-S", "-c", "import os; os.read(0, 1)"]
_RELEASE_SECONDS = 1.0
_TRIAL_SECONDS = 5
_NONE = f"neither {' nor '.join(_INHIBITORS)} is on the PATH"


class KeepAwake:
    def __init__(self) -> None:
        self._tried = False
        self._holder: subprocess.Popen[str] | None = None
        self._name = ""

    def set(self, wanted: bool, env: Mapping[str, str]) -> str | None:
        """Call it every few seconds. If the machine cannot be kept awake, one call per stretch of `wanted` says why."""
        first, self._tried = wanted and not self._tried, wanted
        if first:
            return self._hold(env)
        if not self._holder or (wanted and self._holder.poll() is None):
            return None
        holder, self._holder = self._holder, None
        said = _release(holder)
        return f"{self._name} exited with code {holder.returncode}{said and ': '}{said}" if wanted else None

    def _hold(self, env: Mapping[str, str]) -> str | None:
        if not (program := _inhibitor(env)):
            return _NONE
        self._name = Path(program).name
        try:
            self._holder = subprocess.Popen(
                [program, *_INHIBITORS[self._name], *_UNTIL_INPUT_ENDS],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=env,
                errors="replace",
                # Without a terminal, polkit cannot ask for a password.
                start_new_session=True,
            )
        except OSError as error:
            return f"cannot run {self._name}: {error.strerror}"
        return None


def why_it_may_sleep(env: Mapping[str, str]) -> str | None:
    """Tries it for a moment. None if the machine can be kept awake."""
    if not (program := _inhibitor(env)):
        return _NONE
    name = Path(program).name
    try:
        done = subprocess.run(
            [program, *_INHIBITORS[name], *_UNTIL_INPUT_ENDS],
            stdin=subprocess.DEVNULL, capture_output=True, env=env, errors="replace", start_new_session=True,
            timeout=_TRIAL_SECONDS,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired):
        return f"{name} cannot be run"
    said = done.stderr.strip().rpartition("\n")[2]
    return f"{name} fails{said and ': '}{said}" if done.returncode else None


def _inhibitor(env: Mapping[str, str]) -> str | None:
    path = os.pathsep.join(os.get_exec_path(env))
    return next(filter(None, (shutil.which(name, path=path) for name in _INHIBITORS)), None)


def _release(holder: subprocess.Popen[str]) -> str:
    """End it, and return the last line of its complaints."""
    with holder:
        try:
            _, said = holder.communicate(timeout=_RELEASE_SECONDS)
        except subprocess.TimeoutExpired:
            signal_group(holder.pid, signal.SIGKILL)
            return ""
    return said.strip().rpartition("\n")[2]
