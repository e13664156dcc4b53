import pytest

from laneherd.adapters.forges.protocol import Obstructed
from support.forges.forge_suite import ForgeSuite, LocalBench
from support.repository import repository  # noqa: F401


@pytest.fixture
def bench(repo):
    return LocalBench(repo)


class TestLocal(ForgeSuite):
    async def test_nothing_lands_past_the_owners_file(self, repo, bench):
        pull = await bench.hand_in({"b": "lane"})
        inspection = await bench.forge.inspect(pull)
        repo.write({"b": "mine"})
        assert isinstance(await bench.forge.merge(pull, inspection), Obstructed)
        assert (repo.head, repo.read("b")) == (bench.start, "mine")
