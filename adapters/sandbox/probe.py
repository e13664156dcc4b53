"""Finds this system's sandbox, and proves that it holds before anything relies on it."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core.text import one_line
from ..process.children import Launch
from .bubblewrap import Bubblewrap
from .launching import sandboxed
from .protocol import Policy, Rule, Sandbox
from .seatbelt import Seatbelt

_PATIENCE = 30
_TRY_AGAIN = 600
_TRIAL = "cat hidden/secret; echo made > guarded; echo made > open/file"
_PROVED: dict[Sandbox, "Sandbox | Unavailable"] = {}
_IS_REFUSED = re.compile(r"namespace|[ug]id map|not permitted|RTM_NEWADDR|mount")


@dataclass(frozen=True)
class Unavailable:
    cause: str
    advice: str
    since: float = 0


def working_sandbox(env: Mapping[str, str], *, afresh: bool = False) -> Sandbox | Unavailable:
    """One that has held once stays in use, so that no passing fault lets a program run outside it.

    With `afresh`, one that has failed is tried again at once.
    """
    if sys.platform == "darwin":
        sandbox = Seatbelt()
    elif program := shutil.which("bwrap", path=env.get("PATH", os.defpath)):
        sandbox = Bubblewrap(str(Path(program).resolve()))
    else:
        return Unavailable("bwrap is not on the PATH", "install bubblewrap, such as with: apt install bubblewrap")
    known = _PROVED.get(sandbox)
    if known is None or (isinstance(known, Unavailable) and (afresh or time.monotonic() > known.since + _TRY_AGAIN)):
        fault = _fault(sandbox)
        advice = sandbox.advice if _IS_REFUSED.search(fault or "") else f"mend that, or install {sandbox.name} again"
        known = Unavailable(f"{sandbox.name} {fault}", advice, time.monotonic()) if fault else sandbox
        _PROVED[sandbox] = known
    return known


def _fault(sandbox: Sandbox) -> str | None:
    with TemporaryDirectory(prefix="laneherd-probe-") as scratch:
        root = Path(scratch).resolve()
        for name in ("open", "hidden"):
            (root / name).mkdir()
        (root / "hidden/secret").write_text("secret")
        policy = Policy([Rule(root / "open", "write"), Rule(root / "hidden", "hide")])
        trial = sandboxed(sandbox, policy, Launch(["/bin/sh", "-c", _TRIAL], root, {"PATH": os.defpath}), {})
        try:
            done = subprocess.run(
                trial.argv, cwd=root, env=trial.env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE
            )
        except subprocess.TimeoutExpired:
            return f"has not started within {_PATIENCE} s"
        if not (root / "open/file").exists():
            return f"cannot start: {one_line(done.stderr.decode(errors='replace'), 300) or 'it gives no reason'}"
        if (root / "guarded").exists() or done.stdout:
            return "starts, but does not confine"
    return None
