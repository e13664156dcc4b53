"""Lines of JSON, as Claude Code prints and logs them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any


def events(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    # Wrappers and version managers print too, and a log's last line may be half written.
    for line in lines:
        if line.startswith(b"{"):
            with suppress(ValueError):
                yield json.loads(line)
