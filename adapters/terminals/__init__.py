"""Picks the adapter for a terminal."""

from collections.abc import Mapping
from importlib import import_module

from ..home import Home
from .protocol import Terminal


def terminal_named(name: str, home: Home, env: Mapping[str, str]) -> Terminal:
    adapter: type[Terminal] = getattr(import_module(f".{name}", __name__), name.capitalize())
    return adapter(home, env)
