import pytest

from laneherd.adapters.git.dangling import new_pointers
from laneherd.adapters.git.nested import dissolve_nested
from laneherd.adapters.git.worktrees import OwnWorktree
from laneherd.core.merge.dangling import link_fault, submodule_fault, whole_url
from support.repository import repository  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        ("a.txt", None),
        ("../docs/./a.txt", None),
        ("../alias/a.txt", None),
        ("../library/deep/file", None),
        ("/dev/null", None),
        ("../.env", "not committed"),
        ("../../other", "out of the repository"),
        ("/home/owner/shop/a.txt", "only this machine"),
        ("link", "circle"),
    ],
)
def test_a_link_has_to_lead_to_what_is_committed(target, fault):
    links = {"docs/link": target, "alias": "docs"}
    found = link_fault("docs/link", links, {"docs", "docs/a.txt"}, {"library"}, ["/home/owner"])
    assert fault in found if fault else found is None


@pytest.mark.parametrize(
    ("url", "origin", "whole"),
    [
        ("https://example.com/a/lib.git", "", "https://example.com/a/lib.git"),
        ("git@example.com:a/lib", "", "git@example.com:a/lib"),
        ("../lib.git", "https://example.com/a/shop.git/", "https://example.com/a/lib.git"),
        ("../../b/lib", "git@example.com:a/shop", "git@example.com:b/lib"),
        *[(url, "", None) for url in ("../lib", "", None)],
        *[(url, "git@example.com:a/shop", None) for url in ("./web", "/srv/lib", "file:///srv/lib", "~/lib")],
    ],
)
def test_a_submodule_needs_a_url_that_others_can_reach(url, origin, whole):
    assert (None if submodule_fault(url, origin) else whole_url(url, origin)) == whole


async def faults(repo, files):
    old = repo.head
    return dict((await new_pointers(repo.git, old, repo.commit(files), [], with_lfs=True)).faults)


async def test_a_large_file_needs_its_object_unless_the_base_has_the_same_pointer(repo):
    def pointer(digit):
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digit * 64}\nsize 5\n"

    repo.write({f".git/lfs/objects/11/11/{'1' * 64}": "large"})
    assert list(await faults(repo, {"here.bin": pointer("1"), "gone.bin": pointer("2")})) == ["gone.bin"]
    assert await faults(repo, {"gone.bin": None, "moved.bin": pointer("2")}) == {}


async def test_only_what_the_change_breaks_counts(repo):
    (repo.path / "old").symlink_to("nowhere")
    (repo.path / "good").symlink_to("a.txt")
    repo.commit({})
    (repo.path / "testdata").mkdir()
    (repo.path / "testdata/broken").symlink_to("nowhere")
    assert list(await faults(repo, {"a.txt": None})) == ["good"]


async def test_a_new_submodule_at_a_local_path_is_refused(repo):
    repo.at("web").init({"index.html": "x"})
    found = await faults(repo, {".gitmodules": '[submodule "web"]\npath = web\nurl = ./web\n'})
    assert "path on this machine" in found["web"]


async def test_repositories_are_dissolved_at_any_depth_and_a_clone_is_left_to_the_agent(repo, tmp_path):
    repo.at("web/inner").init({"b.txt": "x"})
    repo.at("web")("init", "--quiet")
    repo("clone", "--quiet", ".", "reference")
    moved = await dissolve_nested(OwnWorktree(repo.git, repo.path), tmp_path / "aside")
    assert (list(moved), repo("ls-files", "--others").split()) == (
        ["web", "web/inner"],
        ["reference/", "web/inner/b.txt"],
    )
