"""Where a project takes webhooks, and what has come of them."""

import errno
import os

from pydantic import BaseModel

from ...adapters.http.receiver import MAX_BODY, PATIENCE
from ...adapters.system.home import LOOPBACK
from ...adapters.system.ports import is_taken
from ...core.config.webhooks_section import Webhooks
from ...core.setup.findings import Finding, ok, warning
from ...core.text import counted
from ...core.times import timestamp
from ...core.webhooks.signatures import NAMES, Sender
from ...core.webhooks.tally import Count, Fault, Outcome, Tally
from ..services import Services
from .readers import readers_of

_REFUSALS: dict[Fault, str] = {
    "unsigned": "it has no signature; enter the secret in the webhook's settings",
    "unexpected": "it is from {name}, and the config has no webhooks.{sender}",
    "no secret": "it is from {name}, whose secret was not set",
    "wrong signature": "its signature is wrong; give {name} and laneherd the same secret",
    "too large": f"it has more than {MAX_BODY // 1_000_000} MB",
    "too slow": f"it took more than {PATIENCE:.0f} seconds",
    "malformed": "it is no whole HTTP request; have the tunnel forward to http://, not https://",
}


class SenderStatus(BaseModel):
    sender: Sender
    name: str
    secret: str
    is_set: bool
    reads: list[str]
    accepted: int
    repeated: int
    unrelated: int
    last: str | None


class Refused(BaseModel):
    fault: Fault
    why: str
    number: int
    last: str


class WebhookStatus(BaseModel):
    local: str
    url: str | None
    problem: str | None
    """Why the port is not open."""
    senders: list[SenderStatus]
    refused: list[Refused]


async def webhook_status(services: Services, project: str) -> WebhookStatus | None:
    """None if they are off."""
    if (settings := services.webhooks.get(project)) is None:
        return None
    tally = services.deliveries
    refused = [
        Refused(fault=fault, why=_why(sender, fault), number=count.number, last=timestamp(count.last))
        for (port, sender, fault), count in sorted(tally.refused.copy().items(), key=lambda item: -item[1].last)
        if port == settings.port
    ]
    return WebhookStatus(
        local=f"http://{LOOPBACK}:{settings.port}",
        url=settings.url,
        problem=_problem(tally, settings.port),
        senders=await _senders(services, project, settings),
        refused=refused,
    )


async def webhook_findings(services: Services, project: str) -> list[Finding]:
    """Strangers cause refusals too, so those are a warning only while nothing genuine has come."""
    if (status := await webhook_status(services, project)) is None:
        return []
    if status.problem:
        return [warning("webhooks", f"{status.local} cannot be opened: {status.problem}", "change webhooks.port")]
    genuine = sum(each.accepted + each.unrelated for each in status.senders)
    if status.refused and not genuine:
        return [warning("webhooks", f"every delivery was refused: {status.refused[0].why}", "laneherd webhooks")]
    return [ok("webhooks", f"{status.local} has taken {counted(genuine, 'delivery', 'deliveries')}")]


def _problem(tally: Tally, port: int) -> str | None:
    """Just after an edit the listener has not tried the port, and a tunnel to it would expose another program."""
    if port in tally.ports:
        return tally.ports[port]
    return os.strerror(errno.EADDRINUSE) if is_taken(port) else None


async def _senders(services: Services, project: str, settings: Webhooks) -> list[SenderStatus]:
    readers, found = readers_of(services, project), list[SenderStatus]()
    outcomes: tuple[Outcome, ...] = ("accepted", "repeated", "unrelated")
    for sender, secret in settings.secrets.items():
        counts = [services.deliveries.genuine.get((project, sender, outcome), Count()) for outcome in outcomes]
        accepted, repeated, unrelated = counts
        found.append(
            SenderStatus(
                sender=sender,
                name=NAMES[sender],
                secret=secret,
                is_set=bool((await services.secret(project, secret) or "").strip()),
                reads=[each.title for each in readers if each.sender == sender],
                accepted=accepted.number,
                repeated=repeated.number,
                unrelated=unrelated.number,
                last=timestamp(last) if (last := max(each.last for each in counts)) else None,
            )
        )
    return found


def _why(sender: Sender | None, fault: Fault) -> str:
    return _REFUSALS[fault].format(sender=sender, name=sender and NAMES[sender])
