"""The dashboard's one-time sign-in links, and the session secret that a browser gets for one."""

import secrets
from typing import Literal

from ...journal.db.conditions import above, below
from ...journal.db.transaction import Transaction
from ...journal.records.inbox import PassRecord
from ..services import Services, token_hash

LINK_LASTS = 600
BROWSER_LASTS = 30 * 86400


def new_link(services: Services) -> str:
    """Returns its secret."""
    with services.journal.write() as tx:
        tx.passes.delete(expires=below(tx.now))
        return _issue(tx, "link", LINK_LASTS)


def sign_in(services: Services, link: str) -> str | None:
    """Spends the link's secret, and returns the browser's. None if the link is not good."""
    with services.journal.write() as tx:
        if not is_valid(tx, "link", link):
            return None
        tx.passes.delete(id=token_hash(link))
        return _issue(tx, "browser", BROWSER_LASTS)


def sign_out(services: Services) -> int:
    """Ends every pass. Returns how many browsers were signed in."""
    with services.journal.write() as tx:
        signed_in = tx.passes.all(expires=above(tx.now), kind="browser")
        tx.passes.delete()
    return len(signed_in)


def is_valid(tx: Transaction, kind: str, secret: str) -> bool:
    found = tx.passes.find(id=token_hash(secret), kind=kind)
    return found is not None and found.expires >= tx.now


def _issue(tx: Transaction, kind: Literal["link", "browser"], seconds: float) -> str:
    secret = secrets.token_urlsafe(32)
    tx.passes.add(PassRecord(id=token_hash(secret), kind=kind, expires=tx.now + seconds))
    return secret
