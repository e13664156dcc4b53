import pytest

pytest.register_assert_rewrite("support.host_suite")

from support.gitea import GiteaServer  # noqa: E402
from support.host_suite import HostSuite  # noqa: E402

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("gitea")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with GiteaServer(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def stage(server):
    return server.stage()


class TestGitea(HostSuite):
    pass
