"""The engine's two event loops: the API, and the flows.

Flows run on a thread of their own. There Prefect installs no signal handler, and nothing that it blocks on delays
the API. The engine has no orderly shutdown: every way of ending it is a crash, which the journal is built for.
"""

import asyncio
import logging
import os
import socket
import threading

import uvicorn

from ..adapters.process.environment import JOURNAL_URL
from ..adapters.system.home import LOOPBACK, Endpoints, Home
from ..deployments.guard import Guard
from ..deployments.memory import settle
from ..deployments.secret_blocks import stored_secret
from ..deployments.serving import serve
from ..engine.hosts.membership import take_up_journal
from ..engine.inbox.restarts import record_restarts
from ..engine.services import Services
from ..engine.steps.masks import masking_records
from ..journal.db.database import Journal
from ..journal.db.errors import JournalUnavailable
from .api.app import create_app


def run(home: Home, endpoints: Endpoints, guard: Guard) -> None:
    shared = guard.shared
    journal = Journal(os.environ[JOURNAL_URL] if shared else home.journal)
    try:
        take_up_journal(journal, endpoints.owner_token, shared)
    except JournalUnavailable as error:
        raise journal.refusal_for(error) from None
    services = Services(home, journal, endpoints.owner_token, stored_secret)
    guard.restore(services)
    logging.setLogRecordFactory(masking_records(services, logging.getLogRecordFactory()))
    listeners = [socket.create_server((LOOPBACK, endpoints.engine_port)), _door(home)]
    ready = threading.Event()
    settle()
    threading.Thread(target=_run_flows, args=(services, endpoints, guard, ready), name="flows", daemon=True).start()
    app = create_app(services, endpoints, ready.is_set)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    # Open pages and `watch` are always in the middle of a request, and cutting those off at the end is no fault.
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)

    async def answer() -> None:
        guard.loops.add()
        await server.serve(listeners)

    asyncio.run(answer())


def _door(home: Home) -> socket.socket:
    home.directory(home.door.parent.name)
    (draft := home.door.with_suffix(".new")).unlink(missing_ok=True)
    # A socket's path has about a hundred bytes, so it is named from the engine's own directory.
    door = socket.create_server(os.path.relpath(draft), family=socket.AF_UNIX)
    draft.replace(home.door)
    return door


def _run_flows(services: Services, endpoints: Endpoints, guard: Guard, ready: threading.Event) -> None:
    def begin() -> None:
        record_restarts(services, guard.ends)
        guard.serving()
        ready.set()

    async def work() -> None:
        guard.loops.add()
        await serve(services, endpoints, guard.shared, begin)

    try:
        asyncio.run(work())
    except BaseException as error:
        guard.excuse(error)
        logging.getLogger(__name__).exception("the engine cannot go on")
    finally:
        # An API with no flows behind it would look alive.
        os._exit(1)
