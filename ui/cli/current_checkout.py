"""The checkout that a command is called in. Quick to import."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import NoRepository
from .event_loop import run_async

if TYPE_CHECKING:
    from ...adapters.project.checkout import Checkout


def checkout_here() -> "Checkout | None":
    from ...adapters.project.checkout import Checkout

    return run_async(Checkout.around(Path.cwd(), os.environ))


def require_checkout(instead: str = "git init") -> "Checkout":
    if (checkout := checkout_here()) is None:
        raise NoRepository(Path.cwd(), instead)
    return checkout
