"""What is answered without a process is what git would say."""

import pytest

from laneherd.adapters.git import GitError
from support.repository import repository  # noqa: F401

pytestmark = pytest.mark.anyio


async def test_a_branch_is_followed_whether_it_is_loose_packed_symbolic_or_gone(repo):
    first = repo.commit_on("lane/v1.2", {"b.txt": "b"})
    assert await repo.git.branch_head("lane/v1.2") == first
    repo("pack-refs", "--all")
    assert await repo.git.branch_head("lane/v1.2") == first
    second = repo.commit_on("lane/v1.2", {"b.txt": "c"})
    repo("symbolic-ref", "refs/heads/alias", "refs/heads/lane/v1.2")
    assert [await repo.git.branch_head(name) for name in ("lane/v1.2", "alias", "lane")] == [second, second, None]
    repo("branch", "--delete", "--force", "lane/v1.2")
    assert await repo.git.branch_head("lane/v1.2") is None


@pytest.mark.parametrize("name", ["../heads/main", "/main", "./main", "main.lock"])
async def test_a_file_that_git_takes_for_no_branch_is_none(repo, name):
    (repo.path / ".git/refs/heads/main.lock").write_text(repo.head + "\n")
    assert await repo.git.branch_head(name) is None


async def test_an_object_that_was_missing_is_found_once_it_is_fetched(repo):
    repo("clone", "--quiet", ".", "../clone")
    base, head = repo.head, (clone := repo.at("../clone")).commit({"b.txt": "b"})
    assert await repo.git.file(head, "b.txt") is None
    with pytest.raises(GitError):
        await repo.git.fork_point(base, head)
    repo("fetch", "--quiet", clone.path, "main")
    assert (await repo.git.file(head, "b.txt"), await repo.git.fork_point(base, head)) == (b"b", base)


async def test_a_question_that_names_a_branch_is_asked_anew(repo):
    base = repo.head
    assert (await repo.git.changed(base, "main"), await repo.git.file("main", "a.txt")) == ([], b"one\n")
    repo.commit({"a.txt": "two\n"})
    assert (await repo.git.changed(base, "main"), await repo.git.file("main", "a.txt")) == (["a.txt"], b"two\n")


async def test_a_worktrees_directory_is_the_one_that_git_names(repo):
    repo("worktree", "add", "--quiet", "--detach", "../lane")
    lane = repo.at("../lane")
    named = lane("rev-parse", "--absolute-git-dir")
    assert str(await lane.git.directory()) == named
    (lane.path / ".git").write_text("gitdir: ../my shop/.git/worktrees/lane\n")
    assert str(await lane.git.directory()) == named
    (lane.path / ".git").write_text("gitdir: ../gone\n")
    with pytest.raises(GitError):
        await lane.git.directory()
