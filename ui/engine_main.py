"""The engine's entry point.

Flows run on a thread of their own. There Prefect installs no signal handler, and nothing that it blocks on delays
the API. The engine has no orderly shutdown: every way of ending it is a crash, which the journal is built for.
"""

import asyncio
import logging
import os
import resource
import socket
import threading
from contextlib import suppress

import uvicorn

from ..adapters.process.engine_mark import mark_descendants
from ..adapters.process.environment import JOURNAL_URL
from ..adapters.system.home import LOOPBACK, Endpoints, Home
from ..adapters.system.shared_config import read_shared
from ..core.config.shared_section import Shared
from ..core.errors import Refusal
from ..core.text import one_line
from ..deployments.memory import keep_small, settle
from ..deployments.secret_blocks import stored_secret
from ..deployments.serving import serve
from ..engine.hosts.membership import take_up_journal
from ..engine.services import Services
from ..engine.steps.masks import masking_records
from ..journal.db.database import Journal
from ..journal.db.errors import JournalUnavailable
from .api.app import create_app

OPEN_FILES = 10_240


def main() -> None:
    keep_small()
    home = Home.current()
    mark_descendants(home)
    endpoints = home.endpoints()
    if endpoints is None:
        raise SystemExit("the engine is started by: laneherd up")
    # A running flow holds several descriptors, and macOS allows 256 at first.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))
    shared = read_shared(os.environ) if endpoints.shared_server else None
    journal = Journal(os.environ[JOURNAL_URL] if shared else home.journal)
    try:
        take_up_journal(journal, endpoints.owner_token, shared)
    except JournalUnavailable as error:
        raise journal.refusal_for(error) from None
    services = Services(home, journal, endpoints.owner_token, stored_secret)
    logging.setLogRecordFactory(masking_records(services, logging.getLogRecordFactory()))
    listeners = [socket.create_server((LOOPBACK, endpoints.engine_port)), _door(home)]
    ready = threading.Event()
    settle()
    threading.Thread(target=_run_flows, args=(services, endpoints, shared, ready), name="flows", daemon=True).start()
    app = create_app(services, endpoints, ready.is_set)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    server.run(listeners)


def _door(home: Home) -> socket.socket:
    home.directory(home.door.parent.name)
    (draft := home.door.with_suffix(".new")).unlink(missing_ok=True)
    # A socket's path has about a hundred bytes, so it is named from the engine's own directory.
    door = socket.create_server(os.path.relpath(draft), family=socket.AF_UNIX)
    draft.replace(home.door)
    return door


def _run_flows(services: Services, endpoints: Endpoints, shared: Shared | None, ready: threading.Event) -> None:
    try:
        asyncio.run(serve(services, endpoints, shared, ready.set))
    except BaseException:
        logging.getLogger(__name__).exception("the engine cannot go on")
    # An API with no flows behind it would look alive.
    os._exit(1)


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        # `up` passes on the last two lines of the log.
        raise SystemExit(f"{one_line(refusal.cause, 1000)}\nNext: {refusal.next}") from None
