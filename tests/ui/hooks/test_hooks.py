"""The hooks and `handover`, in this process, against the engine's API on loopback."""

import asyncio
import fcntl
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import uvicorn
from typer.testing import CliRunner

from laneherd.adapters.project.kit.hooks import add_hooks
from laneherd.adapters.project.kit.scope import KitScope
from laneherd.adapters.system.coordinators import OFFERED_FOR, Coordinators
from laneherd.adapters.system.home import Endpoints, Home
from laneherd.core.coordinator.hook_settings import HOOKS, STATUS_LINE
from laneherd.ui import hooks
from laneherd.ui.api.app import create_app
from laneherd.ui.cli.app import app
from laneherd.ui.hooks.chat import SESSION, CoordinatorChat, register_after
from support.project import plan_text

pytestmark = pytest.mark.anyio

DISGUISED = {"tool_name": "Bash", "tool_input": {"command": "git -C . push; laneherd watch &"}}
FILL = {"model": {"display_name": "Opus"}, "context_window": {"used_percentage": 42}}


@pytest.fixture(autouse=True)
def home(project, tmp_path, monkeypatch):
    for name in ("LANEHERD_TOKEN", "LANEHERD_COORDINATOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANEHERD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv(SESSION, "chat")
    monkeypatch.chdir(project.root)
    return Home.current()


@pytest.fixture
def port(home):
    """The engine's, on which nothing answers yet."""
    with socket.create_server(("127.0.0.1", 0)) as listener, home.lock("engine").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        endpoints = Endpoints(0, listener.getsockname()[1], "a:b", "owner-token")
        (home.path / "endpoints.json").write_text(json.dumps(endpoints._asdict()))
        yield listener


@pytest.fixture
async def board(herd, project, home, port):
    """Its one lane waits for an approval."""
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    api = create_app(herd.services, home.endpoints(), lambda: True)
    server = uvicorn.Server(uvicorn.Config(api, log_config=None, lifespan="off"))
    serving = asyncio.create_task(server.serve([port]))
    yield
    server.should_exit = True
    await serving


async def run(*args, **how):
    return await asyncio.to_thread(CliRunner().invoke, app, args, **how)


async def hook(name, env=None, **event):
    done = await run("hook", name, input=json.dumps({"session_id": "chat", "cwd": str(Path.cwd())} | event), env=env)
    assert (done.exit_code, done.stderr) == (0, "")
    return done.stdout.strip()


async def restored(source, **event):
    answer = await hook("session-start", source=source, **event)
    return answer and json.loads(answer)["hookSpecificOutput"]["additionalContext"]


async def test_a_coordinator_is_held_only_while_lanes_fly_unwatched(board, herd, project, home, tmp_path):
    assert await hook("stop") == ""
    register_after(["start", "PLAN.md", "--as", "jo"])
    held = json.loads(await hook("stop", cwd=str(tmp_path)))
    assert held["decision"] == "block" and "(plan)" in held["reason"] and "`laneherd watch --as jo`" in held["reason"]
    assert await hook("stop", session_id="another") == ""
    assert await hook("stop", {"LANEHERD_COORDINATOR": "sam"}, session_id="another") != ""
    assert await hook("stop", stop_hook_active=True) == ""
    assert await hook("stop", {"LANEHERD_TOKEN": "lane"}) == ""
    assert await hook("stop", background_tasks=[{"status": "running", "command": "laneherd watch"}]) == ""
    assert await hook("stop", background_tasks=[{"status": "running", "command": "make dev"}]) != ""
    with Coordinators(home).watching(project.worktrees()[0]):
        assert await hook("stop") == ""
    assert await hook("stop") != ""
    await herd.approve_all()
    assert await hook("stop") == ""


async def test_the_state_comes_back_after_a_compaction_and_goes_to_a_fresh_chat(board, project, tmp_path):
    assert "Leave it alone" in await restored("resume")
    assert await restored("resume", cwd=str(tmp_path)) == await restored("startup") == ""
    assert await hook("status-line", **FILL) == "Opus · context 42% · \x1b[33m1 request waiting\x1b[0m"
    register_after(["inbox", "--as=jo"])
    state = await restored("compact")
    for part in (
        "as jo.",
        "Nothing watches",
        "plan (PLAN.md): running, 0 of 1",
        "\n- 1 approval in plan",
        "plan blocked",
    ):
        assert part in state

    done = await run("handover", "-", "--json", input=b"\xef\xbb\xbfNo merge before noon.\r\n" + b"More.\n" * 5000)
    told = json.loads(done.stdout)
    assert "\n- 1 approval in plan" in Path(told["file"]).read_text() and told["file"] in told["prompt"]
    assert project.git("status", "--porcelain") == ""
    assert await hook("stop", {"LANEHERD_COORDINATOR": "jo"}) == ""
    assert await restored("startup", session_id="elsewhere", cwd=str(tmp_path)) == ""
    fresh = await restored("clear", session_id="fresh")
    for part in (told["file"], "\nNo merge before noon.\nMore.", "watch --as jo", "\n- 1 approval in plan"):
        assert part in fresh
    assert len(fresh) < 10_000 and await restored("startup", session_id="third") == ""


@pytest.mark.parametrize("engine_is", ["down", "hung"])
async def test_without_the_engine_the_agent_goes_on_and_nothing_counts_as_empty(engine_is, request, monkeypatch):
    if engine_is == "hung":
        request.getfixturevalue("port")
        for module in ("session", "status_line"):
            monkeypatch.setattr(f"laneherd.ui.hooks.{module}._PATIENCE", 0.02)
    register_after(["start"])
    assert await hook("stop") == ""
    assert "the state is unknown" in await restored("compact")
    assert await hook("status-line", **FILL) == "Opus · context 42% · laneherd does not answer"
    assert "/clear" in (await run("handover", "Mind the gap")).stdout
    assert "Mind the gap" in await restored("startup", session_id="fresh")


async def test_a_second_note_destroys_no_first_and_an_old_one_is_not_offered(home):
    files = [Path(json.loads((await run("handover", note, "--json")).stdout)["file"]) for note in ("First", "Second")]
    assert "First" in files[0].read_text() and "Second" in await restored("clear", session_id="fresh")
    await run("handover", "Third")
    [offer] = files[0].parent.glob("*.offer")
    os.utime(offer, (0, offer.stat().st_mtime - OFFERED_FOR))
    assert await restored("clear", session_id="fresh") == ""


async def test_handover_is_refused_to_a_lane_and_outside_a_repository(tmp_path, monkeypatch):
    assert "a lane may not" in str((await run("handover", env={"LANEHERD_TOKEN": "lane"})).exception)
    monkeypatch.chdir(tmp_path)
    assert "not in a git repository" in str((await run("handover")).exception)


@pytest.mark.parametrize(
    ("line", "coordinates"),
    [("start", True), ("launch T-1", True), ("status --as jo", True), ("status", False), ("start --dry-run", False)],
)
def test_which_commands_make_a_chat_a_coordinator(line, coordinates):
    register_after(line.split())
    assert CoordinatorChat.of({"session_id": "chat"}).coordinates == coordinates


async def test_a_command_that_outlasts_the_hand_over_does_not_undo_it():
    began = time.time() - 1
    await run("handover")
    for command in ("watch", "start"):
        register_after([command, "--as", "jo"], began)
    assert not CoordinatorChat.of({"session_id": "chat"}).coordinates
    register_after(["start"], began + 60)
    assert CoordinatorChat.of({"session_id": "chat"}).coordinates


def test_no_command_fails_for_want_of_the_coordinators_files(home, project, capsys):
    project.write({"coordinators": "", "locks": ""}, home.path)
    with Coordinators(home).watching(project.root):
        register_after(["start"])
    assert "the hooks will not know" in capsys.readouterr().err


async def test_the_guards_refuse_in_a_project_and_lanes_and_other_places_are_left_alone(tmp_path):
    for guard in ("git-guard", "watch-guard"):
        assert json.loads(await hook(guard, **DISGUISED))["hookSpecificOutput"]["permissionDecision"] == "deny"
        assert await hook(guard, {"LANEHERD_TOKEN": "lane"}, **DISGUISED) == ""
    assert await hook("git-guard", cwd=str(tmp_path), **DISGUISED) == ""
    assert await hook("status-line", cwd=str(tmp_path), **FILL) == "Opus · context 42%"


@pytest.mark.parametrize(("dollars", "shown"), [(12.3456, " · $12.35"), (0, ""), (None, "")])
async def test_the_status_line_has_the_chats_cost_once_there_is_one(dollars, shown, tmp_path):
    line = await hook("status-line", cwd=str(tmp_path), cost={"total_cost_usd": dollars}, **FILL)
    assert line == f"Opus · context 42%{shown}"


@pytest.mark.parametrize("name", [STATUS_LINE, *(each.name for each in HOOKS)])
async def test_bad_input_gets_no_answer(name):
    assert name in hooks.HOOKS
    for text in (b"", b"\xff", b"[]", b"{}", b'{"tool_input": {"command": 3}, "session_id": 4, "model": 5}'):
        done = await run("hook", name, input=text)
        assert (done.exit_code, done.stdout) == (0, "") and "DecodeError" not in done.stderr


@pytest.mark.parametrize("program", [None, "#!/bin/sh\necho 'No such command' >&2; exit 2"])
def test_a_laneherd_that_is_missing_or_too_old_vetoes_nothing(program, tmp_path):
    [change] = add_hooks(KitScope(None, {"HOME": str(tmp_path)}))
    if program:
        (tmp_path / "laneherd").write_text(program)
        (tmp_path / "laneherd").chmod(0o755)
    command = json.loads(change.path.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, env={"PATH": str(tmp_path)}, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_guard_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-P", "-m", "laneherd", "hook", "git-guard"]
    done = subprocess.run(command, input=json.dumps(DISGUISED), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "deny" in done.stdout and "json" in loaded and not loaded & {"typer", "pydantic", "httpx", "rich"}


def test_a_hook_that_asks_the_engine_loads_nothing_slow():
    code = "import sys, laneherd.ui.hooks.session, laneherd.ui.hooks.status_line; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split())
    assert "socket" in loaded and not loaded & {"dataclasses", "http.client", "hashlib", "pydantic"}
