"""What can be told without a sandbox. tests/real/sandbox/ has the real one."""

import socket
import threading
from pathlib import Path

import pytest

from laneherd.adapters.sandbox.bubblewrap import Bubblewrap
from laneherd.adapters.sandbox.gateway import Proxy, is_listed
from laneherd.adapters.sandbox.probe import working_sandbox
from laneherd.adapters.sandbox.protocol import Network, Policy, Rule
from laneherd.adapters.sandbox.seatbelt import Seatbelt
from support.loopback import Answer, Loopback
from support.project import plan_text


def path_with_bwrap(directory, script):
    (program := directory / "bin/bwrap").parent.mkdir()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return str(program.parent)


@pytest.fixture(autouse=True)
def _on_linux(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "bwrap is not on the PATH"),
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "cannot start: bwrap: setting up uid map"),
        ('for last; do :; done; sh -c "$last"', "starts, but does not confine"),
    ],
)
def test_a_sandbox_that_does_not_hold_is_not_used(tmp_path, script, cause):
    found = working_sandbox({"PATH": path_with_bwrap(tmp_path, script) if script else str(tmp_path)})
    assert cause in found.cause and found.advice


@pytest.mark.anyio
async def test_without_a_sandbox_start_says_so_with_the_fix_and_agents_are_not_freed(herd, project, tmp_path):
    project.env["PATH"] = f"{path_with_bwrap(tmp_path, 'echo no namespace >&2')}:{project.env['PATH']}"
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(sandbox={}, profile={"kind": "claude"})
    project.script(
        "build(); (stage / 'settings').write_text(open(next(a[11:] for a in sys.argv if '--settings=' in a)).read())"
    )
    await herd.start()
    [line] = [line for line in herd.announcement.runs if line.startswith("sandbox")]
    assert "agents ask for permission" in line and "user namespaces" in line
    assert herd.board.state == "done" and '"Bash"' not in (project.stage / "settings").read_text()


def test_bubblewrap_mounts_the_longest_path_last_and_pins_the_way_to_a_guarded_one(tmp_path):
    for name in ("a/checkout", "state/lane"):
        (tmp_path / name).mkdir(parents=True)
    rules = [Rule(tmp_path / "state/lane", "write"), Rule(tmp_path / "a/checkout", "read"), Rule(tmp_path, "write")]
    rules += [Rule(tmp_path / "state", "hide"), Rule(tmp_path / "absent", "hide"), Rule(Path("/usr"), "read")]
    argv = " ".join(Bubblewrap("bwrap", True).command(Policy(rules))).replace(str(tmp_path), "T")
    assert argv.partition("--proc /proc ")[2] == (
        "--bind T T --perms 0555 --tmpfs T/state --bind T/state/lane T/state/lane --bind T/a T/a "
        "--ro-bind T/a/checkout T/a/checkout --remount-ro T/state --chdir / --"
    )


def test_seatbelt_has_the_longest_path_last_and_only_the_proxy_for_a_list_of_hosts():
    rules = [Rule(Path('/state/la"ne'), "write"), Rule(Path("/state"), "hide"), Rule(Path("/u/login*"), "write")]
    lines = Seatbelt().command(Policy(rules, [Path("/state/door")], Network(("a.example",), (5432,))))[2].split("\n")
    assert [line for line in lines if "/state" in line or "/u/" in line or "remote ip" in line] == [
        '(deny file-read-data file-write* (subpath "/state"))',
        '(allow file-read-data file-write* (subpath "/state/la\\"ne"))',
        '(allow file-read-data file-write* (regex "^/u/login"))',
        '(allow network-outbound (remote unix-socket (subpath "/state/door")))',
        "(deny network-outbound (remote ip))",
        '(allow network-outbound (remote ip "localhost:@proxy@"))',
        '(allow network-outbound (remote ip "localhost:5432"))',
    ]


@pytest.mark.parametrize(
    ("host", "port", "listed"),
    [("A.example.", 443, True), ("x.y.b.example", 80, True), ("b.example", 80, False), ("a.example.c", 443, False),
     ("c.example", 8443, True), ("c.example", 443, False)],
)  # fmt: skip
def test_which_hosts_a_list_covers(host, port, listed):
    assert is_listed(["a.example", "*.b.example", "c.example:8443"], host, port) == listed


def through(proxy, request):
    ours, its = socket.socketpair()

    def answer():
        with its:
            proxy.answer(its)

    threading.Thread(target=answer).start()
    with ours:
        ours.sendall(request.encode())
        return ours.makefile("rb").read()


def test_the_proxy_tunnels_to_a_listed_host_and_goes_through_the_owners_own():
    with Loopback(lambda asked: Answer(b"hello")) as server:
        address = server.url.removeprefix("http://")
        tunnel = f"CONNECT {address} HTTP/1.1\r\n\r\nGET /inside HTTP/1.0\r\n\r\n"
        assert through(Proxy([address], "", ""), tunnel).endswith(b"hello")
        assert b"403 laneherd's sandbox refuses the host 127.0.0.1" in through(Proxy([], "", ""), tunnel)
        chained = Proxy(["a.example"], f"http://shop:word@{address}", "")
        assert through(chained, "GET http://a.example/x HTTP/1.1\r\nProxy-Authorization: mine\r\n\r\n").endswith(
            b"hello"
        )
    assert [(each.target, each.headers.get("proxy-authorization")) for each in server.asked] == [
        ("/inside", None),
        ("http://a.example/x", "Basic c2hvcDp3b3Jk"),
    ]
