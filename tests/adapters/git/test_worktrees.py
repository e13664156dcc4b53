import asyncio
import subprocess

import pytest

from laneherd.adapters.git.runner import GitError
from laneherd.adapters.git.worktrees import OwnWorktree, delete_branch
from support.engine import eventually
from support.repository import ODD_NAMES, repository  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.fixture
async def worktree(repo, tmp_path):
    # Behind a link, as the state directory is where /home or /tmp is one.
    (tmp_path / "real").mkdir()
    (tmp_path / "state").symlink_to("real")
    repo("branch", "lane")
    repo.write({".env": "KEY=1", "local/settings ü.json": "{}"})
    worktree = OwnWorktree(repo.git, tmp_path / "state/shop/board/lane")
    await worktree.create("lane")
    await worktree.furnish([".env", "local/"])
    return worktree


@pytest.fixture
def lane(repo, worktree):
    return repo.at(worktree.path)


async def test_a_worktree_with_only_copied_and_ignored_files_goes_without_its_neighbour(repo, worktree, lane):
    lane.write({"debug.log": "", "../neighbour/work": "kept"})
    assert (lane.read(".env"), await worktree.reason_to_keep("lane")) == ("KEY=1", None)
    await worktree.remove()
    assert [path.name for path in worktree.path.parent.iterdir()] == ["neighbour"]
    assert len(await repo.git.worktrees()) == 1


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"a.txt": "edited"}, "it has uncommitted changes in a.txt"),
        ({"a.txt": None}, "it has uncommitted changes in a.txt"),
        ({"new/line\nbreak": ""}, "it has untracked files: new/line break"),
        ({".env": "KEY=22"}, "a copied file was edited: .env"),
        ({"local/settings ü.json": "{ }"}, "a copied file was edited: local/settings ü.json"),
    ],
)
async def test_what_exists_only_there_keeps_a_worktree_and_survives_furnishing(worktree, lane, files, reason):
    lane("config", "status.showUntrackedFiles", "no")
    lane.write(files)
    await worktree.furnish([".env", "local/"])
    assert await worktree.reason_to_keep("lane") == reason


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("switch --detach", "it is not on the branch lane any more"),
        ("worktree lock .", "it is locked"),
        ("worktree add --detach ignored.log", "another worktree lies inside it"),
    ],
)
async def test_what_someone_did_with_git_keeps_a_worktree(worktree, lane, command, reason):
    lane(*command.split())
    assert await worktree.reason_to_keep("lane") == reason


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
async def test_an_edit_that_git_was_told_to_overlook_keeps_a_worktree(worktree, lane, mark):
    lane("update-index", mark, "a.txt")
    assert await worktree.reason_to_keep("lane") is None
    lane.write({"a.txt": "edited"})
    assert await worktree.reason_to_keep("lane") == "it has uncommitted changes in a.txt"


async def test_a_path_that_a_process_is_in_is_kept(worktree):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=worktree.path / "local") as process:
        assert f"in use by process {process.pid} " in await worktree.reason_to_keep("lane")
    assert await worktree.reason_to_keep("lane") is None


async def test_only_the_agents_files_are_staged_and_by_products_are_set_aside(worktree, lane, tmp_path):
    lane.write(dict.fromkeys(ODD_NAMES, "work"))
    before = await worktree.untracked_work()
    lane.write({"out/coverage": "99", "snapshot": "made"})
    await worktree.note_generated(before)
    lane.write({"snapshot": "then edited"})
    await worktree.stage()
    assert set(await worktree.git.names("diff", "--cached", "--name-only", "-z")) == {*ODD_NAMES, "snapshot"}
    assert await worktree.set_generated_aside(tmp_path / "aside")
    assert (tmp_path / "aside/out/coverage").read_text() == "99"


async def test_worktreeinclude_counts_when_the_config_lists_nothing(repo, worktree):
    repo.write({".worktreeinclude": "*.pem\r\n", "certs/dev.pem": "", "notes": ""})
    await worktree.furnish([])
    assert worktree.copied() == {".env", "local/settings ü.json", "certs/dev.pem"}


async def test_a_branch_is_deleted_only_unmoved_and_unused(repo, worktree):
    head = repo.head
    repo("branch", "done")
    repo.commit_on("moved", {})
    for branch in ("lane", "done", "moved"):
        await delete_branch(repo.git, branch, head)
    assert await repo.git.branches() == ["lane", "main", "moved"]


async def test_worktrees_of_one_repository_come_and_go_one_at_a_time(repo, worktree, tmp_path):
    hook = repo.git.cwd / ".git/hooks/post-checkout"
    hook.parent.mkdir()
    hook.write_text(
        f"#!/bin/sh\nmkdir {tmp_path}/busy && sleep 0.2 && rmdir {tmp_path}/busy && test -d {worktree.path}\n"
    )
    hook.chmod(0o755)
    others = [OwnWorktree(repo.git, worktree.path.with_name(name)) for name in "ab"]
    await asyncio.gather(*(other.create("HEAD") for other in others), worktree.remove())
    assert [each.exists for each in (*others, worktree)] == [True, True, False]


async def test_the_lock_of_a_git_that_was_killed_is_dropped_and_that_of_a_living_one_is_not(worktree, lane):
    lane.write({"work": "kept"})
    lock = worktree.git.repository.own / "index.lock"
    holding = ["git", "update-index", "--stdin"]
    with subprocess.Popen(holding, cwd=worktree.path, env=worktree.git.env, stdin=subprocess.PIPE) as git:
        eventually(lock.exists)
        with pytest.raises(GitError, match=r"index\.lock"):
            await worktree.stage()
        git.kill()
    assert lock.exists()
    await worktree.stage()
    assert await worktree.git.names("diff", "-z", "--cached", "--name-only") == ["work"]
