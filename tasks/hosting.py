"""Reaching a project's hosted forge."""

import httpx

from ..adapters.forges.api import Unreachable
from ..adapters.forges.finding import NoToken, host_for, usual_token
from ..adapters.forges.hosted import Connection
from ..adapters.forges.remote import Remote
from ..core.expressions import secrets_in
from ..core.outcomes import Waiting
from ..core.pulls import Site
from ..journal.events import about_run
from ..journal.notices import raise_notice
from .call import LOOK_AGAIN, Call
from .services import Services

PATIENCE = 5 * 60


async def connect(services: Services, project: str, site: Site | None = None) -> Connection:
    """To the forge that the project's last `start` found, unless another is given."""
    with services.journal.read() as tx:
        site = site or tx.watches.get(project).site
    if site is None:
        raise Unreachable("the project no longer has a hosted forge")
    checkout = services.checkout(project)
    if names := secrets_in(checkout.config().forge.token):
        try:
            token = await services.secret(project, names[0])
        except httpx.HTTPError:
            raise Unreachable(f"the secret {names[0]} cannot be read while Prefect's server is down") from None
        if not token:
            raise NoToken(f"the secret {names[0]} is not set", "export it")
    else:
        token = await usual_token(site, checkout.env)
    key = site, token.strip()
    if key not in services.hosts:
        services.hosts[key] = host_for(*key, services.journal.clock)
    return Connection(services.hosts[key], Remote.of(checkout.git, *key, services.home.lock(f"fetch-{project}")))


def parked_by(call: Call, outage: Unreachable) -> Waiting:
    """The watcher tells of an outage once for all lanes. One that it cannot see, as of pushes, is told here."""
    since = call.remember("unreachable", lambda tx: tx.now)
    with call.write() as tx:
        watch = tx.watches.get(call.run.project)
        if tx.now >= since + PATIENCE and watch.down_since is None and outage.until is None:
            key = f"{call.run.id}/{call.key}#unreachable"
            raise_notice(tx, about_run(tx, call.run), key, "lane.parked", outage.cause)
    return Waiting(f"waits for the forge: {outage.cause}", parked=True, until=outage.until or call.now + LOOK_AGAIN)
