"""The real thing: the command line, the engine and a Prefect server, under a home of their own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil

from laneherd.adapters.system.home import Home
from laneherd.deployments.daemon import Daemon, start_lock
from support.prefect_database import seed

LANEHERD = Path(sys.executable).with_name("laneherd")


def eventually(look, seconds=120):
    """It looks less and less often, since a look at the engine takes time from what it waits for."""
    began = time.monotonic()
    while not (seen := look()):
        waited = time.monotonic() - began
        assert waited < seconds, "it never happened"
        time.sleep(min(0.05 + waited / 10, 0.5))
    return seen


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


class Engine:
    def __init__(self, directory, env):
        self.home = Home(directory.resolve())
        self.env = env | {"LANEHERD_HOME": str(self.home.path)}

    @classmethod
    def seeded(cls, directory, env):
        """For a test that starts it, and is not about the first start."""
        engine = cls(directory, env)
        seed(engine.home)
        return engine

    def spawn(self, *args, cwd=None, env=None, program=LANEHERD):
        return subprocess.Popen(
            [program, *map(str, args)],
            cwd=cwd or self.home.path.parent,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *args, code=0, **how):
        with self.spawn(*args, **how) as process:
            try:
                out, err = process.communicate(timeout=300)
            finally:
                process.kill()
        assert process.returncode == code, out + err
        return subprocess.CompletedProcess(args, code, out, err)

    def pid(self, name="engine"):
        return Daemon(self.home, name).pid()

    @contextmanager
    def dead(self):
        """It is killed, and its watchdog can start it again only afterwards."""
        with start_lock(self.home):
            kill(self.pid())
            yield

    def lose(self):
        """As with its machine: nothing brings it back but `up`."""
        with start_lock(self.home):
            kill(self.pid("watchdog"))
            kill(self.pid())

    def json(self, *args, **how):
        return json.loads(self.run(*args, "--json", **how).stdout)

    def get(self, path, **query):
        """For polling, which through the command line would take up a core."""
        endpoints = self.home.endpoints()
        headers = {"authorization": f"Bearer {endpoints.owner_token}"}
        with httpx.Client(trust_env=False, verify=False, timeout=60) as http:
            return http.get(endpoints.engine_url + path, params=query, headers=headers).raise_for_status().json()

    def prefect(self, path, body=None, method="POST"):
        endpoints = self.home.endpoints()
        with httpx.Client(
            trust_env=False, verify=False, timeout=60, auth=tuple(endpoints.server_auth.split(":"))
        ) as http:
            response = http.request(method, f"{endpoints.server_url}/api{path}", json=body)
        return response.raise_for_status().json()

    def board(self, project):
        return self.get("/boards", directory=str(project.root))["boards"][0]

    def request(self, project, kind="approval"):
        def waiting():
            return [r for r in self.get("/requests", directory=str(project.root)) if r["kind"] == kind]

        return eventually(waiting)[0]

    def job(self, project, name, state=None):
        """The run, once it is in this state."""

        def look():
            run = self.get("/run", directory=str(project.root), name=name)
            return state in (None, run["state"]) and run

        return eventually(look)

    def finish(self, project):
        """The patience is for each merge, so that neither a long board nor a busy machine counts as a hang."""

        def after(earlier):
            board = self.board(project)
            return (board["state"], board["merged"]) != (earlier["state"], earlier["merged"]) and board

        board = self.board(project)
        while board["state"] == "running":
            board = eventually(partial(after, board))
        assert board["state"] == "done", board
