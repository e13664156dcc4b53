import asyncio
import socket
from contextlib import suppress

import psutil
import pytest

from laneherd.deployments import daemon, server_monitor
from laneherd.deployments.daemon import Daemon, start_lock
from support.loopback import Loopback

pytestmark = pytest.mark.anyio
ROUND, HANG = 0.05, 0.2


@pytest.fixture
def server(herd, monkeypatch):
    """A process that only sleeps. What answers on its port is up to the test."""
    monkeypatch.setattr(server_monitor, "ROUND", ROUND)
    monkeypatch.setattr(server_monitor, "SERVER_HANG", HANG)
    monkeypatch.setitem(daemon._MODULES, "server", "timeit")
    (server := Daemon(herd.services.home, "server")).start({}, ["import time; time.sleep(300)"])
    yield server
    server.stop()


def monitor_of(herd, port):
    endpoints = herd.services.home.claim_endpoint("server_port")._replace(server_port=port)
    return server_monitor.ServerMonitor(herd.services, endpoints)


async def is_spared(monitor):
    with suppress(TimeoutError):
        await asyncio.wait_for(monitor.end_if_hung(), 3 * HANG)
        return False
    return True


async def test_a_server_that_no_longer_answers_is_ended(herd, server):
    with Loopback() as port:
        monitor = monitor_of(herd, port.server_port)
        await monitor.end_if_hung()
    process = psutil.Process(server.pid())
    await asyncio.wait_for(monitor.end_if_hung(), 30)
    process.wait(30)


async def test_one_that_is_starting_is_spared_unless_it_is_stopped_and_no_command_waits_for_it(herd, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monitor, process = monitor_of(herd, silent.getsockname()[1]), psutil.Process(server.pid())
        assert await is_spared(monitor)
        process.suspend()
        with start_lock(server.home):
            assert await is_spared(monitor)
        await asyncio.wait_for(monitor.end_if_hung(), 30)
    process.wait(30)
