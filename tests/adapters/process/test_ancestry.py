import os
import subprocess
import sys

import pytest

from laneherd.adapters.process.children import Child, Launch

ASK = (
    "from laneherd.adapters.process.ancestry import ancestry;"
    "print(next(each.supervises for each in ancestry() if each.supervises))"
)


@pytest.mark.anyio
async def test_a_child_finds_its_supervisor(tmp_path):
    child = Child(tmp_path.resolve() / "child")
    child.start(Launch([sys.executable, "-c", ASK], tmp_path, os.environ))
    await child.wait()
    assert child.stdout() == f"{child.directory}\n", child.stderr()


def test_a_supervisor_of_an_earlier_release_counts_too(tmp_path):
    (script := tmp_path / "adapters/supervisor.py").parent.mkdir()
    script.write_text(f"import subprocess, sys; subprocess.run([sys.executable, '-c', {ASK!r}], cwd='/')")
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == f"{tmp_path.resolve()}\n"
