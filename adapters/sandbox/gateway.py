"""The only way through a sandbox whose network is a list of hosts. It is loaded without site packages.

It stays outside, starts the sandbox and ends with it. It is an HTTP proxy for the listed hosts. On Linux the sandbox
has a loopback of its own, so there it also carries the listed ports in, and the lane's port out: `open_from_inside`
makes those sockets, and hands them over.
"""

import base64
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import SplitResult, unquote, urlsplit

PROXY_PORT = "@proxy@"
"""Stands for that port in the sandbox's arguments."""
ORDERS = "LANEHERD_GATEWAY_ORDERS"
"""A variable, since it has the password of the owner's own proxy."""
_CHANNEL = "LANEHERD_GATEWAY"
_LOOPBACK = "127.0.0.1"
_MAX_HEAD = 2**16
_MAX_CONNECTIONS = 400
_PATIENCE = 30
_PLAIN_REFUSALS = 20
_ACCESS_DENIED = bytes.fromhex("15030300020231")
_HOP_HEADERS = (b"connection:", b"proxy-", b"keep-alive:")


def is_listed(hosts: Sequence[str], host: str, port: int) -> bool:
    names = (host := host.lower().removesuffix("."), f"{host}:{port}")
    return any(fnmatchcase(name, each) for each in hosts for name in names)


class Proxy:
    def __init__(self, hosts: Sequence[str], upstream: str, direct: str) -> None:
        """`upstream` is the owner's own proxy, and `direct` their NO_PROXY."""
        self._hosts, self._refused = hosts, Counter[str]()
        self._upstream = urlsplit(upstream if "//" in upstream else f"//{upstream}") if upstream else None
        names = [name.strip().lstrip("*.") for name in direct.lower().split(",")]
        self._direct = ["*"] if direct.strip() == "*" else [*names, *(f"*.{name}" for name in names)]

    def allows(self, host: str, port: int) -> bool:
        return is_listed(self._hosts, host, port)

    def answer(self, client: socket.socket) -> None:
        head, body = _request(client)
        first, *headers = head.split(b"\r\n")
        method, target, version = first.decode("ascii").split()
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        host, port = url.hostname or "", url.port or 80
        if not self.allows(host, port):
            self._refuse(client, host, is_tunnel=method == "CONNECT")
            return
        headers = [line for line in headers if not line.lower().startswith(_HOP_HEADERS)]
        headers += [] if method == "CONNECT" else [b"Connection: close"]
        upstream = None if is_listed(self._direct, host, port) else self._upstream
        try:
            address = (upstream.hostname or "", upstream.port or 80) if upstream else (host, port)
            server = socket.create_connection(address, _PATIENCE)
        except OSError as error:
            client.sendall(f"HTTP/1.1 502 {host}: {error.strerror or error}\r\nContent-Length: 0\r\n\r\n".encode())
            return
        with server:
            if upstream:
                server.sendall(b"\r\n".join([first, *headers, *_credentials(upstream), b"", body]))
            elif method == "CONNECT":
                client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
                server.sendall(body)
            else:
                path = url._replace(scheme="", netloc="").geturl() or "/"
                server.sendall(b"\r\n".join([f"{method} {path} {version}".encode(), *headers, b"", body]))
            _join(client, server)

    def _refuse(self, client: socket.socket, host: str, *, is_tunnel: bool) -> None:
        text = f"laneherd's sandbox refuses the host {host}; sandbox.network would allow it"
        # Few programs show a proxy's reason.
        if host not in self._refused and not os.isatty(2):
            os.write(2, f"{text}\n".encode())
        self._refused[host] += 1
        if is_tunnel and self._refused[host] > _PLAIN_REFUSALS:
            # npm asks a proxy that refuses again and again without end. It gives up when TLS refuses.
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            client.recv(_MAX_HEAD)
            client.sendall(_ACCESS_DENIED)
            return
        client.sendall(f"HTTP/1.1 403 {text}\r\nContent-Length: {len(text) + 1}\r\n\r\n{text}\n".encode())


def _request(client: socket.socket) -> tuple[bytes, bytes]:
    """Its head, and what has come of its body."""
    data = b""
    while b"\r\n\r\n" not in data:
        if len(data) > _MAX_HEAD or not (more := client.recv(_MAX_HEAD)):
            raise ValueError("no request")
        data += more
    head, _, body = data.partition(b"\r\n\r\n")
    return head, body


def _credentials(proxy: SplitResult) -> list[bytes]:
    pair = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
    return [b"Proxy-Authorization: Basic " + base64.b64encode(pair)] if proxy.username else []


def _join(one: socket.socket, other: socket.socket) -> None:
    def copy(source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    one.settimeout(None)
    other.settimeout(None)
    (back := threading.Thread(target=copy, args=(other, one), daemon=True)).start()
    copy(one, other)
    back.join()


def serve(listener: socket.socket, answer: Callable[[socket.socket], None]) -> None:
    """Beyond the limit, connections wait."""
    room = threading.Semaphore(_MAX_CONNECTIONS)

    def answer_one(client: socket.socket) -> None:
        with suppress(OSError, ValueError), client:
            answer(client)
        room.release()

    def accept() -> None:
        while room.acquire():
            threading.Thread(target=answer_one, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def _carry_in(port: int, client: socket.socket) -> None:
    with socket.create_connection(("localhost", port), _PATIENCE) as server:
        _join(client, server)


def _carry_out(channel: socket.socket, turn: threading.Lock, client: socket.socket) -> None:
    with turn:
        channel.sendall(b"?")
        descriptors = socket.recv_fds(channel, 1, 1)[1]
    for descriptor in descriptors:
        with socket.socket(fileno=descriptor) as server:
            _join(client, server)


def open_from_inside(channel: str) -> dict[str, str]:
    """Returns the variables that lead programs to the proxy."""
    port, descriptor, ports, served = json.loads(channel)
    if descriptor is not None:
        with socket.socket(fileno=descriptor) as line:
            listeners = [socket.create_server((_LOOPBACK, each)) for each in (*ports, 0)]
            port = listeners[-1].getsockname()[1]
            socket.send_fds(line, [b"!"], [each.fileno() for each in listeners])
            if served:
                _connect_on_request(line, served)
    url, own = f"http://{_LOOPBACK}:{port}", f"localhost,{_LOOPBACK},::1"
    variables = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": own}
    return variables | {name.lower(): value for name, value in variables.items()} | {"NODE_USE_ENV_PROXY": "1"}


def _connect_on_request(line: socket.socket, port: int) -> None:
    """In a process of its own."""
    if os.fork():
        return
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    while line.recv(1):
        try:
            with socket.create_connection(("localhost", port)) as server:
                socket.send_fds(line, [b"!"], [server.fileno()])
        except OSError:
            line.sendall(b"-")
    os._exit(0)


def main() -> int:
    orders, argv = json.loads(os.environ.pop(ORDERS)), sys.argv[1:]
    proxy = Proxy(orders["hosts"], orders["upstream"], orders["direct"])
    ports: list[int] = [port for port in orders["ports"] if port >= 1024]
    if not orders["has_own_loopback"]:
        serve(listener := socket.create_server((_LOOPBACK, 0)), proxy.answer)
        port = listener.getsockname()[1]
        argv[2] = argv[2].replace(PROXY_PORT, str(port))
        code = subprocess.call(argv, env={**os.environ, _CHANNEL: json.dumps([port, None, [], None])})
        return code if code >= 0 else 128 - code
    ours, its = socket.socketpair()
    with its:
        channel = json.dumps([None, its.fileno(), ports, orders["served"]])
        sandbox = subprocess.Popen(argv, env={**os.environ, _CHANNEL: channel}, pass_fds=[its.fileno()])
    answers = [*(partial(_carry_in, port) for port in ports), proxy.answer]
    for descriptor, answer in zip(socket.recv_fds(ours, 1, len(answers))[1], answers, strict=False):
        serve(socket.socket(fileno=descriptor), answer)
    if orders["served"]:
        # Another of the lane's programs may have it.
        with suppress(OSError):
            serve(socket.create_server((_LOOPBACK, orders["served"])), partial(_carry_out, ours, threading.Lock()))
    code = sandbox.wait()
    return code if code >= 0 else 128 - code
