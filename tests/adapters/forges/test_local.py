import pytest

from laneherd.adapters.forges.local import LocalForge
from laneherd.adapters.forges.protocol import BaseMoved, Merged, Obstructed, PullRequest
from laneherd.adapters.merging import Change
from support.repository import repository  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.fixture
def checked():
    return []


@pytest.fixture
def forge(repo, checked):
    async def check(commit):
        checked.append(repo("ls-tree", "--name-only", commit).split())
        return ()

    return LocalForge(repo.git, check)


def pull(repo, files):
    start = repo("rev-list", "--max-parents=0", "main")
    return PullRequest(Change(repo.commit_on("lane", files), start, "plan.md"), "lane", "main", "Größe: P1")


async def test_the_tree_that_was_checked_lands_as_one_commit(repo, forge, checked):
    request = pull(repo, {"b": "b"})
    tip = repo.commit({"c": "c"})
    inspection = await forge.inspect(request)
    assert checked == [[".gitignore", "a.txt", "b", "c"]]
    assert await forge.merge(request, inspection) == Merged(repo.head)
    assert repo("log", "-1", "--format=%P %T %s") == f"{tip} {inspection.tree} Größe: P1"
    assert await forge.merged_as(request) == repo.head


async def test_a_conflict_is_not_checked(repo, forge, checked):
    request = pull(repo, {"a.txt": "lane\n"})
    repo.commit({"a.txt": "base\n"})
    assert ((await forge.inspect(request)).conflicts, checked) == (("a.txt",), [])


async def test_nothing_lands_past_the_owners_file_or_on_a_base_that_moved(repo, forge):
    request = pull(repo, {"b": "lane"})
    inspection = await forge.inspect(request)
    repo.write({"b": "mine"})
    assert isinstance(await forge.merge(request, inspection), Obstructed)
    tip = repo.commit({"b": None})
    assert (await forge.merge(request, inspection), repo.head) == (BaseMoved(), tip)


async def test_an_approval_covers_the_base_merged_in_and_nothing_more(repo, forge):
    approved = pull(repo, {"b": "b"}).change.head
    repo.commit({"c": "c"})
    repo("switch", "lane")
    repo("merge", "--no-edit", "main")
    assert await forge.covers(approved, pull(repo, {}))
    assert not await forge.covers(approved, pull(repo, {"c": "changed"}))
