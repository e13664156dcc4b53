"""Prefect's server as we run it: closed to foreign origins, and patient with its own database."""

import asyncio
import re
import sqlite3
from contextlib import closing, nullcontext
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any
from uuid import UUID

from prefect.server.api import background_workers
from prefect.server.api.server import create_app
from prefect.server.database import provide_database_interface
from sqlalchemy import delete, select
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..adapters.system.home import LOOPBACK
from .memory import keep_small, settle

_TRIES = 100
_PAUSE = 0.03
_HOUSEKEEPING = timedelta(seconds=2)
_SQLITE_BYTES = 8_000_000
_READS = ("/filter", "/count", "/history", "/paginate")
_FLOW_RUN = re.compile(r"/api/flow_runs/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


def create() -> ASGIApp:
    keep_small()
    # No setting slows the loops of its housekeeping, which look for work four times a second.
    module: Any = background_workers
    module.Worker = partial(module.Worker, scheduling_resolution=_HOUSEKEEPING, minimum_check_interval=_HOUSEKEEPING)
    # Prefect lets each connection cache 80 MB of what the system caches anyway. This limit is the whole process's.
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"PRAGMA soft_heap_limit = {_SQLITE_BYTES}")
    prefect, writing = create_app(final=True), asyncio.Lock()
    settle()

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and _is_foreign(Headers(scope=scope)):
            await PlainTextResponse("foreign origin", 403)(scope, receive, send)
        elif scope["type"] == "http":
            # SQLite takes one writer. Those that met there would each try again and again, and starve one another.
            async with nullcontext() if scope["method"] == "GET" or scope["path"].endswith(_READS) else writing:
                await _until_unlocked(prefect, scope, receive, send)
                if scope["method"] == "DELETE" and (named := _FLOW_RUN.fullmatch(scope["path"])):
                    await _drop_events_of(UUID(named[1]))
        else:
            await prefect(scope, receive, send)

    return app


def _is_foreign(headers: Headers) -> bool:
    own = f"http://{headers.get('host')}"
    return headers.get("host", "").partition(":")[0] not in (LOOPBACK, "localhost") or headers.get("origin", own) != own


async def _until_unlocked(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Prefect answers 503 whenever two writers meet in SQLite, and its client then pauses for two seconds or more."""
    heard: list[Message] = []
    for tries in count(1):
        if await _attempt(app, scope, heard, receive, send, last=tries == _TRIES):
            return
        await asyncio.sleep(_PAUSE)


async def _attempt(app: ASGIApp, scope: Scope, heard: list[Message], receive: Receive, send: Send, last: bool) -> bool:
    again, locked = iter(list(heard)), False

    async def replay() -> Message:
        if (message := next(again, None)) is None:
            heard.append(message := await receive())
        return message

    async def send_unless_locked(message: Message) -> None:
        nonlocal locked
        locked = locked or (message.get("status") == 503 and not last)
        if not locked:
            await send(message)

    try:
        await app(dict(scope), replay, send_unless_locked)
    except Exception:
        # Starlette raises again what it has just answered.
        if not locked:
            raise
    return not locked


async def _drop_events_of(flow_run: UUID) -> None:
    """If it has been deleted. They take up more room than it did, and Prefect's API has no call for them."""
    db = provide_database_interface()
    naming_it = select(db.EventResource.event_id).where(db.EventResource.resource_id == f"prefect.flow-run.{flow_run}")
    async with db.session_context(begin_transaction=True, with_for_update=True) as session:
        if await session.scalar(select(db.FlowRun.id).where(db.FlowRun.id == flow_run)):
            return
        await session.execute(delete(db.Event).where(db.Event.id.in_(naming_it)))
        await session.execute(delete(db.EventResource).where(db.EventResource.event_id.in_(naming_it)))
