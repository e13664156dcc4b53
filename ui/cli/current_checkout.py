"""The checkout that a command is called in."""

import os
from pathlib import Path

from ...adapters.project.checkout import Checkout
from ...core.errors import NoRepository
from .event_loop import run_async


def checkout_here() -> Checkout | None:
    return run_async(Checkout.around(Path.cwd(), os.environ))


def require_checkout(instead: str = "git init") -> Checkout:
    if (checkout := checkout_here()) is None:
        raise NoRepository(Path.cwd(), instead)
    return checkout
