"""The half of the engine that talks to Prefect: its start, and the list of all that it does periodically."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from prefect.client.orchestration import get_client

from ..adapters.system.home import Endpoints
from ..core.config.shared_section import BEAT, Shared
from ..engine.agents.health import HealthMonitor
from ..engine.agents.jobs import check_jobs
from ..engine.agents.sidebar import Sidebar
from ..engine.boards.hand_edits import notice_merges_by_hand
from ..engine.history.pruning import Pruner
from ..engine.hosts.heartbeat import HostMonitor
from ..engine.hosts.staying_awake import StayingAwake
from ..engine.hosts.stock_monitor import LOOK_EVERY, StockMonitor
from ..engine.inbox.chat import ChatSender
from ..engine.inbox.reminders import remind
from ..engine.lanes.base_moves import notice_all_base_moves
from ..engine.projects.file_changes import FileChanges
from ..engine.runs.triggers import catch_up, fire_on_events
from ..engine.services import Services
from ..engine.webhooks.listener import WebhookListener
from .cues import listen
from .periodic import every
from .pruning import prune_polls, trim_logs
from .reconciler import Reconciler
from .server_monitor import ServerMonitor
from .worker import HORIZON, Worker, is_worth_logging


async def serve(services: Services, endpoints: Endpoints, shared: Shared | None, ready: Callable[[], None]) -> None:
    # Each git command takes a thread, and a lane's commit hook may hold one for minutes.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
    logging.getLogger("prefect.flow_runs").addFilter(is_worth_logging)
    server, periodic = ServerMonitor(services, endpoints), list[Awaitable[object]]()
    if shared is None:
        # Already now, since a server that hangs would hold up the rest of the start.
        periodic.append(asyncio.create_task(every(15, server.end_if_hung)))
        await server.until_it_answers()
    async with get_client() as client:
        reconciler, files = Reconciler(services, client), FileChanges(services)
        async with Worker(services, reconciler) as worker:
            await worker.open_queue()
            await worker.close_orphans()
            files.look_at_settings()
            catch_up(services)
            ready()
            health, commit = HealthMonitor(services), services.journal.changes
            webhooks = WebhookListener(services)
            periodic += [
                # Flows
                every(1, reconciler.execute_due, or_on=commit),
                every(1, reconciler.catalog.deploy_declared),
                every(5, partial(fire_on_events, services), or_on=commit),
                every(1, webhooks.look, or_on=webhooks.looks),
                # Prefect's server
                every(HORIZON, worker.take_scheduled, or_on=worker.to_take.looks),
                every(60, worker.follow_cancellations, or_on=worker.to_cancel.looks),
                every(5, partial(listen, worker.to_take, worker.to_cancel)),
                every(30, worker.sync_with_backend),
                every(60, partial(prune_polls, client)),
                every(86400, reconciler.catalog.drop_those_of_old_boards),
                # What people do by hand
                every(1, files.look),
                every(4, files.look_at_branches),
                every(5, partial(notice_all_base_moves, services)),
                every(30, partial(notice_merges_by_hand, services)),
                # Agents and long jobs
                every(1, health.look),
                every(2, partial(check_jobs, services)),
                every(10, Sidebar(services).look),
                every(3600, health.drop_old_logs),
                # The inbox
                every(1, ChatSender(services).look, or_on=commit),
                every(10, partial(remind, services)),
                # This host and the others
                every(1, services.sleep_log.look),
                every(2, StayingAwake(services).look),
                every(60, lambda: asyncio.to_thread(trim_logs, services.home)),
                every(60, Pruner(services).look),
                every(LOOK_EVERY, StockMonitor(services).look),
                every(BEAT, HostMonitor(services, shared.lost_after).look) if shared else every(5, server.revive),
            ]
            await asyncio.gather(*periodic)
