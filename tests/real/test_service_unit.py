"""The unit as systemd reads it. `verify` loads it into a manager of its own, and talks to no running one."""

import re
import shlex
import subprocess
import sys

import pytest

from laneherd.core.setup.login_units import Login, systemd_unit


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_systemd_accepts_the_unit_and_its_commands_get_odd_paths_whole(tmp_path):
    odd = tmp_path / '50%h of ${HOME}\'s "b\\in" ; é'
    odd.mkdir()
    (odd / "python").write_text('#!/bin/sh\nprintf "%s\\n" "$*" "$LANEHERD_HOME"\n')
    (odd / "python").chmod(0o755)
    unit = tmp_path / "laneherd.service"
    unit.write_text(systemd_unit(Login(str(odd / "python"), {"LANEHERD_HOME": str(odd)}, str(odd), "/bin/bash")))
    env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}

    def verify(**more):
        argv = ["systemd-analyze", "--user", "verify", unit]
        return subprocess.run(argv, env=env | more, capture_output=True, text=True, check=True)

    assert "laneherd" not in verify().stderr
    loaded = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    assert "KillMode: process" in loaded and "Restart: no" in loaded
    said = []
    for line in re.findall(r"Command Line: (.*)", loaded):
        # The dump is quoted for a shell. Only $$ is left for the moment of the start.
        argv = [word.replace("\\$", "$") for word in shlex.split(line)]
        assert not any("$" in word.replace("$$", "") for word in argv)
        output = subprocess.check_output([word.replace("$$", "$") for word in argv], env=env, text=True)
        said += output.splitlines()[-2:]
    assert said == ["-P -m laneherd up", str(odd), "-P -m laneherd down", str(odd)]
