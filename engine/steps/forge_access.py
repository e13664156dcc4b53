"""Reaching a project's hosted forge."""

from ...adapters.forges.host import Host
from ...adapters.forges.hosted import ForgeConnection
from ...adapters.forges.remote import Remote
from ...adapters.forges.selection import NoToken, host_for, usual_token
from ...adapters.http.api import Unreachable
from ...core.forge.pulls import Pull, Remark, Site
from ...core.pipelines.expressions import secrets_in
from ...core.pipelines.outcomes import Waiting
from ...core.reasons import Reason
from ...journal.events import about_run
from ...journal.requests import clear_notices, raise_notice
from ..services import Services
from .call import LOOK_AGAIN, Call

PATIENCE = 5 * 60
FIRST_PAUSE = 5


async def connect(services: Services, project: str, site: Site | None = None) -> ForgeConnection:
    """To the forge that the project's last `start` found, unless another is given."""
    with services.journal.read() as tx:
        site = site or tx.watches.get(project).site
    if site is None:
        raise Unreachable("the project no longer has a hosted forge")
    checkout = services.checkout(project)
    if names := secrets_in(checkout.config().forge.token):
        if not (token := await services.secret(project, names[0])):
            raise NoToken(f"the secret {names[0]} is not set", "export it")
    else:
        token = await usual_token(site, checkout.env)
    key = site.place, token.strip()
    if key not in services.forges:
        services.forges[key] = host_for(*key, services.journal.clock)
    return ForgeConnection(services.forges[key], Remote.of(checkout.git, *key, services.home.lock(f"fetch-{project}")))


async def with_access(host: Host, pull: Pull, before: Pull | None, access: dict[str, bool]) -> Pull:
    """Trust is settled when a text comes in, and again when it is edited. `access` keeps the forge's answers."""
    settled = {(remark.id, remark.body): remark.writer for remark in before.remarks} if before else {}
    remarks: list[Remark] = []
    for remark in pull.remarks:
        if (writer := settled.get((remark.id, remark.body))) is None:
            if remark.author not in access:
                access[remark.author] = await host.may_write(remark.author)
            writer = access[remark.author]
        remarks.append(remark.model_copy(update={"writer": writer}))
    return pull.model_copy(update={"remarks": tuple(remarks)})


def parked_by(call: Call, outage: Unreachable) -> Waiting:
    """The watcher tells of an outage once for all lanes. One that it cannot see, as of pushes, is told here."""
    call.note("unreachable", since := call.recall("unreachable") or call.now)
    with call.write() as tx:
        watch = tx.watches.get(call.run.project)
        if tx.now >= since + PATIENCE and watch.down_since is None and outage.until is None:
            key = f"{call.run.id}/{call.key}#unreachable"
            raise_notice(tx, about_run(tx, call.run), key, "lane.parked", outage.cause)
    # An outage between two of the watcher's reads has no end that it could announce.
    pause = min(max(call.now - since, FIRST_PAUSE), LOOK_AGAIN)
    return Waiting(Reason.of("forge_down", cause=outage.cause), parked=True, until=outage.until or call.now + pause)


def got_through(call: Call) -> None:
    if call.run.work and call.recall("unreachable"):
        call.note("unreachable", None)
        with call.write() as tx:
            clear_notices(tx, f"{call.run.id}/{call.key}#unreachable")
