"""A hook's request to the engine. It gives up soon, and loads less than the command line's client."""

from pathlib import Path
from typing import Any

from ...adapters.process.disk import is_locked
from ...adapters.system.home import Home
from ..cli.wire import exchange


def query_engine(path: str, directory: Path, seconds: float) -> Any:
    """None when the engine is down, slow or refuses."""
    home = Home.current()
    endpoints = home.endpoints()
    # Whoever else listens on the engine's port gets no credential.
    if endpoints is None or not is_locked(home.lock("engine")):
        return None
    headers = {"authorization": f"Bearer {endpoints.owner_token}"}
    try:
        status, answer = exchange(endpoints.engine_port, "GET", path, headers, seconds, {"directory": bytes(directory)})
    except OSError:
        return None
    return answer if status == 200 else None
