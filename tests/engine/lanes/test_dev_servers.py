import re
import socket
import sys
from contextlib import ExitStack, suppress

import pytest

from laneherd.adapters.system.ports import is_taken
from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio

SERVER = """
import os, socket
with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))) as server:
    while True:
        with server.accept()[0] as line:
            line.sendall(f"{os.environ['LANEHERD_LANE']} {os.getpid()}".encode())
"""


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def set_up(project, ports, dev=f"exec {sys.executable} -S serve.py"):
    board = board_text(*((f"l{n}", f"P{n}", "") for n in range(1, len(ports) + 1)))
    for number, port in enumerate(ports, 1):
        board = board.replace(f"| l{number} | |", f"| l{number} | {port} |")
    project.commit({"PLAN.md": plan_text(len(ports)), "board.md": board, "serve.py": SERVER})
    project.configure(commands={"dev": dev, "test": "true"}, approval="merge", lanes={"max": 20})


def answer(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as line:
        return line.recv(100).decode().split()
    return None


async def test_twenty_lanes_serve_on_their_own_ports_across_a_restart_and_each_server_ends_with_its_lane(herd, project):
    set_up(project, ports := free_ports(20))
    project.pipeline("steps: [uses: worktree.open, {uses: ask.approval, with: {text: Go?}}, uses: worktree.close]")
    await herd.start("board.md")
    await herd.wait_for(lambda: all(map(answer, ports)))
    before = [answer(port) for port in ports]
    assert [lane for lane, _ in before] == [f"l{n}" for n in range(1, 21)]
    await herd.crash()
    await herd.decide(next(request for request in herd.inbox if request.lane == "l1"))
    await herd.order("cancel", run="l2")
    assert [answer(port) for port in ports] == [None, None, *before[2:]]
    assert (len(project.worktrees()), herd.events("dev.exited")) == (19, [])
    assert [lane.serving for lane in herd.board.lanes] == [False] * 2 + [True] * 18


async def test_a_taken_port_is_reported_once_and_its_owner_and_the_work_go_on(herd, project):
    with socket.create_server(("127.0.0.1", 0)) as other:
        set_up(project, [port := other.getsockname()[1]])
        await herd.start("board.md")
        assert herd.lane("l1").reason.endswith(f"the port {port} is taken")
        await herd.approve_all()
        assert is_taken(port)
    assert ([event.wakes for event in herd.events("dev.port_taken")], herd.board.state) == ([True], "done")


@pytest.mark.parametrize("is_proved", [False, True])
async def test_a_lane_is_not_given_a_port_on_which_another_program_listens(herd, project, monkeypatch, is_proved):
    (ports := project.stage / "ports").touch()
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr("laneherd.journal.boards.FIRST_PORT", taken := other.getsockname()[1])
        project.commit({"PLAN.md": plan_text(1)})
        project.configure(commands={"test": f"echo $LANEHERD_PORT >> {ports}"} if is_proved else {})
        await herd.start()
    given = {*re.findall(r"Your port is (\d+)", project.prompts()[0]), *ports.read_text().split()}
    assert len(given) == 1 and str(taken) not in given


async def test_a_server_that_exits_is_reported_with_its_output(herd, project):
    set_up(project, free_ports(1), "echo no such module; exit 3")
    await herd.start("board.md")
    await herd.wait_for(lambda: herd.events("dev.exited"))
    assert herd.events("dev.exited")[0].text.endswith("code 3. Its output, quoted:\n> no such module")
