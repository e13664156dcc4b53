"""Checking previews and deploys, rather than only reporting them."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import suppress

from ...adapters.http.api import Unreachable
from ...adapters.http.client import knock
from ...adapters.http.faults import NoReply
from ...adapters.process.children import Child, Exited, Launch, Lost, Unstarted
from ...adapters.process.environment import credentials_in, for_children
from ...adapters.process.masking import Mask
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.pipelines.expressions import render_text, secrets_in
from ...core.text import quoted
from ...journal import hosts, probes
from ...journal.records.forge import ProbeRecord
from ..services import Services

ASK_EVERY = 5
PATIENCE = 10
Verdict = tuple[ProbeRecord, str | None]
"""A probe that has ended, and its fault."""


async def probe_all(services: Services, project: str) -> AsyncIterator[str]:
    """Yields what became of each. A target's smoke tests run one at a time, in order."""
    journal = services.journal
    with journal.write() as tx:
        lease = hosts.take_as_scheduler(tx, project, f"checks:{project}", "checks")
    asked: dict[int, float] = {}
    async for _ in journal.changes(0.5):
        with journal.read() as tx:
            pending, now = tx.probes.all(project=project, state="checking"), tx.now
        if not pending:
            return
        previews = [each for each in pending if each.kind == "preview" and asked.get(each.id, 0) + ASK_EVERY <= now]
        smoke = {each.target: each for each in reversed(pending) if each.kind == "smoke"}
        asked |= {each.id: now for each in previews}
        # The board tells of a config that cannot be read.
        with suppress(Refusal):
            config = services.checkout(project).config()
            looks = [_ask(each, config, now - services.sleep_log.since(each.since)) for each in previews] + [
                _smoke(services, each, config) for each in smoke.values()
            ]
            for probe, fault in filter(None, await asyncio.gather(*looks)):
                with journal.write(lease) as tx:
                    told = probes.end(tx, probe, fault)
                shutil.rmtree(_child(services, probe).directory, ignore_errors=True)
                yield told


async def _ask(probe: ProbeRecord, config: Config, now: float) -> Verdict | None:
    """A login page or a redirect is an answer. Hosts say 404 for what is not deployed yet."""
    try:
        status = (await knock("GET", probe.url, PATIENCE)).status
        if status < 500 and status != 404:
            return probe, None
        fault = f"it answers {status}"
    except NoReply as silence:
        fault = f"it does not answer: {silence}"
    limit = config.watch.previews.timeout
    return (probe, f"after {limit:g} s, {fault}") if now >= probe.since + limit else None


async def _smoke(services: Services, probe: ProbeRecord, config: Config) -> Verdict | None:
    child, command = _child(services, probe), config.watch.deploy.smoke.get(probe.target)
    match child.state():
        case Unstarted() if command is None:
            return probe, "its command has left the config"
        case Unstarted():
            return await _start(services, probe, config, child)
        case Lost():
            return probe, "its command was cut off"
        case Exited(code=0, timed_out=False):
            return probe, None
        case Exited() as ended:
            how = "timed out (lanes.command_timeout)" if ended.timed_out else f"failed with exit code {ended.code}"
            output = f" Its output, quoted:\n{quoted(said, 2000)}" if (said := child.stdout().strip()) else ""
            return probe, f"its command {how}.{output}"
        case _:
            return None


async def _start(services: Services, probe: ProbeRecord, config: Config, child: Child) -> Verdict | None:
    checkout = services.checkout(probe.project)
    try:
        secrets = {name: await services.secret(probe.project, name) or "" for name in secrets_in(config.lanes.env)}
    except Unreachable:
        return None
    if missing := [name for name, value in secrets.items() if not value]:
        return probe, f"its command did not run, since the secret {missing[0]} is not set"
    given = {name: render_text(text, {}, secrets.__getitem__) for name, text in config.lanes.env.items()}
    mask = Mask([*secrets.values(), *credentials_in(checkout.env, checkout.secrets(config))], shortest=1)
    place = {"LANEHERD_TARGET": probe.target, "LANEHERD_COMMIT": probe.commit, "LANEHERD_URL": probe.url}
    # With a token that belongs to no run, it cannot pass for the owner.
    env = for_children(checkout.env, checkout.secrets(config)) | given | place | {"LANEHERD_TOKEN": "smoke"}
    argv = ["sh", "-c", f"exec 2>&1\n{config.watch.deploy.smoke[probe.target]}"]
    child.start(Launch(argv, checkout.root, env, mask, config.lanes.command_timeout))
    return None


def _child(services: Services, probe: ProbeRecord) -> Child:
    return Child(services.home.directory("children") / "smoke" / str(probe.id))
