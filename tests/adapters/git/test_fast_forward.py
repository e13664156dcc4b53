import pytest

from laneherd.adapters.git.fast_forward import advance
from support.repository import ODD_NAMES, repository  # noqa: F401

pytestmark = pytest.mark.anyio


def incoming(repo, files):
    return repo.head, repo.commit_on("next", files)


async def test_identical_files_and_unrelated_edits_are_no_obstacle(repo):
    files = dict.fromkeys([*ODD_NAMES, "a.txt"], "new\n")
    (repo.path / "link").symlink_to("./a.txt")
    old, new = incoming(repo, files)
    repo.write(files | {"notes": "mine", ".gitignore": "edited"})
    (repo.path / "link").symlink_to("./a.txt")
    assert await advance(repo.git, "main", old, new) is None
    assert (repo.head, repo("status", "--porcelain")) == (new, " M .gitignore\n?? notes")


@pytest.mark.parametrize("how", ["edited", "untracked", "ignored", "staged", "staged only"])
async def test_a_different_file_is_an_obstacle_and_stays_untouched(repo, how):
    name = "a.txt" if how == "edited" else "new [1].txt"
    old, new = incoming(repo, {name: "theirs\n"})
    repo.write({name: "mine\n"})
    if how == "ignored":
        repo.write({".git/info/exclude": "new*"})
    if how.startswith("staged"):
        repo("add", "--all")
    if how == "staged only":
        repo.write({name: "theirs\n"})
    before = repo.read(name), repo("ls-files", "--stage"), old
    assert f"- {name}" in await advance(repo.git, "main", old, new)
    assert (repo.read(name), repo("ls-files", "--stage"), repo.head) == before


@pytest.mark.parametrize(("theirs", "mine"), [("out", "out/mine.log"), ("out/file", "out")])
async def test_a_refused_merge_keeps_ignored_files_and_leaves_nothing_staged(repo, theirs, mine):
    old, new = incoming(repo, {theirs: "theirs", "same": "same"})
    repo.write({mine: "mine", "same": "same", ".git/info/exclude": "out"})
    assert "git will not move main" in await advance(repo.git, "main", old, new)
    assert (repo.read(mine), repo("status", "--porcelain"), repo.head) == ("mine", "?? same", old)


async def test_a_base_that_is_not_checked_out_moves_alone(repo):
    old, new = incoming(repo, {"a.txt": "two\n"})
    repo("switch", "--create", "mine")
    assert await advance(repo.git, "main", old, new) is None
    assert (repo("rev-parse", "main"), repo.head, repo.read("a.txt")) == (new, old, "one\n")


async def test_a_base_in_another_worktree_is_fast_forwarded_there(repo):
    old, new = incoming(repo, {"a.txt": "two\n"})
    repo("switch", "--create", "mine")
    repo("worktree", "add", "../other", "main")
    assert await advance(repo.git, "main", old, new) is None
    assert (repo.read("../other/a.txt"), repo.read("a.txt")) == ("two\n", "one\n")


@pytest.mark.parametrize("checked_out", [True, False])
async def test_a_base_that_moved_on_is_never_rewound_or_merged(repo, checked_out):
    old, new = incoming(repo, {"b.txt": ""})
    mine = repo.commit({"c.txt": ""})
    if not checked_out:
        repo("switch", "--detach")
    assert "git will not move main" in await advance(repo.git, "main", old, new)
    assert repo("rev-parse", "main") == mine


async def test_a_base_that_is_being_bisected_stays(repo):
    old, new = incoming(repo, {"b.txt": ""})
    repo("bisect", "start")
    repo("checkout", "--detach")
    assert "git will not move main" in await advance(repo.git, "main", old, new)


async def test_autocrlf_makes_no_file_look_edited(repo):
    repo.commit({"run.bat": "one\r\n"})
    old, new = incoming(repo, {"a.txt": "two\n", "run.bat": "two\r\n", "b.txt": "new\n"})
    repo("config", "core.autocrlf", "true")
    repo.write({"a.txt": None, "b.txt": "new\r\n"})
    repo("restore", "a.txt")
    assert await advance(repo.git, "main", old, new) is None
    assert [repo.read(name) for name in ("a.txt", "run.bat", "b.txt")] == ["two\r\n", "two\r\n", "new\r\n"]
