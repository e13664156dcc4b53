"""A look at the engine that gives up soon, and spares a hook the loading of httpx."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from ...adapters.home import LOOPBACK, Home, is_locked


def glance(path: str, directory: Path, seconds: float) -> Any:
    """None when the engine is down, slow or refuses."""
    home = Home.current()
    endpoints = home.endpoints()
    # Whoever else listens on the engine's port gets no credential.
    if endpoints is None or not is_locked(home.lock("engine")):
        return None
    try:
        with closing(HTTPConnection(LOOPBACK, endpoints.engine_port, timeout=seconds)) as connection:
            headers = {"authorization": f"Bearer {endpoints.owner_token}"}
            connection.request("GET", f"{path}?{urlencode({'directory': bytes(directory)})}", headers=headers)
            response = connection.getresponse()
            return json.load(response) if response.status == 200 else None
    except (OSError, HTTPException):
        return None
