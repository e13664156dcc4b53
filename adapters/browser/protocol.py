"""What the engine and the browser's program tell each other."""

from pydantic import BaseModel

NO_BROWSER, NO_START = 3, 4
"""Exit codes."""
FIELD, RECORD = "\0", "\x1e"


class Order(BaseModel):
    port: int = 0
    views: list[tuple[str, int]] = []
    """Without any, the browser only starts and ends."""
    timeout: float = 60
    hosts: list[str] = []
    """Patterns for all that a page may reach beside its server."""
    closed: list[str] = []
    """And for what it may not, even so."""
    has_own_sandbox: bool = True


class Facts(BaseModel):
    """Of one view, in `N.json` beside `N.png`.

    The page's own words go to standard output, where secrets are masked: a record for each view, with the fault, the
    address to which it led, and the errors. Here a secret such as "0" cannot garble anything.
    """

    status: int = 200
    is_blank: bool = False
    is_cut: bool = False
    is_busy: bool = False
