"""The half of the engine that talks to Prefect: the worker, the reconciler, and the loops that feed them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx
from filelock import Timeout
from prefect.client.orchestration import get_client
from sqlalchemy.exc import OperationalError

from ..adapters.system.home import Endpoints
from ..core.config.shared_section import BEAT, Shared
from ..engine.agents.health import HealthMonitor
from ..engine.agents.jobs import check_jobs
from ..engine.agents.sidebar import Sidebar
from ..engine.boards.hand_edits import notice_merges_by_hand
from ..engine.hosts.heartbeat import HostMonitor
from ..engine.hosts.stock_monitor import LOOK_EVERY, StockMonitor
from ..engine.inbox.chat import ChatSender
from ..engine.inbox.reminders import remind
from ..engine.lanes.base_moves import notice_all_base_moves
from ..engine.runs.triggers import catch_up, fire_on_events
from ..engine.services import Services
from ..journal.events import Subject, emit
from .cues import listen
from .daemon import Daemon
from .file_changes import FileChanges
from .pruning import prune_polls, trim_logs
from .reconciler import Reconciler
from .server import start_lock, start_server
from .staying_awake import StayingAwake
from .worker import Worker, is_worth_logging

_log = logging.getLogger(__name__)


async def serve(services: Services, endpoints: Endpoints, shared: Shared | None, ready: Callable[[], None]) -> None:
    # Each git command takes a thread, and a lane's commit hook may hold one for minutes.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
    logging.getLogger("prefect.flow_runs").addFilter(is_worth_logging)
    if shared is None:
        await _until_healthy(endpoints)
    async with get_client() as client, asyncio.TaskGroup() as loops:
        reconciler = Reconciler(services, client)
        async with Worker(services, reconciler) as worker:
            await worker.open_queue()
            await worker.close_orphans()
            (files := FileChanges(services)).look_at_settings()
            catch_up(services)
            ready()
            loops.create_task(_every(1, reconciler.keep_up))
            loops.create_task(_every(1, services.slumber.keep_watch))
            loops.create_task(_every(1, files.look))
            loops.create_task(_every(4, files.look_at_branches))
            loops.create_task(_every(2, worker.keep_taking))
            loops.create_task(_every(2, worker.keep_cancelling))
            loops.create_task(_every(5, partial(listen, worker.to_take, worker.to_cancel)))
            loops.create_task(_every(60, partial(prune_polls, client)))
            loops.create_task(_every(60, lambda: asyncio.to_thread(trim_logs, services.home)))
            loops.create_task(_every(1, reconciler.catalog.deploy_declared))
            loops.create_task(_every(1, ChatSender(services).keep_up))
            loops.create_task(_every(1, partial(_follow_events, services)))
            loops.create_task(_every(2, StayingAwake(services).look))
            loops.create_task(_every(1, (tender := HealthMonitor(services)).look))
            loops.create_task(_every(3600, tender.drop_old_logs))
            loops.create_task(_every(2, partial(check_jobs, services)))
            loops.create_task(_every(10, partial(remind, services)))
            loops.create_task(_every(30, partial(notice_merges_by_hand, services)))
            loops.create_task(_every(5, partial(notice_all_base_moves, services)))
            loops.create_task(_every(10, Sidebar(services).look))
            loops.create_task(_every(LOOK_EVERY, StockMonitor(services).look))
            if shared:
                loops.create_task(_every(BEAT, HostMonitor(services, shared.lost_after).look))
            else:
                loops.create_task(_every(5, partial(_revive_server, services, endpoints)))
            await _every(30, worker.sync_with_backend)


async def _every(seconds: float, work: Callable[[], Awaitable[object]]) -> None:
    while True:
        try:
            await work()
        except httpx.HTTPError as error:
            _log.warning("Prefect's server does not answer: %r", error)
        except OperationalError as error:
            _log.warning("The journal cannot be used: %s", error.orig)
        except Exception:
            _log.exception("a loop of the engine raised, and goes on")
        await asyncio.sleep(seconds)


async def _follow_events(services: Services) -> None:
    async for _ in services.journal.changes(5):
        fire_on_events(services)


async def _until_healthy(endpoints: Endpoints) -> None:
    async with httpx.AsyncClient(trust_env=False) as client:
        while True:
            with suppress(httpx.HTTPError):
                (await client.get(f"{endpoints.server_url}/api/health")).raise_for_status()
                return
            await asyncio.sleep(0.1)


async def _revive_server(services: Services, endpoints: Endpoints) -> None:
    server = Daemon(services.home, "server")
    if server.pid():
        return
    with suppress(Timeout), start_lock(services.home).acquire(blocking=False):
        if not server.pid():
            start_server(services.home, endpoints)
            with services.journal.write() as tx:
                for project in {board.project for board in tx.boards.all(state="running")}:
                    emit(tx, Subject(project), "server.restarted", f"Prefect's server had ended; see {server.log}")
            await asyncio.wait_for(_until_healthy(endpoints), 60)
