"""Keeping what an idle engine leaves on disk from growing: the flow runs of its polls, and its logs."""

import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import (
    FlowFilter,
    FlowFilterName,
    FlowRunFilter,
    FlowRunFilterStartTime,
    FlowRunFilterState,
    FlowRunFilterStateName,
    WorkPoolFilter,
    WorkPoolFilterName,
)
from prefect.exceptions import ObjectNotFound

from ..adapters.system.home import Home
from ..flows.uneventful import STOCK_POLL, UNEVENTFUL
from .catalog import POOL

KEEP_UNEVENTFUL = timedelta(hours=1)
MAX_LOG_BYTES = 5_000_000


async def prune_polls(client: PrefectClient, keep: timedelta = KEEP_UNEVENTFUL) -> None:
    """The server deletes a flow run's logs with it, and our own server its events too."""
    before: Any = datetime.now(UTC) - keep
    old = FlowRunFilter(
        state=FlowRunFilterState(name=FlowRunFilterStateName(any_=[UNEVENTFUL])),
        start_time=FlowRunFilterStartTime(before_=before),
    )
    ours = WorkPoolFilter(name=WorkPoolFilterName(any_=[POOL]))
    stock = FlowFilter(name=FlowFilterName(any_=[STOCK_POLL]))
    read = partial(client.read_flow_runs, flow_run_filter=old)
    while found := await read(work_pool_filter=ours) or await read(flow_filter=stock):
        for flow_run in found:
            # Another host may have been quicker.
            with suppress(ObjectNotFound):
                await client.delete_flow_run(flow_run.id)


def trim_logs(home: Home) -> None:
    """A full log replaces its older part. It is copied and not renamed, since its process keeps it open."""
    for log in home.directory("logs").glob("*.log"):
        if not log.stem.endswith(".old") and log.stat().st_size > MAX_LOG_BYTES:
            shutil.copyfile(log, log.with_suffix(".old.log"))
            os.truncate(log, 0)
