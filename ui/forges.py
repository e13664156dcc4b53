"""Settling which forge a project is on."""

from contextlib import suppress

from ..adapters.forges.api import Declined
from ..adapters.forges.finding import find_site
from ..core.errors import Refusal
from ..core.pulls import Site
from ..journal.notices import clear_notices
from ..journal.records import LIVE
from ..journal.transaction import Transaction
from ..tasks.hosting import connect
from ..tasks.services import Services


async def forge_for_start(services: Services, project: str, base: str) -> Site | None:
    """A token that is missing or wrong is refused now, and not found out in the night."""
    checkout = services.checkout(project)
    site = await find_site(checkout.git, checkout.config().forge)
    with services.journal.read() as tx:
        if site != (known := tx.watches.get(project).site) and _is_busy(tx, project):
            raise Refusal(
                f"work is under way on {_called(known)}, and the project's forge is now {_called(site)}",
                "set forge in .laneherd/config.yaml back until that work is merged or cancelled",
            )
    if site:
        connection = await connect(services, project, site)
        try:
            await connection.host.read({}, [])
        except Declined as declined:
            cause = f"{_called(site)} cannot be read: {declined.cause}"
            raise Refusal(cause, "check forge.repo, and that the token may use that repository") from None
        await connection.remote.fetch_base(base)
    return site


async def watch_from_now(services: Services, project: str) -> None:
    """For `up`, so that the owner's own pull requests are watched without a board."""
    checkout = services.checkout(project)
    # It is `start` that says what is wrong.
    with suppress(Refusal):
        if site := await find_site(checkout.git, checkout.config().forge):
            await connect(services, project, site)
        with services.journal.write() as tx:
            if not _is_busy(tx, project):
                use_forge(tx, project, site)


def use_forge(tx: Transaction, project: str, site: Site | None) -> None:
    """The numbers of another forge's pull requests mean nothing here."""
    before = tx.watches.get(project)
    if site != before.site:
        tx.pulls.delete(project=project)
        clear_notices(tx, f"{project}/forge")
        tx.watches.update(project, site=site, mark=None, bases={}, deploys=None, down_since=None)
    tx.watches.update(project, due=bool(site or before.site))


def _is_busy(tx: Transaction, project: str) -> bool:
    under_way = any(run.work for run in tx.runs.all(project=project, state=LIVE))
    return under_way or tx.boards.find(project=project, state="running") is not None


def _called(site: Site | None) -> str:
    return f"{site.url}/{site.repo}" if site else "the local forge"
