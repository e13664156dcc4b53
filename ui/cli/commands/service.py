"""service install, status and uninstall. None needs the engine, and none starts or stops it."""

import os
import sys
from pathlib import Path

from typer import Typer

from ....adapters.system.home import Home
from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....deployments.daemon import Daemon
from ..caller import local_caller
from ..output import show
from .options import Json

service = Typer(help="Start the engine at login, through systemd or launchd.", no_args_is_help=True)


@service.command()
def install(as_json: Json = False) -> None:
    """Have the engine started at each login, with your login shell's environment."""
    from ....adapters.project.sealed_files import write_sealed
    from ....adapters.system.login_service import service_manager
    from ....core.setup.login_units import Login

    refuse_lanes(local_caller(changing=Path.home()), "install the service")
    manager, home = service_manager(), Home.current()
    variables = {"LANEHERD_HOME": str(home.path)}
    if config := os.environ.get("XDG_CONFIG_HOME"):
        variables["XDG_CONFIG_HOME"] = str(Path(config).absolute())
    login = Login(sys.executable, variables, os.environ.get("PATH", ""), os.environ.get("SHELL", ""))
    text = manager.text(login, home)
    # Where no manager answers, nothing is written.
    manager.is_enabled()
    action = write_sealed(manager.file, text, "move it away, then run: laneherd service install")
    manager.enable()
    told = f"{manager.file} is {action}. From your next login on, {manager.name} starts the engine."
    told += f"\nIt gets the secrets that the profile of {login.argv('up')[0]} exports, and none of this shell's."
    told += "" if Daemon(home, "engine").pid() else "\nNext: laneherd up starts it now"
    show({"manager": manager.name, "file": str(manager.file), "action": action}, told, as_json)


@service.command()
def status(as_json: Json = False) -> None:
    """Say whether the engine starts at login, and whether it is running."""
    from ....adapters.project.sealed_files import standing
    from ....adapters.system.login_service import service_manager

    manager = service_manager()
    found, running = standing(manager.file), bool(Daemon(Home.current(), "engine").pid())
    enabled = found != "absent" and manager.is_enabled()
    if found == "absent":
        told = "The service is not installed."
    else:
        told = "The engine starts at login" if enabled else f"The service is disabled in {manager.name}"
        told += f": {manager.file}{', which is edited' * (found == 'edited')}."
    data = {"manager": manager.name, "file": str(manager.file), "installed": found != "absent"}
    data |= {"edited": found == "edited", "enabled": enabled, "running": running}
    show(data, f"{told} The engine is {'running' if running else 'not running'}.", as_json)


@service.command()
def uninstall(as_json: Json = False) -> None:
    """Stop starting the engine at login. One that is running goes on."""
    from ....adapters.project.sealed_files import standing
    from ....adapters.system.login_service import service_manager

    refuse_lanes(local_caller(changing=Path.home()), "remove the service")
    manager = service_manager()
    if (found := standing(manager.file)) == "edited":
        by_hand = f"run systemctl --user disable {manager.file.name}, and " * (manager.name == "systemd")
        raise Refusal(f"{manager.file} is not as laneherd wrote it, and is left alone", f"{by_hand}remove it yourself")
    if found == "ours":
        manager.disable()
        manager.file.unlink()
    action, told = ("removed", f"{manager.file} is removed.") if found == "ours" else ("absent", "It is not installed.")
    show({"manager": manager.name, "file": str(manager.file), "action": action}, told, as_json)
