"""A pipeline or a source in a process of its own, which has the journal and a checkout but no engine."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...adapters.process.disk import write_atomically
from ...adapters.process.environment import JOURNAL_URL
from ...adapters.project.checkout import Checkout
from ...adapters.system.home import Home
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...journal import orders, stock
from ...journal.db.database import Journal
from ...journal.db.errors import JournalError
from ...journal.db.versions import LATEST
from ...journal.due import overdue, wake_run
from ...journal.leases import Fenced, Lease
from ...journal.records.runs import RunRecord
from ...journal.sources import source_id
from ...sources.files import project_sources
from ..runs.execution import execute
from ..runs.frame import Perform
from ..services import Services
from ..sources.poll import poll_found, version_of
from ..steps.launch import choices_of, prepare, require_agents
from .stock_monitor import LOOK_EVERY

_log = logging.getLogger(__name__)


class StockServices(Services):
    """For one project."""

    def __init__(
        self,
        home: Home,
        env: Mapping[str, str],
        project: str,
        root: str,
        stored_secret: Callable[[str], Awaitable[str | None]],
    ) -> None:
        if not env.get(JOURNAL_URL):
            raise Refusal(f"the worker has no {JOURNAL_URL}", "set it in the environment of prefect worker start")
        if not (directory := Path(root).expanduser()).is_dir():
            raise Refusal(f"the worker has no checkout at {root}", "clone the project there, or change `root`")
        # Each flow run is a new process, so one would be the first to meet an upgrade, under an engine that runs on.
        journal, token = Journal(env[JOURNAL_URL], migrate=False), _token(home)
        if journal.version != LATEST:
            journal.close()
            found = f"has version {journal.version}, and its laneherd needs {LATEST}" if journal.version else "is empty"
            raise Refusal(
                f"the worker's journal {found}",
                f"check {JOURNAL_URL}; after an upgrade, on the engine's machine: laneherd down, then laneherd up",
            )
        with journal.read() as tx:
            if not tx.projects.find(id=project):
                cause = f"the worker's journal has no project {project}"
                raise Refusal(cause, f"give the worker the engine's journal as {JOURNAL_URL}, or export again")
        # The name stands for the home, which holds the children.
        journal.here = f"{stock.STOCK}{socket.gethostname()}:{short_hash(token)[:6]}"
        super().__init__(home, journal, token, stored_secret)
        self.project = project
        self.own = Checkout(directory.resolve(), {name: value for name, value in env.items() if name != JOURNAL_URL})

    def checkout(self, project: str) -> Checkout:
        return self.own


async def poll(services: StockServices, name: str) -> tuple[bool, str]:
    """Which sources there are is the engine's to say: a checkout that lags must not change that."""
    with services.journal.read() as tx:
        record = tx.sources.find(id=source_id(services.project, name), removed=False)
    found = project_sources(services.own).get(name)
    if record is None:
        raise Refusal(f'the engine has no source "{name}"', "run laneherd up in the project, or delete this deployment")
    if found is None or version_of(found.read) != record.version:
        raise Refusal(f"the worker's {record.file} is not the engine's", "bring both checkouts to the same commit")
    return await poll_found(services, record.id, found)


def begin(services: StockServices, flow_run: str, pipeline: str, inputs: Mapping[str, Any]) -> tuple[str, Lease]:
    """A flow run has one run, however often it is retried."""
    with services.journal.write() as tx:
        if run := tx.runs.find(flow_run=flow_run):
            stock.take_up(tx, run)
            return run.id, stock.renew_lease(tx, run.id)
    launch = prepare(services.own, pipeline, inputs)
    require_agents(services.own, choices_of(launch.loaded.definition, services.own.config()))
    with services.journal.write() as tx:
        run = tx.runs.find(flow_run=flow_run) or launch.start(tx, services.project, flow_run=flow_run)
        return run.id, stock.renew_lease(tx, run.id)


def call_off(services: StockServices, flow_run: str, reason: str) -> tuple[str, Lease] | None:
    """None when this worker has nothing to end."""
    with services.journal.write() as tx:
        run = tx.runs.find(flow_run=flow_run, ended=None)
        if run and not (run.cancels and run.hurried):
            orders.cancel(tx, tx.runs.update(run.id, archived=False), reason, now=True)
        return (run.id, stock.renew_lease(tx, run.id)) if run and run.host == tx.here else None


async def carry(
    services: StockServices, id: str, lease: Lease, perform: Perform, resting: Callable[[RunRecord], bool]
) -> RunRecord | None:
    """To its end, or to a wait for which `resting` says False. None when a retry has taken it over meanwhile."""
    journal, work = services.journal, asyncio.create_task(_through_waits(services, id, perform, resting))
    try:
        while not (await asyncio.wait([work], timeout=LOOK_EVERY))[0]:
            with suppress(JournalError), journal.write(lease) as tx:
                lease = stock.renew_lease(tx, id)
        return work.result()
    except Fenced:
        return None
    finally:
        work.cancel()
        await asyncio.wait([work])
        with suppress(Fenced), journal.write(lease) as tx:
            stock.release_lease(tx, id)


async def _through_waits(
    services: Services, id: str, perform: Perform, resting: Callable[[RunRecord], bool]
) -> RunRecord:
    while True:
        try:
            run = await execute(services, id, perform)
            if run.ended is not None or not resting(run):
                return run
            await _until_due(services.journal, id)
        except JournalError as error:
            _log.warning("the journal does not answer (%s), and is tried again", type(error).__name__)
            await asyncio.sleep(LOOK_EVERY)


async def _until_due(journal: Journal, id: str) -> None:
    async for _ in journal.changes(1):
        with journal.read() as tx:
            run, late = tx.runs.get(id), id in overdue(tx)
        if run.state == "running" or run.ended is not None:
            return
        if late:
            with journal.write() as tx:
                wake_run(tx, id)


def _token(home: Home) -> str:
    with FileLock(home.lock("token")):
        if not (file := home.path / "token").exists():
            write_atomically(file, secrets.token_hex(32))
        return file.read_text()
