"""context."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument

from ..caller import caller_environment, local_caller
from ..client import Client
from ..output import Data, context_text, show, table
from .options import As, Json


def context(
    name: Annotated[str | None, Argument(metavar="NAME", help="An agent or a lane; else the caller, else all.")] = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Show how full an agent's context is."""
    client = Client(coordinator)
    if name is None and (own := tell_own_context(client)):
        show(own, context_text(own), as_json)
        return
    found = client.get("/context", directory=Path.cwd(), name=name, own=caller_environment().get("LANEHERD_AGENT"))
    if found and (name or local_caller().kind == "lane"):
        [reading] = found.values()
        show(reading, context_text(reading), as_json)
    else:
        rows = [[name, context_text(reading)] for name, reading in found.items()]
        show(found, table(rows, "") or "There is no agent here.", as_json)


def tell_own_context(client: Client) -> Data | None:
    """None unless the caller is an agent that laneherd did not start, which is how a coordinator is known."""
    from ....adapters.agents import own_session

    if local_caller().kind == "lane" or not (own := own_session(os.environ)):
        return None
    kind, session, vitals = own
    if vitals.fill is None:
        return None
    return client.post(
        "/context", {"directory": str(Path.cwd()), "kind": kind, "session": session, **vars(vitals.fill)}
    )
