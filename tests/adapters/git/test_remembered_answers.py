"""What is remembered of objects is what git would say."""

import pytest

from laneherd.adapters.git.runner import GitError
from support.repository import repository  # noqa: F401

pytestmark = pytest.mark.anyio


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


async def test_a_branch_is_found_whether_it_is_loose_packed_or_another_name_for_one(repo):
    old, new = repo.head, repo.commit({"a.txt": "two\n"})
    repo("branch", "release/1.x", old)
    repo("pack-refs", "--all")
    repo("branch", "moved", old)
    repo("pack-refs", "--all")
    repo("branch", "--force", "moved", new)
    repo("symbolic-ref", "refs/heads/alias", "refs/heads/moved")
    repo("worktree", "add", "--quiet", "--detach", "../linked")
    (repo.path / ".git/refs/heads/moved.lock").write_text(f"{old}\n")
    wanted = {"release/1.x": old, "moved": new, "alias": new, "moved^": old, "moved.lock": None, "release": None}
    for git in (repo.git, repo.at("../linked").git):
        assert {name: await git.branch_head(name) for name in wanted} == wanted
