"""Several hosts without Prefect: each has its own home, user and clone, and all have one journal."""

from copy import copy

from laneherd.core.callers import Caller
from laneherd.flows.project_files import read_project
from laneherd.flows.signs_of_life import Lookout
from laneherd.journal import hosts
from laneherd.ui import host_routes
from support.driver import Driver
from support.project import clean_environment

OWNER = Caller("owner")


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
        self.name, self.lookout = name, Lookout(self.services, lost_after=10)
        self.services.hosts[stage.site, stage.token] = stage.host(clock=self.journal.clock)
        with self.journal.write() as tx:
            hosts.join(tx, str(home), name)

    async def join(self, **how):
        asked = host_routes.Joining(directory=self.project.root, env=self.project.env, **how)
        joined = await host_routes.join(asked, OWNER, self.services)
        with self.journal.read() as tx:
            [self.record] = hosts.projects_here(tx)
        return joined

    async def move(self, *lanes, caller=OWNER, **how):
        asked = host_routes.Moving(directory=self.project.root, lanes=lanes, **how)
        return await host_routes.move(asked, caller, self.services)

    async def hear_nothing(self):
        """For as long as it takes to lose the others."""
        for _ in range(7):
            await self.lookout.look()
        read_project(self.services, self.record.id)
