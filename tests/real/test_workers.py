"""Two workers with their own homes and clones, and a stock Prefect server. That and the journal are on PostgreSQL."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from shutil import copytree

import httpx
import pytest

from support.contents import files_holding
from support.engine import Engine, eventually
from support.forges.gitea import GiteaServer
from support.forges.hosted import forge_config, host_on
from support.hosts import clone_of
from support.postgres import PASSWORD, PostgresServer
from support.project import Project, board_text, clean_environment, plan_text

pytestmark = pytest.mark.xdist_group("workers")
AUTH = "herd:made-up-password"


class Site:
    def __init__(self, directory, stack):
        postgres = stack.enter_context(PostgresServer(directory))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        settings = {
            "SERVER_DATABASE_CONNECTION_URL": postgres.database().replace("postgresql:", "postgresql+asyncpg:"),
            "SERVER_API_AUTH_STRING": AUTH,
            "SERVER_ANALYTICS_ENABLED": "false",
            "SERVER_UI_ENABLED": "false",
        }
        server = subprocess.Popen(
            [Path(sys.executable).with_name("prefect"), "server", "start", "--host=127.0.0.1", f"--port={port}"],
            env=clean_environment(directory / "server") | {f"PREFECT_{key}": value for key, value in settings.items()},
            stdout=stack.enter_context((directory / "server.log").open("w")),
            stderr=subprocess.STDOUT,
        )
        stack.callback(server.wait)
        stack.callback(server.terminate)
        self.gitea = stack.enter_context(GiteaServer(directory))
        secrets = {"HERD_JOURNAL": postgres.database(), "HERD_AUTH": AUTH}
        self.desk, self.laptop = (self._host(directory / name, secrets, stack) for name in ("desk", "laptop"))
        eventually(self._is_up)

    def _host(self, directory, secrets, stack):
        env = clean_environment(directory / "user")
        shared = {"prefect_url": self.url, "host": directory.name, "lost_after": "10s"}
        shared |= {"prefect_auth": "${{ secrets.HERD_AUTH }}", "journal_url": "${{ secrets.HERD_JOURNAL }}"}
        (config := Path(env["XDG_CONFIG_HOME"], "laneherd/config.yaml")).parent.mkdir(parents=True)
        config.write_text(json.dumps({"shared": shared}))
        host = Engine(directory / "home", env | secrets)
        stack.callback(host.run, "down")
        return host

    def _is_up(self):
        with suppress(httpx.HTTPError):
            return self.prefect("/flows/filter") == []

    def prefect(self, path, body=None):
        auth = tuple(AUTH.split(":"))
        return httpx.post(f"{self.url}/api{path}", json=body, auth=auth, trust_env=False).raise_for_status().json()


class Board:
    """The lanes a and b, with two phases each."""

    def __init__(self, site, directory, script, plan_is_new=False):
        self.site, self.stage = site, site.gitea.stage()
        self.project = project = Project(directory, dict(site.desk.env))
        host_on(project, self.stage, {"AUTHORS": "owner\n"})
        project.git("remote", "set-url", "origin", self.stage.plain_remote)
        self.clone = clone_of(project, self.stage.remote, directory / "laptop")
        self.clone.git("remote", "set-url", "origin", self.stage.plain_remote)
        plan = plan_text(4, "\n".join(f"{number} | | `bed{number}/**` | " for number in range(1, 5)))
        files = {"PLAN.md": plan, "board.md": board_text(*((lane, n, "") for n, lane in enumerate("abab", 1)))}
        (project.write if plan_is_new else project.commit)(files)
        project.git("push", "--quiet", self.stage.remote, "main")
        project.configure(**forge_config(self.stage, watch={"every": "10s"}, merge={"required_checks": "none"}))
        project.script("write(f'{stage}/seen-{phase}-{turn}', json.dumps([os.getcwd(), dict(os.environ)]))\n" + script)
        assert self.on("laptop", "worker")["host"] == "laptop"
        self.on("desk", "start", "board.md")

    def on(self, host, *args):
        root = (self.project if host == "desk" else self.clone).root
        return getattr(self.site, host).json(*args, cwd=root, env={"FORGE_KEY": self.stage.token})

    def built_on(self):
        """By phase and turn."""
        seen = {file.name[5:]: json.loads(file.read_text()) for file in self.project.stage.glob("seen-*")}
        assert PASSWORD not in json.dumps(seen)
        return {turn: Path(directory).parents[4].name for turn, (directory, _) in seen.items()}

    def merged(self):
        log = self.project.git("ls-remote", self.stage.remote, "refs/heads/*")
        assert [line.split()[1] for line in log.splitlines()] == ["refs/heads/main"]
        self.project.git("fetch", "--quiet", self.stage.remote, "main")
        assert self.project.git("show", "FETCH_HEAD:PLAN.md").count("[x]") == 4
        return [pull.state for pull in self.stage.pulls()]

    def lose(self, host, told_on):
        eventually(lambda: len(self.built_on()) == 4)
        getattr(self.site, host).lose()
        root = (self.project if told_on == "desk" else self.clone).root
        return getattr(self.site, told_on).run("watch", cwd=root).stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        yield Site(tmp_path_factory.mktemp("site").resolve(), stack)


def test_two_workers_finish_one_board(site, tmp_path):
    board = Board(site, tmp_path, "build()", plan_is_new=True)
    site.desk.finish(board.project)

    assert board.merged() == ["merged"] * 5
    assert board.built_on() == {"1-1": "desk", "2-1": "laptop", "3-1": "desk", "4-1": "laptop"}
    # The last run clears the test checkouts away after its board is done.
    eventually(lambda: not (board.project.worktrees() or board.clone.worktrees()))
    assert board.project.worktrees() == board.clone.worktrees() == []
    queues = {}
    for flow in ("lane", "board", "watch", "merge"):
        runs = site.prefect("/flow_runs/filter", {"flows": {"name": {"any_": [flow]}}})
        queues[flow] = {run["work_queue_name"] for run in runs}
    assert queues == {"lane": {"desk", "laptop"}, "board": {"desk"}, "watch": {"desk"}, "merge": {"desk"}}
    assert board.on("laptop", "env") == {"PREFECT_API_URL": f"{site.url}/api", "PREFECT_API_AUTH_STRING": AUTH}
    assert "and the journal answer; hosts: desk, laptop" in json.dumps(board.on("desk", "doctor"))
    wrong = site.desk.run("doctor", cwd=board.project.root, env={"HERD_AUTH": "herd:wrong"}, code=1)
    assert "refuses the password" in wrong.stdout
    for host in (site.desk, site.laptop):
        assert files_holding(PASSWORD, host.home.path) == []
        assert "Traceback" not in host.home.log("engine").read_text()


def test_and_again_with_one_worker_killed(site, tmp_path):
    board = Board(site, tmp_path, "if phase in '34' and turn == 1: hold()\nbuild()")

    assert "the host laptop is lost" in board.lose("laptop", told_on="desk")
    [move] = board.on("desk", "lane", "move", "--from", "laptop")
    board.project.release()
    site.desk.finish(board.project)

    assert board.merged() == ["merged"] * 4
    assert {turn: host for turn, host in board.built_on().items() if turn[0] == "4"} == {"4-1": "laptop", "4-2": "desk"}
    assert Path(move["kept"], "bed4/soil.txt").exists()


def test_and_again_with_the_scheduling_one_killed(site, tmp_path):
    board = Board(site, tmp_path, "if phase in '34' and turn == 1: hold()\nbuild()")

    assert "laneherd worker --schedule" in board.lose("desk", told_on="laptop")
    copytree(board.project.root / ".laneherd", board.clone.root / ".laneherd")
    board.on("laptop", "worker", "--schedule")
    board.on("laptop", "lane", "move", "a")
    board.project.release()
    site.laptop.finish(board.clone)

    assert board.merged() == ["merged"] * 4
    project = site.laptop.board(board.clone)["project"]
    deployments = site.prefect("/deployments/filter", {"deployments": {"tags": {"all_": [f"project:{project}"]}}})
    assert {each["work_queue_name"] for each in deployments if each["schedules"]} == {"laptop"}
