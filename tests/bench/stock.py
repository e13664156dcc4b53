"""Prefect as it comes, for the baselines. Only its telemetry is off."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

PREFECT = Path(sys.executable).with_name("prefect")


@contextmanager
def running(command, env):
    with subprocess.Popen(
        command, env=env, cwd=env["HOME"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def stock_server(env):
    """Yields the environment of a client, once `prefect server start` is healthy. Its state is under $HOME."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = env | {
        "DO_NOT_TRACK": "1",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": f"{env['HOME']}/ui",
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
    }
    with running([PREFECT, "server", "start", "--port", str(port)], env) as server:
        with httpx.Client(trust_env=False, verify=False) as http:
            while not _is_healthy(http, env["PREFECT_API_URL"]):
                assert server.poll() is None, "Prefect's server has ended"
                time.sleep(0.05)
        yield env


def _is_healthy(http, url):
    with suppress(httpx.TransportError):
        return http.get(f"{url}/health").is_success
    return False
