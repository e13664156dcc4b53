"""up, down, env and ui."""

import os
import shlex
import sys
from pathlib import Path

from ....adapters.system.home import Endpoints, Home
from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....deployments.daemon import Daemon
from ..caller import local_caller
from ..client import Client, EngineDown
from ..output import show
from .options import Json


def up(as_json: Json = False) -> None:
    """Start the Prefect server and the engine, and hand this shell's environment to this project."""
    from ..lifecycle import arrival, bring_up

    client = Client()
    endpoints, pids = bring_up(client)
    # A herd inside a lane is for other repositories than the lane's own.
    here = client.home.path if local_caller(changing=Path.cwd()).kind == "lane" else Path.cwd()
    for root in client.post("/projects", arrival(here)):
        print(f"{root} goes on in the engine's own environment, until you run laneherd up there.", file=sys.stderr)
    data = {"url": endpoints.server_url, "engine_url": endpoints.engine_url, "pids": pids}
    show(data, f"The engine is running. Prefect's UI is at {endpoints.server_url}; laneherd ui opens it.", as_json)


def down(as_json: Json = False) -> None:
    """Stop the engine and the Prefect server. Agents finish their turn, dev servers stay, and `up` goes on."""
    from ..lifecycle import bring_down

    pids = bring_down(Home.current())
    told = "The engine is stopped. An agent that is at work finishes its turn; laneherd up goes on from there."
    show({"pids": pids}, told if any(pids.values()) else "The engine was not running.", as_json)


def env(as_json: Json = False) -> None:
    """Print the exports that point the stock `prefect` command at laneherd's server."""
    from ....deployments.server import client_variables

    variables = client_variables(_running_server())
    show(variables, "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()), as_json)


def ui(as_json: Json = False) -> None:
    """Open Prefect's UI in a browser, and print its password."""
    import webbrowser

    endpoints = _running_server()
    data = {"url": endpoints.server_url, "password": endpoints.server_auth}
    show(data, f"Prefect's UI: {data['url']}\nPassword: {data['password']}", as_json)
    if not as_json:
        webbrowser.open(endpoints.server_url)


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
