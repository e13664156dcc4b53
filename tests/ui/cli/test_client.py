import json
import socket

import pytest
from typer import Exit

from laneherd.adapters.system.crash_loop import CrashLoop
from laneherd.adapters.system.home import Endpoints, Home
from laneherd.adapters.system.release import release
from laneherd.ui.cli.client import Client, EngineDown, EngineRestarting, EngineSlow, OtherRelease
from laneherd.ui.cli.commands.coordinator import watch


class Engines:
    """Stands for the wire. The first of `releases` answers, and each has a process of its own."""

    def __init__(self):
        self.releases, self.heard = [], []

    def exchange(self, port, method, path, *rest):
        self.heard.append(path)
        return 200, {"release": self.releases[0]} if path == "/release" else "done"


@pytest.fixture
def engines(tmp_path, monkeypatch):
    engines = Engines()
    monkeypatch.setenv("LANEHERD_HOME", str(tmp_path))
    (Home.current().path / "endpoints.json").write_text(json.dumps(Endpoints(1, 2, "a:b", "owner")._asdict()))
    monkeypatch.setattr("laneherd.ui.cli.client.exchange", engines.exchange)
    monkeypatch.setattr("laneherd.deployments.daemon.Daemon.pid", lambda _: len(engines.releases))
    return engines


def test_an_engine_of_another_release_gets_no_order_and_is_to_be_restarted(engines):
    engines.releases = ["0.1.0+00000000"]
    with pytest.raises(OtherRelease, match=r"the engine runs 0\.1\.0\+00000000, and this is") as refused:
        Client().post("/holds", {})
    assert (refused.value.next, engines.heard) == ("laneherd down, then laneherd up", ["/release"])


def test_each_engine_is_asked_for_its_release_once(engines):
    client, engines.releases = Client(), [release(), "0.0.1"]
    assert [client.get("/ready"), client.get("/ready")] == ["done", "done"]
    assert engines.heard == ["/release", "/ready", "/ready"]
    engines.releases.pop(0)
    with pytest.raises(OtherRelease):
        client.get("/ready")


def test_a_command_that_waits_holds_out_for_the_restart(engines, monkeypatch, capsys):
    client, engines.releases = Client(), ["0.0.1", release()]
    monkeypatch.setattr("time.sleep", lambda _: engines.releases.pop(0))
    assert client.through_outages(client.post, "/questions", {}) == "done"
    assert "waiting for: laneherd down, then laneherd up" in capsys.readouterr().err


def test_an_engine_that_is_slow_is_not_down(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEHERD_HOME", str(tmp_path))
    monkeypatch.setattr("laneherd.deployments.daemon.Daemon.pid", lambda daemon: daemon.name == "engine")
    monkeypatch.setattr("laneherd.ui.cli.client._PATIENCE", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        (Home.current().path / "endpoints.json").write_text(json.dumps(Endpoints(port, port, "a:b", "o")._asdict()))
        with pytest.raises(EngineSlow, match="is running, but is slow"):
            Client().get("/boards")
    with pytest.raises(EngineDown):
        Client().get("/boards")


def test_an_order_to_a_slow_engine_may_yet_count_and_a_command_that_waits_holds_out(engines, monkeypatch, capsys):
    client, engines.releases, answers = Client(), [release()], iter([None, None, (200, "done")])

    def exchange(*_):
        if answer := next(answers):
            return answer
        raise TimeoutError

    client.get("/ready")
    monkeypatch.setattr("laneherd.ui.cli.client.exchange", exchange)
    with pytest.raises(EngineSlow, match="may still carry this out"):
        client.post("/holds", {})
    assert client.through_outages(client.post, "/questions", {}) == "done"
    assert capsys.readouterr().err == "The engine is slow; still waiting.\n"


def answer_with(monkeypatch, *answers):
    """Returns those that are left."""
    left = list(answers)

    def exchange(port, method, path, *rest):
        if path == "/release":
            return 200, {"release": release()}
        if isinstance(answer := left.pop(0), OSError):
            raise answer
        return 200, answer() if callable(answer) else answer

    monkeypatch.setattr("laneherd.ui.cli.client.exchange", exchange)
    monkeypatch.setattr("time.sleep", lambda _: None)
    return left


def test_a_command_waits_out_a_restart_and_gives_no_order_twice(engines, monkeypatch):
    engines.releases = [release()]
    refused, cut = ConnectionRefusedError(), ConnectionResetError()
    left = answer_with(monkeypatch, cut, refused, "read", refused, "done", cut, "again")
    assert (Client().get("/boards"), Client().post("/holds")) == ("read", "done")
    with pytest.raises(EngineRestarting, match="may have carried this out"):
        Client().post("/runs")
    assert left == ["again"]


def test_a_lane_in_the_sandbox_tells_a_restart_from_down(engines, monkeypatch):
    home = Home.current()
    (home.path / "endpoints.json").unlink()
    (home.directory("door") / "engine").touch()
    monkeypatch.setenv("LANEHERD_TOKEN", "lane")
    answer_with(monkeypatch, ConnectionRefusedError(), ConnectionRefusedError(), "done")
    with pytest.raises(EngineDown):
        Client().post("/progress")
    home.watched.touch()
    assert Client().post("/progress") == "done"


@pytest.mark.parametrize("stream", [False, True])
def test_a_running_watch_wakes_once_with_a_crash_loop(engines, monkeypatch, capsys, stream):
    engines.releases, pauses = [release()], iter(range(5))
    answer_with(monkeypatch, engines.releases.clear)
    CrashLoop(0, "the engine crashed").write(Home.current())
    monkeypatch.setattr("time.sleep", lambda _: next(pauses))
    with pytest.raises(StopIteration if stream else Exit):
        watch(Client(), stream)
    assert capsys.readouterr().out.count("=== engine.gave_up: the engine crashed") == 1


def test_the_release_follows_the_code_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr("laneherd.adapters.system.release._PACKAGE", tmp_path)
    (inner := tmp_path / "ui/cli/__pycache__").mkdir(parents=True)
    (tmp_path / "ui/__init__.py").touch()
    (tmp_path / "ui/cli/app.py").write_text("a = 1")
    before = release()
    (inner / "app.pyc").write_text("compiled")
    (tmp_path / "ui/cli/.#app.py").symlink_to("nowhere")
    assert release() == before
    (tmp_path / "ui/cli/app.py").write_text("a = 2")
    assert release() != before
