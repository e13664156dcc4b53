import asyncio
import gzip
import socket
import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import psutil
import pytest

from laneherd.adapters.http import child_request
from laneherd.adapters.http.child_request import (
    BODY_BYTES,
    NoResponse,
    NotSent,
    Request,
    Response,
    read_response,
    start_request,
)
from laneherd.adapters.process.children import Child
from support.contents import contents_under

pytestmark = pytest.mark.anyio

SECRET = 'hunter 2/é&"?+'


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append(self)
        if reply := self.server.script(self):
            status, headers, body = reply
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_CONNECT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """A script gives status, headers and body, or None to hang up."""
    servers = []

    def serve(script):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.script, server.seen, server.url = script, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def silent(serve):
    over = threading.Event()
    yield serve(lambda asked: over.wait(60) and None)
    over.set()


@pytest.fixture
def child(tmp_path):
    return Child(tmp_path / "request")


@pytest.fixture
def call(child):
    async def call(method, url, env=None, secrets=(), **more):
        start_request(child, Request(method, url, **more), env or {}, secrets)
        await child.wait()
        return read_response(Child(child.directory))

    return call


def ok(asked):
    return 200, {}, b"ok"


def on_disk(child):
    return b"".join(contents_under(child.directory).values()).decode()


async def test_a_request_arrives_as_given_and_once(serve, call):
    server = serve(lambda asked: (422, {"X-Why": "a: b"}, "né\0\r\n".encode()))
    more = {"headers": {"X-Key": "k\n", "Content-Length": "1"}, "query": {"b": "x y&"}, "body": b"\0\xff"}
    response = await call("POST", f"{server.url}/path?a=%2F", **more)
    assert (response.status, response.headers["x-why"], response.body) == (422, "a: b", "né\0\r\n")
    assert await call("POST", server.url) == response
    (asked,) = server.seen
    assert (asked.path, asked.headers["x-key"], asked.body) == ("/path?a=%2F&b=x+y%26", "k", b"\0\xff")


async def test_the_body_is_read_in_its_declared_charset(serve, call):
    server = serve(lambda asked: (200, {"Content-Type": "text/plain; charset=latin-1"}, b"n\xe9"))
    assert (await call("GET", server.url)).body == "né"


async def test_secrets_reach_no_file_however_the_server_echoes_them(serve, call, child):
    arguments = []

    def echo(asked):
        program = psutil.Process(int((child.directory / "started").read_text().split()[0]))
        arguments.extend([*program.cmdline(), *program.parent().cmdline()])
        return 200, {"X-Path": asked.path}, f"{asked.path} {asked.headers} {SECRET}".encode()

    server = serve(echo)
    url = server.url.replace("//", f"//me:{quote(SECRET, safe='')}@") + f"/{quote(SECRET)}?raw={SECRET}"
    basic = b64encode(f"you:{SECRET}".encode()).decode()
    headers = {"Proxy-Authorization": f"Basic {basic}"}
    response = await call("GET", url, headers=headers, query={"key": SECRET}, secrets=[SECRET])
    assert response.headers["x-path"] == "/***?raw=***&key=***"
    assert response.body.count("Basic ***\n") == 2
    assert server.seen[0].headers["authorization"] == f"Basic {b64encode(f'me:{SECRET}'.encode()).decode()}"
    assert "hunter" not in on_disk(child) + " ".join(arguments)


async def test_short_secrets_do_not_garble_the_response(serve, call):
    server = serve(lambda asked: (200, {"X-A": "b"}, b"{20}"))
    response = await call("GET", server.url, secrets=["2", "0", '"', ":", "{", "false", ""])
    assert (response.status, response.headers["x-a"], response.body) == (200, "b", "*********}")


@pytest.mark.parametrize(
    "url",
    [
        "",
        "hunter",
        "file:///hunter",
        "ftp://{host}/hunter",
        "http:///hunter",
        "http://[::hunter]",
        "http://{host}/hunter\n",
    ],
)
async def test_a_bad_url_is_not_sent_and_not_quoted(serve, call, child, url):
    server = serve(ok)
    outcome = await call("POST", url.format(host=f"127.0.0.1:{server.server_port}"))
    assert (outcome, server.seen) == (NotSent("the URL is not a valid http or https URL"), [])
    assert "hunter" not in on_disk(child)


async def test_a_bad_header_is_not_sent_and_not_quoted(serve, call):
    server = serve(ok)
    outcome = await call("POST", server.url, headers={"X-Key": "hunter\r\nX-Other: 2"})
    assert (outcome, server.seen) == (NotSent("a header or a credential has characters that no header can hold"), [])


async def test_a_refused_connection_is_not_sent(call):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        outcome = await call("POST", f"http://127.0.0.1:{unheard.getsockname()[1]}/hunter")
    assert outcome == NotSent("cannot connect: Connection refused")


async def test_a_failed_handshake_is_not_sent(call):
    async with await asyncio.start_server(
        lambda _, out: (out.write(b"No TLS here"), out.close()), "127.0.0.1"
    ) as server:
        outcome = await call("POST", f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    assert isinstance(outcome, NotSent)


async def test_only_the_network_variables_of_the_environment_count(serve, call):
    server, proxy = serve(ok), serve(lambda asked: (200, {}, b"proxied"))
    assert (await call("GET", server.url, {"http_proxy": proxy.url, "PYTHONHOME": "/nowhere"})).body == "proxied"


async def test_a_tunnel_that_the_proxy_refuses_is_not_sent(serve, call):
    server, proxy = serve(ok), serve(lambda asked: (403, {}, b""))
    outcome = await call("POST", server.url.replace("http", "https"), {"HTTPS_PROXY": proxy.url})
    assert outcome == NotSent("the proxy refused the connection")


async def test_a_missing_certificate_file_is_not_sent(serve, call, tmp_path):
    outcome = await call("POST", serve(ok).url, {"SSL_CERT_FILE": str(tmp_path / "missing")})
    assert outcome == NotSent("the proxy or certificate variables cannot be used: No such file or directory")


@pytest.mark.parametrize(
    "reply", [None, (200, {"Content-Length": 99}, b"half"), (200, {"Content-Encoding": "gzip"}, b"plain")]
)
async def test_a_missing_or_broken_answer_leaves_the_effect_unknown(serve, call, reply):
    server = serve(lambda asked: reply)
    assert isinstance(await call("POST", server.url), NoResponse)
    assert len(server.seen) == 1


@pytest.mark.parametrize(("bound", "reason"), [("PATIENCE", "fell silent"), ("TOTAL_SECONDS", "within 0.5 seconds")])
async def test_a_silent_server_is_given_up_on(silent, call, monkeypatch, bound, reason):
    monkeypatch.setattr(child_request, bound, 0.5)
    outcome = await call("POST", silent.url)
    assert isinstance(outcome, NoResponse)
    assert reason in outcome.reason


async def test_a_stopped_request_leaves_the_effect_unknown(silent, child):
    start_request(child, Request("POST", silent.url), {}, [])
    await child.stop()
    assert read_response(child) == NoResponse("the request was interrupted")


@pytest.mark.parametrize(
    ("method", "hops", "status", "requests"),
    [("GET", 5, 200, 6), ("GET", 6, 307, 6), ("HEAD", 1, 200, 2), ("POST", 1, 307, 1)],
)
async def test_only_reads_follow_redirects_and_only_five(serve, call, method, hops, status, requests):
    server = serve(lambda asked: (307, {"Location": f"/{n - 1}"}, b"") if (n := int(asked.path[1:])) else ok(asked))
    assert (await call(method, f"{server.url}/{hops}")).status == status
    assert len(server.seen) == requests


async def test_a_redirect_to_another_origin_is_returned_and_not_followed(serve, call):
    other = serve(ok)
    response = await call("GET", serve(lambda asked: (302, {"Location": other.url}, b"")).url)
    assert (response.status, response.headers["location"], other.seen) == (302, other.url, [])


async def test_a_write_that_is_answered_with_an_unreadable_redirect_may_have_had_its_effect(serve, call):
    server = serve(lambda asked: (302, {"Location": "http://xn--a.invalid/"}, b""))
    assert isinstance(await call("POST", server.url), NoResponse)
    assert len(server.seen) == 1


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("size", [BODY_BYTES, BODY_BYTES + 1])
async def test_a_body_past_the_bound_is_refused_and_the_status_kept(serve, call, size, compressed):
    body = b"x" * size
    reply = (201, {"Content-Encoding": "gzip"}, gzip.compress(body)) if compressed else (201, {}, body)
    response = await call("POST", serve(lambda asked: reply).url)
    fits = size <= BODY_BYTES
    assert response == Response(201, response.headers, body.decode() if fits else "", too_large=not fits)
