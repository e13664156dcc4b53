"""What systemd and launchd are given to start the engine at login.

Either runs `laneherd up` once, and leaves restarts to the watchdog, which has the projects' environments. So
`laneherd down` stays down, and children outlive the unit.
"""

import plistlib
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..documents.seals import sealed
from ..errors import Refusal

LABEL = "laneherd"
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh", "fish")
"""Those that read the script below alike."""


@dataclass(frozen=True)
class Login:
    python: str
    variables: Mapping[str, str]
    """They say where things are, and none is a secret."""
    path: str
    shell: str

    def argv(self, command: str) -> list[str]:
        """A login shell, for the secrets of the user's profile. The PATH of an interactive one comes after its own."""
        folders = [folder for folder in dict.fromkeys(self.path.split(":")) if folder.startswith("/")]
        exports = [f"{name}={shlex.quote(value)}" for name, value in self.variables.items()]
        if folders:
            exports.append(f'PATH="$PATH":{shlex.quote(":".join(folders))}')
        # In a home directory that is a repository, `up` would make a project of it.
        script = f"export {' '.join(exports)}; cd /; exec {shlex.quote(self.python)} -P -m laneherd {command}"
        argv = [self.shell if PurePosixPath(self.shell).name in _SHELLS else "/bin/sh", "-l", "-c", script]
        if not "".join(argv).isprintable():
            raise Refusal(
                "a path that the service needs has a line break, or a character that is not text",
                "look at PATH, LANEHERD_HOME, XDG_CONFIG_HOME and where laneherd is installed",
            )
        return argv


def systemd_unit(login: Login) -> str:
    return sealed(f"""\
[Unit]
Description=laneherd's engine

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={_command_line(login.argv("up"))}
ExecStop={_command_line(login.argv("down"))}
# Agents and commands outlive the engine, and one that runs out of memory is no reason to stop it.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
""")


def launchd_agent(login: Login, log: str) -> str:
    job = {
        "Label": LABEL,
        "ProgramArguments": login.argv("up"),
        "RunAtLoad": True,
        "AbandonProcessGroup": True,
        # Else launchd throttles the job, and with it every build that a lane runs.
        "ProcessType": "Interactive",
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    return sealed(plistlib.dumps(job).decode(), "<!-- {} -->")


def _command_line(argv: list[str]) -> str:
    """Through env, since systemd reads the first word by other rules than the rest."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
    return " ".join(["/usr/bin/env", *(f'"{word.translate(escapes)}"' for word in argv)])
