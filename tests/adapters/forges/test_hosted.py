import pytest

from laneherd.adapters.http.api import Unreachable
from laneherd.core.errors import Refusal
from support.forges.forge_suite import ForgeSuite, HostedBench
from support.forges.hosted import github_stage  # noqa: F401
from support.repository import repository  # noqa: F401


@pytest.fixture
def bench(repo, stage):
    return HostedBench(repo, stage)


class TestOnGitHub(ForgeSuite):
    async def test_a_push_never_replaces_a_commit_that_it_has_not_seen(self, repo, bench):
        first = (await bench.hand_in({"b": "b"})).change.head
        second = (await bench.hand_in({"b": "theirs"})).change.head
        assert not await bench.remote.push("lane", repo.commit({"c": "c"}), first)
        assert await bench.remote.fetch("lane") == second

    async def test_a_hook_that_refuses_a_push_is_no_outage(self, repo, bench):
        repo.write({".git/hooks/pre-push": "#!/bin/sh\necho not on Fridays >&2; exit 1\n"})
        (repo.path / ".git/hooks/pre-push").chmod(0o755)
        with pytest.raises(Refusal, match="> not on Fridays") as refusal:
            await bench.remote.push("lane", repo.head, None)
        assert not isinstance(refusal.value, Unreachable)

    async def test_a_remote_that_is_gone_is_an_outage_and_no_missing_branch(self, repo, bench, tmp_path):
        assert await bench.remote.fetch("lane") is None
        repo("remote", "set-url", "origin", tmp_path / "gone")
        for attempt in (bench.remote.fetch("lane"), bench.remote.push("lane", repo.head, None)):
            with pytest.raises(Unreachable):
                await attempt
