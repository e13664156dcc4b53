import pytest

from laneherd.adapters.git.runner import GitError
from laneherd.adapters.git.worktrees import OwnWorktree
from support.repository import repository  # noqa: F401

pytestmark = pytest.mark.anyio

LIB = "vendor/my lib"


@pytest.fixture
def library(repo, tmp_path):
    library = repo.at(tmp_path / "library").init({"lib.txt": "lib"})
    repo.add_submodule("../library", LIB)
    return library


async def opened(repo):
    repo("branch", "lane")
    worktree = OwnWorktree(repo.git, repo.path.parent / "state/shop/board/lane")
    await worktree.create("lane")
    await worktree.furnish([])
    return worktree, repo.at(worktree.path)


async def test_nested_submodules_are_populated_and_only_work_in_them_blocks_removal(repo, tmp_path):
    library = repo.at(tmp_path / "library").init({"lib.txt": "lib"})
    library.add_submodule(repo.at(tmp_path / "deep").init({"deep.txt": "deep"}).path, "deep")
    library("config", "-f", ".gitmodules", "submodule.deep.ignore", "all")
    library.commit({})
    repo.add_submodule(library.path, LIB)
    worktree, lane = await opened(repo)
    deep = lane.at(f"{LIB}/deep")
    assert (deep.read("deep.txt"), deep("remote", "get-url", "origin")) == ("deep", str(tmp_path / "deep"))
    assert await worktree.reason_to_keep("lane") is None
    pinned = deep.head
    deep.write({"new": "work"})
    assert await worktree.reason_to_keep("lane") == f"it has uncommitted changes in its submodule {LIB}/deep"
    deep.commit({})
    deep("checkout", pinned)
    assert await worktree.reason_to_keep("lane") == f"commits exist only in its submodule {LIB}/deep"


async def test_a_committed_pointer_blocks_removal_until_the_commit_is_pushed(repo, library):
    worktree, lane = await opened(repo)
    lane.at(LIB).commit({"lib.txt": "changed"})
    lane.commit({})
    assert await worktree.reason_to_keep("lane") == f"commits exist only in its submodule {LIB}"
    lane.at(LIB)("push", "origin", "HEAD:refs/heads/fix")
    assert await worktree.reason_to_keep("lane") is None


async def test_a_submodule_that_the_owner_never_fetched_is_populated_and_goes_untouched(repo, library):
    library("switch", "--detach")
    library("tag", "on-no-branch", library.commit({"release": ""}))
    library("switch", "main")
    repo("submodule", "deinit", "--all")
    repo("config", "--global", "protocol.file.allow", "always")
    worktree, lane = await opened(repo)
    assert (lane.read(f"{LIB}/lib.txt"), await worktree.reason_to_keep("lane")) == ("lib", None)
    await worktree.remove()
    assert not worktree.path.exists()


async def test_git_s_own_ban_on_local_urls_holds_beyond_the_owner_s_copy(repo, library):
    repo("submodule", "deinit", "--all")
    with pytest.raises(GitError, match="not allowed"):
        await opened(repo)


async def test_the_owners_unpushed_commits_reach_new_and_reused_worktrees(repo, library):
    repo.at(LIB).commit({"lib.txt": "first"})
    repo.commit({})
    worktree, lane = await opened(repo)
    assert lane.read(f"{LIB}/lib.txt") == "first"
    repo.at(LIB).commit({"lib.txt": "second"})
    lane("merge", repo.commit({}))
    await worktree.furnish([])
    assert (lane.read(f"{LIB}/lib.txt"), await worktree.reason_to_keep("lane")) == ("second", None)


async def test_a_repository_that_the_agent_made_inside_blocks_removal(repo):
    worktree, lane = await opened(repo)
    lane.at("tool").init({"only": "here"})
    lane.commit({})
    assert await worktree.reason_to_keep("lane") == "commits exist only in its submodule tool"


async def test_a_moved_submodule_is_a_change_even_when_gitmodules_ignores_it(repo, library):
    repo("config", "-f", ".gitmodules", f"submodule.{LIB}.ignore", "all")
    old = repo.commit({})
    repo("update-index", "--cacheinfo", "160000", library.commit({"new": ""}), LIB)
    assert await repo.git.changed(old, repo("write-tree")) == [LIB]


async def test_commits_of_an_emptied_submodule_block_removal_also_once_it_is_populated_again(repo, library):
    worktree, lane = await opened(repo)
    lane.at(LIB).commit({"lib.txt": "changed"})
    lane("submodule", "deinit", "--force", "--all")
    assert await worktree.reason_to_keep("lane") == f"commits exist only in its submodule {LIB}"
    await worktree.furnish([])
    assert await worktree.reason_to_keep("lane") == f"commits exist only in its submodule {LIB}"
