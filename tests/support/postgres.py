"""A real, throwaway PostgreSQL on loopback."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg

PASSWORD = "made-up-password"
_INSTALLED = Path(__file__).parents[2] / ".tools/postgres/bin/initdb"


def _programs():
    """Where `make postgres` finds or puts them."""
    places = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1], _INSTALLED]
    found = [Path(place) for place in places if place and Path(place).exists()]
    assert found, "these tests need PostgreSQL; `make postgres` installs it"
    return found[0].resolve().parent


class PostgresServer:
    """Its log is in `directory`. Its data is not, since it refuses to run as root and nobody else may enter there."""

    def __init__(self, directory):
        self.log = Path(directory) / "postgres.log"
        self._names = (f"journal{number}" for number in itertools.count(1))
        self._process = None

    def __enter__(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self._own = Path(tempfile.mkdtemp(prefix="laneherd-postgres-", dir="/tmp"))
        self._how = {"cwd": self._own, "env": {"PATH": os.defpath}, "stdin": subprocess.DEVNULL}
        try:
            (self._own / "password").write_text(PASSWORD)
            if os.geteuid() == 0:
                nobody = pwd.getpwnam("nobody")
                self._how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
                for path in (self._own, self._own / "password"):
                    os.chown(path, nobody.pw_uid, nobody.pw_gid)
            options = "-D data -U keeper --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --locale=C --no-sync"
            made = subprocess.run([_programs() / "initdb", *options.split()], capture_output=True, **self._how)
            assert made.returncode == 0, made.stderr.decode()
            self.start()
            self.execute(f"CREATE ROLE herd LOGIN PASSWORD '{PASSWORD}'")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._own)

    def start(self):
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "max_connections=200"]
        command = [_programs() / "postgres", "-D", "data", "-p", str(self.port), *(f"--{each}" for each in settings)]
        with self.log.open("a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._how)
        deadline = time.monotonic() + 120
        while True:
            with suppress(psycopg.OperationalError):
                return self.execute("SELECT 1")
            assert self._process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def stop(self):
        """It hangs up on its clients, and keeps its data for `start`."""
        if self._process:
            self._process.send_signal(signal.SIGINT)
            self._process.wait(120)

    def database(self, options=""):
        """The URL of a new one, for a user who owns it and has no other right."""
        name = next(self._names)
        self.execute(f"CREATE DATABASE {name} OWNER herd TEMPLATE template0 {options}")
        return self._url("herd", name)

    def execute(self, statement):
        """As the administrator."""
        with psycopg.connect(self._url("keeper", "postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _url(self, user, database):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"
