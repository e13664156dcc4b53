import asyncio
from contextlib import contextmanager, suppress

import pytest

from support import every_construct
from support.web import Site

pytestmark = pytest.mark.anyio


class Crash(BaseException):
    pass


class Saboteur:
    """Kills the execution at every write that it makes, just before the commit or just after it.

    Each life gets one write further than the last, so one run meets a crash at all of them.
    """

    def __init__(self, journal, before_commit):
        self.write, self.before_commit = journal.write, before_commit
        self.crashes = 0
        self.dead = self.spare = False

    @contextmanager
    def __call__(self, lease=None):
        if lease and self.dead:
            raise Crash
        with self.write(lease) as tx:
            driver = tx.connection.driver
            changes = driver.total_changes
            yield tx
            counts = lease is not None and driver.total_changes != changes
            if counts and self.before_commit:
                self.spare = not self.spare
                if self.spare:
                    self.die()
        if counts and not self.before_commit:
            self.die()

    def die(self):
        self.crashes += 1
        self.dead = True
        raise Crash


async def see_through(herd, project, saboteur=None):
    every_construct.set_up(project)
    with Site() as site:
        await herd.launch("all", until=lambda: True, site=site.url)
        if saboteur:
            herd.journal.write = saboteur
        async with asyncio.timeout(300):
            while herd.job.ended is None or herd.job.untidy:
                with suppress(Crash):
                    await herd.later(1)
                await herd.crash()
                if saboteur:
                    saboteur.dead = False
                for request in herd.inbox:
                    await herd.decide(
                        request, *(["answer", "blue"] if request.kind == "question" else []), until=lambda: True
                    )
    every_construct.assert_each_effect_once(project, site, herd.job.outputs, [event.kind for event in herd.events()])


async def test_undisturbed(herd, project):
    await see_through(herd, project)


@pytest.mark.parametrize("before_commit", [True, False])
async def test_a_crash_at_every_journal_write_repeats_nothing_and_changes_no_output(herd, project, before_commit):
    await see_through(herd, project, saboteur := Saboteur(herd.journal, before_commit))
    with herd.journal.read() as tx:
        assert saboteur.crashes >= 2 * len(tx.steps.all()) + len(tx.children.all())
