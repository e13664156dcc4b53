"""The engine's entry point.

Flows run on a thread of their own. There Prefect installs no signal handler, and nothing that it blocks on delays
the API. The engine has no orderly shutdown: every way of ending it is a crash, which the journal is built for.
"""

import asyncio
import gc
import logging
import os
import resource
import threading
from contextlib import suppress

import uvicorn

from ..adapters.home import LOOPBACK, Endpoints, Home
from ..deployments.secret_blocks import stored_secret
from ..deployments.serving import serve
from ..journal.database import Journal
from ..journal.wakeups import wake_boards
from ..tasks.services import Services
from .api import create_app

OPEN_FILES = 10_240


def main() -> None:
    home = Home.current()
    endpoints = home.endpoints()
    if endpoints is None:
        raise SystemExit("the engine is started by: laneherd up")
    # A running flow holds several descriptors, and macOS allows 256 at first.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))
    services = Services(home, Journal(home.journal), endpoints.owner_token, stored_secret)
    with services.journal.write() as tx:
        for project in tx.projects.all():
            wake_boards(tx, project.id)
    ready = threading.Event()
    # Else every full collection walks through all that Prefect has imported.
    gc.freeze()
    threading.Thread(target=_run_flows, args=(services, endpoints, ready), name="flows", daemon=True).start()
    app = create_app(services, endpoints, ready.is_set)
    uvicorn.run(app, host=LOOPBACK, port=endpoints.engine_port, log_level="warning", timeout_graceful_shutdown=1)


def _run_flows(services: Services, endpoints: Endpoints, ready: threading.Event) -> None:
    try:
        asyncio.run(serve(services, endpoints, ready.set))
    except BaseException:
        logging.getLogger(__name__).exception("the engine cannot go on")
    # An API with no flows behind it would look alive.
    os._exit(1)


if __name__ == "__main__":
    main()
