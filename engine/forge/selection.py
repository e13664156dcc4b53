"""Settling which forge a project is on."""

from ...adapters.forges.hosted import ForgeConnection
from ...adapters.forges.selection import NoToken, find_site
from ...adapters.http.api import Declined, Unreachable
from ...core.errors import Refusal
from ...core.forge.pulls import Site
from ...journal.db.transaction import Transaction
from ...journal.hosts import schedules
from ...journal.records.runs import LIVE
from ...journal.requests import clear_notices
from ..services import Services
from ..steps.forge_access import connect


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
        try:
            await _try_out(await connect(services, project, site), site, base)
        except NoToken as missing:
            local = "or set `forge: {kind: local}` in .laneherd/config.yaml, to merge on this machine"
            raise Refusal(missing.lack, f"{missing.remedy}; {local}") from None
        except Unreachable as outage:
            raise Refusal(outage.cause, "check the network, the forge and the token, then start again") from None
        except Declined as declined:
            cause = f"{_called(site)} cannot be read: {declined.cause}"
            raise Refusal(cause, "check the token's scopes, that it may use that repository, and forge.repo") from None
    return site


async def watch_from_now(services: Services, project: str) -> None:
    """For `up` and `merge`, which need no board."""
    checkout = services.checkout(project)
    with services.journal.read() as tx:
        if _is_busy(tx, project) or not schedules(tx, project):
            return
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


async def _try_out(connection: ForgeConnection, site: Site, base: str) -> None:
    account = (await connection.host.read({}, [])).account
    # An app's token has no account that could be asked about.
    if not account.endswith("[bot]") and not await connection.host.may_write(account):
        raise Refusal(f"the token is {account}'s, who may not write to {site.repo}", "use a token that can push there")
    await connection.remote.fetch_base(base)


def _is_busy(tx: Transaction, project: str) -> bool:
    under_way = any(run.work for run in tx.runs.all(project=project, state=LIVE))
    return under_way or tx.boards.find(project=project, state="running") is not None


def _called(site: Site | None) -> str:
    return f"{site.url}/{site.repo}" if site else "the local forge"
