"""An empty database of Prefect's, made once for each version. Its migrations are most of a first `laneherd up`."""

import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from laneherd.adapters.http.client import blocking
from laneherd.adapters.process.polling import poll_until
from laneherd.adapters.system.home import Home
from laneherd.deployments.daemon import Daemon
from laneherd.deployments.lifecycle import START_LIMIT, is_healthy
from laneherd.deployments.server import start_server

_KEPT = Path(__file__).parents[2] / f".tools/prefect-{version('prefect')}.db"


def seed(home):
    _KEPT.parent.mkdir(exist_ok=True)
    with FileLock(f"{_KEPT}.lock"):
        if not _KEPT.exists():
            _make()
    shutil.copy(_KEPT, _database(home))


def _make():
    with TemporaryDirectory(dir=_KEPT.parent) as directory:
        home = Home(Path(directory))
        start_server(home, endpoints := home.claim_endpoint("server_port", None))
        try:
            assert poll_until(lambda: blocking(is_healthy(endpoints)), START_LIMIT, 0.5), home.log("server").read_text()
        finally:
            Daemon(home, "server").stop()
        with closing(sqlite3.connect(_database(home))) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        _database(home).rename(_KEPT)


def _database(home):
    return home.directory("prefect") / "prefect.db"
