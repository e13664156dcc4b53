"""Screenshots by the real Chromium, of pages that misbehave, and the request's page with them."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.async_api import expect

from laneherd.journal.screenshots import screenshots_in
from support.live_browser import PHONE, chromium_on_the_herd  # noqa: F401
from support.project import plan_text
from support.screenshots import SERVER

pytestmark = pytest.mark.anyio


@pytest.fixture
def serve():
    """Gives a server's address. The paths that any of them is asked for are in `serve.asked`."""

    class Noting(BaseHTTPRequestHandler):
        def do_GET(self):
            serve.asked.append(self.path)
            self.send_response(204)
            self.end_headers()

        do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    def serve(host, port=0):
        servers.append(server := ThreadingHTTPServer((host, port), Noting))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"{host}:{server.server_port}"

    servers, serve.asked = [], []
    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


async def compared(herd, project, before, after, timeout="60s", **config):
    project.commit({"PLAN.md": plan_text(1), **before})
    settings = {"pages": [*before | after], "timeout": timeout}
    project.configure(approval="merge", commands={"dev": SERVER}, screenshots=settings, **config)
    project.script(f"build(); [write(name, text) for name, text in {after!r}.items()]")
    await herd.start(proof=False)
    with herd.journal.read() as tx:
        shown = screenshots_in(tx, herd.inbox[0])
    assert shown.faults == []
    return {pair.name: pair for pair in shown.pairs}


def fetching(*urls):
    return "".join(f"<script>fetch('{url}', {{mode: 'no-cors'}})</script>" for url in urls)


async def test_pages_are_compared_with_their_errors_and_neither_the_engine_nor_google_is_called(
    screen, herd, project, serve
):
    engine = serve("127.0.0.1", herd.services.home.claim_endpoint("engine_port").engine_port)
    (project.stage / "private.js").write_text("console.error('read a file')")
    known = "<script>console.error('known')</script>"
    project.env |= {"https_proxy": f"http://{serve('127.0.0.1')}", "no_proxy": "127.0.0.2"}
    form = "<form><input name=email><input name=name><input name=address><input type=password></form>"
    spinner = "<style>@keyframes s {to {rotate: 1turn}}</style><p style='animation: s 1s infinite'>Wait</p>"
    new = "<h1>Spades</h1><script>console.error(atob('PGI+') + 'hunter2' + 'hunter2'); null.dig()</script>"
    same = form + spinner + fetching(f"http://{serve('127.0.0.2')}/open", f"http://{engine}/engine")
    same += f"<script src='file://{project.stage}/private.js'></script><p style='height: 9000px'>"
    herd.secrets["KEY"] = "hunter2hunter2"
    before, after = {"a.html": f"{known}<h1>Rakes</h1>", "b.html": same}, {"a.html": known + new}
    pairs = await compared(herd, project, before, after, lanes={"env": {"KEY": "${{ secrets.KEY }}"}})
    changed, alike = pairs.values()
    assert (changed.verdict, changed.old_errors) == ("differs", ["known"])
    assert changed.new_errors == ["<b>***", "Uncaught TypeError: Cannot read properties of null (reading 'dig')"]
    assert (alike.verdict, alike.remarks, alike.new_errors) == ("inconclusive", ["cut off at 5,000 px"], [])
    assert (serve.asked, "read a file" in alike.old_errors) == (["/open", "/open"], False)

    page = await screen.open(f"/board/requests/{herd.inbox[0].id}")
    await expect(page.locator("#page-1 > .errors")).to_contain_text("<b>***")
    for picture in (pictures := await page.locator("#page-1 figure img").all()):
        await picture.scroll_into_view_if_needed()
        await expect(picture).to_have_js_property("naturalWidth", 1280)
    left, right = [await picture.bounding_box() for picture in pictures]
    assert left["y"] == right["y"] and left["x"] < right["x"]
    await page.set_viewport_size(PHONE["viewport"])
    upper, lower = [await picture.bounding_box() for picture in pictures]
    assert upper["y"] < lower["y"] and lower["x"] + lower["width"] <= PHONE["viewport"]["width"]


async def test_a_page_reaches_only_the_hosts_that_its_lane_may(herd, project, serve):
    listed, other, local = map(serve, ("127.0.0.2", "127.0.0.3", "127.0.0.1"))
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        page = "Rakes" + fetching(f"http://{listed}/listed", f"http://{other}/other", f"http://{local}/local")
        page += f"""<script>
            new WebSocket('ws://{other}/socket');
            const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{stun.getsockname()[1]}'}}]}});
            peer.createDataChannel('c'); peer.setLocalDescription();
        </script>"""
        sandbox = {"enabled": True, "network": ["127.0.0.2"]}
        [pair] = (await compared(herd, project, {}, {"a.html": page}, sandbox=sandbox)).values()
        with pytest.raises(BlockingIOError):
            stun.recv(1, socket.MSG_DONTWAIT)
    assert (pair.verdict, serve.asked) == ("new", ["/listed"])
    assert any("403" in error and other in error for error in pair.new_errors)


async def test_a_page_that_hangs_or_stays_blank_is_shown_as_such(herd, project):
    before, after = {"a.html": "a", "b.html": "<div id=app></div>"}, {"a.html": "<script>for (;;);</script>"}
    hung, other = (await compared(herd, project, before, after, timeout="15s")).values()
    assert (hung.verdict, hung.remarks) == ("failed", ["after: it had not loaded after 15 s"])
    assert (other.verdict, other.remarks) == ("failed", ["a blank page"])
