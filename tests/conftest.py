import gc
import os

import pytest

from laneherd.adapters.process.children import Child
from laneherd.journal.db.sqlite import SqliteStore
from support.driver import Driver
from support.engine import Engine
from support.project import Project, clean_environment

pytest.register_assert_rewrite(
    "support.forges.board_suite",
    "support.forges.forge_suite",
    "support.forges.fork_suite",
    "support.forges.host_suite",
    "support.tracker_suite",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that use the engine go to one worker, so that it is started once."""
    for item in items:
        if "engine" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("engine"))


def pytest_collection_finish():
    """The modules and the tests last until the end, and need not be searched for garbage again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _no_gap_between_writes(monkeypatch):
    monkeypatch.setattr("laneherd.adapters.trackers.github.WRITE_GAP", 0)


@pytest.fixture(autouse=True)
def _ports_of_its_own(monkeypatch):
    """Two workers' lanes would otherwise both find the first port free, and then both serve on it."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    monkeypatch.setattr("laneherd.journal.boards.FIRST_PORT", 10_000 + 500 * worker)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def user_environment(tmp_path_factory):
    return clean_environment(tmp_path_factory.mktemp("user"))


@pytest.fixture
def project(tmp_path, user_environment):
    project = Project(tmp_path, dict(user_environment))
    yield project
    project.release()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    from support.postgres import PostgresServer

    with PostgresServer(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def journal_url(request):
    """None, unless LANEHERD_TEST_JOURNAL=postgres asks for the same tests on PostgreSQL."""
    if os.environ.get("LANEHERD_TEST_JOURNAL") == "postgres":
        return request.getfixturevalue("postgres").database()
    return None


@pytest.fixture
def _no_wait_for_the_disk(monkeypatch):
    """That wait guards only against a crash of the machine, which no test brings about."""
    connect = SqliteStore.connect

    def quick(store):
        (driver := connect(store)).execute("PRAGMA synchronous = OFF")
        return driver

    monkeypatch.setattr(SqliteStore, "connect", quick)


@pytest.fixture
async def herd(project, tmp_path, journal_url, _no_wait_for_the_disk):
    driver = Driver(project, tmp_path / "home", journal_url)
    yield driver
    await driver.crash()
    for started in (tmp_path / "home").glob("*/*/*/started"):
        await Child(started.parent).stop()
    driver.journal.close()


@pytest.fixture(scope="session")
def engine(tmp_path_factory, user_environment):
    """One Prefect server and one engine for the whole run."""
    directory = tmp_path_factory.mktemp("engine")
    # For every project, since one stretch of staying awake can span the runs of several tests.
    inhibitor = directory / "bin/caffeinate"
    inhibitor.parent.mkdir()
    inhibitor.write_text(f"#!/bin/sh\ntouch {directory}/awake; cat; rm {directory}/awake\n")
    inhibitor.chmod(0o755)
    engine = Engine.seeded(
        directory / "home", user_environment | {"PATH": f"{inhibitor.parent}:{user_environment['PATH']}"}
    )
    try:
        engine.run("up")
        yield engine
    finally:
        engine.run("down")
