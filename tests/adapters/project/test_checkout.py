import pytest

from laneherd.adapters.project.checkout import Checkout
from laneherd.core.config.model import Config
from laneherd.core.errors import Refusal
from support.repository import repository  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.fixture
def checkout(repo):
    return Checkout(repo.path, repo.env)


async def test_the_main_checkout_and_its_id_are_found_from_inside_a_lane(repo, checkout, tmp_path):
    repo("worktree", "add", "../lane")
    repo.write({"../lane/deep/file": ""})
    assert checkout.stored_id() is None
    id = checkout.store_new_id()
    found = await Checkout.around(tmp_path / "lane/deep", repo.env)
    assert (found.root, found.stored_id()) == (repo.path, id)
    assert await Checkout.around(tmp_path, repo.env) is None


async def test_the_projects_config_goes_over_the_users_and_the_detected(repo, checkout):
    repo.write(
        {
            "Makefile": "test:\nlint:\n",
            "../config/laneherd/config.yaml": "approval: never\nlanes: {max: 9}",
            ".laneherd/config.yml": "\ufefflanes:\r\n  max: 2\r\ncommands:\r\n  lint: ruff\r\n",
        }
    )
    config = checkout.config()
    assert (config.approval, config.lanes.max) == ("never", 2)
    assert config.commands.checks == {"lint": "ruff", "test": "make test"}


async def test_a_projects_pipeline_replaces_the_built_in(repo, checkout):
    assert checkout.pipeline("lane").data["name"] == "lane"
    repo.write({".laneherd/pipelines/lane.yaml": "name: ours"})
    assert checkout.pipeline("lane").file == ".laneherd/pipelines/lane.yaml"
    with pytest.raises(Refusal, match='no pipeline "nightly"'):
        checkout.pipeline("nightly")


async def test_the_base_is_the_configured_then_origins_then_a_usual_then_the_current_branch(repo, checkout):
    repo("branch", "--move", "odd")
    assert await checkout.base_branch(Config()) == "odd"
    repo("branch", "master")
    assert await checkout.base_branch(Config()) == "master"
    repo("branch", "develop")
    repo("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    assert await checkout.base_branch(Config()) == "develop"
    assert await checkout.base_branch(Config(base_branch="odd")) == "odd"
    with pytest.raises(Refusal, match='"mian" does not exist'):
        await checkout.base_branch(Config(base_branch="mian"))
