"""What every forge does, the local one too. It needs a `bench`, which has `forge`, `hand_in` and `move_base`."""

from dataclasses import replace

import pytest

from laneherd.adapters.forges.hosted import ForgeConnection, HostedForge
from laneherd.adapters.forges.local import LocalForge
from laneherd.adapters.forges.protocol import BaseMoved, Merged, PullRequest, Unready
from laneherd.adapters.forges.remote import Remote
from laneherd.adapters.git.merging import Change
from laneherd.core.forge.pulls import Description


class LocalBench:
    base = "main"

    def __init__(self, repo):
        self.repo, self.checked, self.start = repo, [], repo.head
        self.forge = LocalForge(repo.git, self.check)

    async def check(self, commit):
        self.checked.append(self.repo("ls-tree", "--name-only", commit).split())
        return ()

    async def hand_in(self, files):
        return PullRequest(Change(self.repo.commit_on("lane", files), self.start, "plan.md"), "lane", "main", "Größe")

    async def move_base(self, files):
        return self.repo.commit(files)


class HostedBench(LocalBench):
    base = "origin/main"

    def __init__(self, repo, stage, remote=None):
        super().__init__(repo)
        repo("remote", "add", "origin", stage.remote)
        repo("push", "--quiet", "origin", "main")
        repo("remote", "set-url", "origin", remote or stage.remote)
        self.host, self.remote = stage.host(), Remote.of(repo.git, stage.site, stage.token, repo.path.parent / "lock")
        self.forge = HostedForge(repo.git, self.check, self.connect)

    async def connect(self):
        return ForgeConnection(self.host, self.remote)

    async def hand_in(self, files):
        pull = await super().hand_in(files)
        assert await self.remote.push("lane", pull.change.head, await self.remote.fetch("lane"))
        shown = await self.host.open("lane", "main", Description(title="Lane"))
        return replace(pull, hosted=True, number=shown.number)

    async def move_base(self, files):
        before, tip = self.repo.head, await super().move_base(files)
        assert await self.remote.push("main", tip, before)
        return tip


async def merged(forge, pull, inspection):
    """A real forge asks for a moment."""
    for _ in range(200):
        if not isinstance(outcome := await forge.merge(pull, inspection), Unready):
            return outcome
    return outcome


@pytest.mark.anyio
class ForgeSuite:
    async def test_the_tree_that_was_checked_lands_as_one_commit(self, repo, bench):
        pull = await bench.hand_in({"b": "b"})
        tip = await bench.move_base({"c": "c"})
        assert await bench.forge.merged_as(pull) is None
        inspection = await bench.forge.inspect(pull)
        assert bench.checked == [[".gitignore", "a.txt", "b", "c"]]
        assert await merged(bench.forge, pull, inspection) == Merged(landed := repo("rev-parse", bench.base))
        assert repo("log", "-1", "--format=%P %T %s", landed).startswith(f"{tip} {inspection.tree} Größe")
        assert await bench.forge.merged_as(pull) == landed

    async def test_a_conflict_is_named_and_not_checked(self, bench):
        pull = await bench.hand_in({"a.txt": "lane\n"})
        await bench.move_base({"a.txt": "base\n"})
        assert ((await bench.forge.inspect(pull)).conflicts, bench.checked) == (("a.txt",), [])

    async def test_nothing_lands_on_a_base_that_has_moved_since_the_check(self, repo, bench):
        pull = await bench.hand_in({"b": "b"})
        inspection = await bench.forge.inspect(pull)
        tip = await bench.move_base({"c": "c"})
        assert await bench.forge.merge(pull, inspection) == BaseMoved()
        assert repo("rev-parse", bench.base) == tip

    async def test_a_commit_that_arrives_after_the_check_does_not_land(self, repo, bench):
        pull = await bench.hand_in({"b": "b"})
        inspection = await bench.forge.inspect(pull)
        later = await bench.hand_in({"late": "late"})
        assert await bench.forge.head(pull) == later.change.head
        await bench.forge.merge(pull, inspection)
        assert await bench.forge.merged_as(later) is None
        assert "late" not in repo("ls-tree", "--name-only", bench.base).split()

    async def test_an_approval_covers_the_base_merged_in_and_nothing_more(self, repo, bench):
        pull = await bench.hand_in({"b": "b"})
        await bench.move_base({"c": "c"})
        repo("switch", "lane")
        repo("merge", "--no-edit", "main")
        updated = replace(pull, change=replace(pull.change, head=repo.head))
        amended = replace(pull, change=replace(pull.change, head=repo.commit({"b": "other"})))
        assert await bench.forge.covers(pull.change.head, updated)
        assert not await bench.forge.covers(pull.change.head, amended)
