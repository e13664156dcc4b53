import pytest

from laneherd.adapters.forges.selection import NoToken, find_site, usual_token
from laneherd.core.config.forge_sections import ForgeSettings
from laneherd.core.errors import Refusal
from laneherd.core.forge.pulls import Site
from support.forges.hosted import github_stage  # noqa: F401
from support.repository import repository  # noqa: F401
from support.web import Site as WebSite

pytestmark = pytest.mark.anyio

GITHUB = Site(kind="github", url="https://github.com", repo="acme/shop")
ENTERPRISE = Site(kind="github", url="https://git.acme.test", repo="acme/shop")


def program(directory, name, script):
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)


@pytest.mark.parametrize(
    ("origin", "config", "site"),
    [
        ("git@github.com:acme/shop.git", {}, GITHUB),
        ("https://me:secret@GitHub.com/acme/shop/", {}, GITHUB),
        ("ssh://git@ssh.github.com:443/acme/shop.git", {}, GITHUB),
        ("git@work:acme/shop", {}, GITHUB),
        ("https://acme.ghe.com/acme/shop", {}, ("github", "https://acme.ghe.com")),
        ("git@codeberg.org:acme/shop.git", {}, ("gitea", "https://codeberg.org")),
        ("http://me:pw@git.test:3000/sub/acme/shop.git", {"kind": "forgejo"}, ("gitea", "http://git.test:3000/sub")),
        ("ssh://git@x:2222/acme/shop", {"kind": "github", "url": "https://git.acme.test/api/v3/"}, ENTERPRISE),
        ("git@github.com:acme/shop.git", {"kind": "local"}, None),
        ("/srv/git/shop.git", {}, None),
        ("../a:b/shop", {}, None),
        ("file:///srv/git/shop.git", {}, None),
    ],
)
async def test_the_forge_is_read_from_origin(repo, tmp_path, origin, config, site):
    program(tmp_path, "ssh", "echo user git; echo hostname github.com")
    repo("remote", "add", "origin", origin)
    git = repo.git.with_env(PATH=f"{tmp_path}:{repo.env['PATH']}")
    expected = Site(kind=site[0], url=site[1], repo="acme/shop") if isinstance(site, tuple) else site
    assert await find_site(git, ForgeSettings(**config)) == expected


async def test_an_enterprise_server_is_recognised_without_a_token(repo, stage):
    repo("remote", "add", "origin", f"{stage.site.url}/{stage.site.repo}.git")
    assert await find_site(repo.git, ForgeSettings()) == stage.site


async def test_another_kind_of_forge_is_refused_with_the_way_to_merge_locally(repo):
    with WebSite() as site:
        repo("remote", "add", "origin", f"{site.url}/404/acme/shop.git")
        with pytest.raises(Refusal, match="neither GitHub nor Gitea") as refusal:
            await find_site(repo.git, ForgeSettings())
    assert "kind: local" in refusal.value.next
    assert {authorization for _, _, authorization in site.asked} == {None}


async def test_the_token_comes_from_the_variables_of_its_host_and_then_from_gh(tmp_path):
    program(tmp_path, "gh", 'test "$4" = github.com && echo "from $*"')
    env = {"PATH": str(tmp_path)}
    assert await usual_token(GITHUB, env | {"GITHUB_TOKEN": "b", "GH_TOKEN": "a"}) == "a"
    assert await usual_token(GITHUB, env | {"GH_TOKEN": ""}) == "from auth token --hostname github.com"
    assert await usual_token(ENTERPRISE, env | {"GH_ENTERPRISE_TOKEN": "e", "GH_TOKEN": "a"}) == "e"
    with pytest.raises(NoToken, match="export GH_ENTERPRISE_TOKEN"):
        await usual_token(ENTERPRISE, env | {"GH_TOKEN": "a"})
