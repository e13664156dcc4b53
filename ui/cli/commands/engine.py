"""up, down, env and ui, and service, which has the engine started at login."""

import os
import shlex
from pathlib import Path

from typer import Typer

from ....adapters.system.home import Endpoints, Home
from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....deployments.daemon import Daemon
from ..caller import local_caller, start_request
from ..client import Client, EngineDown
from ..output import AS_JSON, say_aside, show

service = Typer(help="Start the engine at login, through systemd or launchd.")


def up() -> None:
    """Start the Prefect server, the engine and its watchdog, and hand this shell's environment to this project."""

    client = Client()
    running = client.bring_up()
    # A herd inside a lane is for other repositories than the lane's own.
    here = client.home.path if local_caller(changing=Path.cwd()).kind == "lane" else Path.cwd()
    for root in client.post("/projects", start_request(here)):
        say_aside(f"{root} goes on in the engine's own environment, until you run laneherd up there.")
    show(running, f"The engine is running. Prefect's UI is at {running['url']}; laneherd ui opens it.")


def down() -> None:
    """Stop the engine and its Prefect server. Agents finish their turn, dev servers stay, and `up` continues."""
    from ....deployments.lifecycle import bring_down

    refuse_lanes(local_caller(), "stop the engine")
    pids = bring_down(Home.current())
    told = "The engine is stopped. An agent that is at work finishes its turn; laneherd up goes on from there."
    show({"pids": pids}, told if any(pids.values()) else "The engine was not running.")


def env() -> None:
    """Print the exports that point the stock `prefect` command at laneherd's server."""
    from ....deployments.server import client_variables

    variables = client_variables(_running_server())
    show(variables, "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))


def ui() -> None:
    """Open Prefect's UI in a browser, and print its password."""
    import webbrowser

    endpoints = _running_server()
    data = {"url": endpoints.server_url, "password": endpoints.server_auth}
    show(data, f"Prefect's UI: {data['url']}\nPassword: {data['password']}")
    if not AS_JSON.get():
        webbrowser.open(endpoints.server_url)


@service.command()
def install() -> None:
    """Have the engine started at each login, with your login shell's environment."""
    from ....adapters.system.login_service import install_service

    refuse_lanes(local_caller(changing=Path.home()), "install the service")
    manager, login, action = install_service(home := Home.current(), os.environ)
    told = f"{manager.file} is {action}. From your next login on, {manager.name} starts the engine."
    told += f"\nIt gets the secrets that the profile of {login.argv('up')[0]} exports, and none of this shell's."
    told += "" if Daemon(home, "engine").pid() else "\nNext: laneherd up starts it now"
    show({"manager": manager.name, "file": str(manager.file), "action": action}, told)


@service.command()
def status() -> None:
    """Say whether the engine starts at login, and whether it is running."""
    from ....adapters.project.sealed_files import seal_state
    from ....adapters.system.login_service import service_manager

    manager = service_manager()
    found = seal_state(manager.file)
    running = any(Daemon(Home.current(), name).pid() for name in ("engine", "watchdog"))
    enabled = found != "absent" and manager.is_enabled()
    if found == "absent":
        told = "The service is not installed."
    else:
        told = "The engine starts at login" if enabled else f"The service is disabled in {manager.name}"
        told += f": {manager.file}{', which is edited' if found == 'edited' else ''}."
    data = {"manager": manager.name, "file": str(manager.file), "installed": found != "absent"}
    data |= {"edited": found == "edited", "enabled": enabled, "running": running}
    show(data, f"{told} The engine is {'running' if running else 'not running'}.")


@service.command()
def uninstall() -> None:
    """Stop starting the engine at login. One that is running goes on."""
    from ....adapters.system.login_service import remove_service

    refuse_lanes(local_caller(changing=Path.home()), "remove the service")
    manager, was_there = remove_service()
    action, told = ("removed", f"{manager.file} is removed.") if was_there else ("absent", "It is not installed.")
    show({"manager": manager.name, "file": str(manager.file), "action": action}, told)


def _running_server() -> Endpoints:
    refuse_lanes(caller := local_caller(), "have the Prefect server's credential")
    if caller.kind != "owner":
        raise Refusal("Prefect's forms decide as the owner, so no coordinator gets its credential", "ask the owner")
    home = Home.current()
    endpoints = home.endpoints()
    if endpoints and endpoints.shared_server:
        from ....adapters.system.shared_config import credentials, read_shared

        if shared := read_shared(os.environ):
            return endpoints._replace(server_auth=credentials(shared, os.environ).prefect_auth)
    if endpoints is None or not Daemon(home, "server").pid():
        raise EngineDown
    return endpoints
