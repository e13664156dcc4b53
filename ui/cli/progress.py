"""Showing that something slow is under way."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

from ...core.text import one_line


@contextmanager
def progress() -> Generator[Callable[[str], None]]:
    """Yields what takes the name of each stage. Only a terminal sees them, and they leave no trace there."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda stage: status.update(Text(one_line(stage)))
