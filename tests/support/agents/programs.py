"""A PATH for a real agent."""

import os
import shutil
import sys
from pathlib import Path


def path_with(kind, root):
    """It has that agent, the programs of this Python (`laneherd` among them), git and the system's tools."""
    binary = os.environ.get(variable := f"LANEHERD_TEST_{kind.upper()}")
    assert binary, f"{variable} must be the path of the {kind} binary; `make test-real` sets it"
    (programs := root / "bin").mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, target in {kind: Path(binary).resolve(strict=True), "git": shutil.which("git")}.items():
        if not (programs / name).exists():
            (programs / name).symlink_to(target)
    return os.pathsep.join([str(programs), str(Path(sys.executable).parent), "/usr/bin", "/bin"])
