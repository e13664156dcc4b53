"""Several hosts without Prefect: each has its own home, user and clone, and all have one journal."""

import asyncio
from copy import copy

import pytest

from laneherd.adapters.process.children import Child
from laneherd.core.inbox.callers import Caller
from laneherd.engine.hosts.heartbeat import HostMonitor
from laneherd.engine.projects.sync import read_project
from laneherd.journal import hosts
from support.driver import Driver
from support.forges.hosted import forge_config, host_on
from support.project import board_text, clean_environment, plan_text

OWNER = Caller("owner")
PLAN = plan_text(4, "\n".join(f"{number} | | `bed{number}/**` | " for number in range(1, 5)))
FILES = {"PLAN.md": PLAN, "board.md": board_text(("a", "1", ""), ("b", "2", ""))}


def clone_of(project, remote, directory):
    """It shares the scripted agent's stage, and has no .laneherd of its own."""
    clone = copy(project)
    clone.root = (directory / "clone").resolve()
    clone.env = project.env | clean_environment(directory / "user")
    project.git("clone", "--quiet", "--branch=main", remote, str(clone.root))
    return clone


class Host(Driver):
    def __init__(self, name, project, home, url, stage):
        super().__init__(project, home, url, name)
        self.name, self.lookout = name, HostMonitor(self.services, lost_after=10)
        self.services.forges[stage.site, stage.token] = stage.host(clock=self.journal.clock)
        with self.journal.write() as tx:
            hosts.join(tx, str(home), name)

    async def join(self, **how):
        joined = await self.post("/hosts/join", **how)
        with self.journal.read() as tx:
            [self.record] = hosts.projects_here(tx)
        return joined

    async def move(self, *lanes, caller=OWNER, **how):
        return await self.post("/lanes/move", caller, lanes=lanes, **how)

    async def hear_nothing(self):
        """For as long as it takes to lose the others."""
        for _ in range(7):
            await self.lookout.look()
        read_project(self.services, self.record.id)


class Pair:
    """`desk` schedules and gets the lane a, and `laptop` gets b."""

    def __init__(self, project, stage, directory):
        self.project, self.stage, self.passed = project, stage, set()
        host_on(project, stage, FILES)
        self.configure()
        url = f"sqlite:///{directory}/journal.db"
        self.desk = Host("desk", project, directory / "desk", url, stage)
        clone = clone_of(project, stage.remote, directory / "laptop")
        self.laptop = Host("laptop", clone, directory / "laptop/home", url, stage)
        self.awake = [self.desk, self.laptop]

    def configure(self, **config):
        self.project.configure(**forge_config(self.stage, **config))

    async def start(self, **goal):
        await self.laptop.join()
        await self.desk.start("board.md", until=lambda: True, **goal)
        self.laptop.board_id = self.desk.board_id

    async def until(self, happened, green=True):
        async with asyncio.timeout(100):
            while not happened():
                for pull in self.stage.pulls() if green else ():
                    if pull.state == "open" and pull.head not in self.passed:
                        self.passed.add(pull.head)
                        self.stage.check(pull.head, "test", "green")
                with self.desk.journal.write() as tx:
                    tx.watches.update(self.desk.record.id, due=True)
                for host in (self.desk, self.laptop):
                    host.ahead += 2
                end = asyncio.get_running_loop().time() + 0.3
                is_over = lambda end=end: happened() or asyncio.get_running_loop().time() > end  # noqa: E731
                await asyncio.gather(*(host.run(is_over, may_rest=True) for host in self.awake))

    async def finish(self):
        await self.until(lambda: self.desk.board.state != "running")
        assert self.desk.board.state == "done", self.desk.board

    async def lose(self, host):
        await host.crash()
        self.awake.remove(host)
        await self.awake[0].hear_nothing()

    def merged(self):
        return sorted(pull.branch.split("/")[1].split("-")[0] for pull in self.stage.pulls() if pull.state == "merged")

    def asked(self, lane):
        return next((request for request in self.desk.inbox if (request.lane, request.topic) == (lane, "merge")), None)


@pytest.fixture(name="pair")
async def pair_of_hosts(project, stage, tmp_path):
    pair = Pair(project, stage, tmp_path)
    yield pair
    for host in (pair.desk, pair.laptop):
        await host.crash()
        for started in host.services.home.path.glob("*/*/*/started"):
            await Child(started.parent).stop()
        host.journal.close()
