"""The network between laneherd and Gitea. Git and the API both go through it, and it can be cut."""

import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

_OWN_HEADERS = {"connection", "content-encoding", "content-length", "transfer-encoding", "accept-encoding"}


@dataclass
class Catch:
    write: str
    caught: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


class Line(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(
            base_url=url, trust_env=False, timeout=120, limits=httpx.Limits(max_keepalive_connections=0)
        )
        self.dropped = 0
        self._back_at = 0
        self._catch = None
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        self.upstream.close()

    def cut(self, seconds):
        self._back_at = max(self._back_at, time.monotonic() + seconds)

    def drops(self):
        self.dropped += (is_cut := time.monotonic() < self._back_at)
        return is_cut

    @contextmanager
    def catching(self, write):
        """Yields an event for when such a write has had its effect. Its answer is held back until the block ends."""
        self._catch = catch = Catch(write)
        try:
            yield catch.caught
        finally:
            catch.released.set()

    def passes(self, write):
        if (catch := self._catch) and catch.write == write:
            catch.caught.set()
            catch.released.wait()


def _write(path, body):
    if path.endswith("/git-receive-pack"):
        return "delete" if re.match(rb"\w{44} 0{40} ", body) else "push"
    return {"pulls": "open", "merge": "merge"}.get(path.rpartition("/")[2])


class _Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        line, length = self.server, int(self.headers.get("content-length", 0))
        if len(body := self.rfile.read(length)) < length or line.drops():
            return
        headers = {name: value for name, value in self.headers.items() if name.lower() != "accept-encoding"}
        response = line.upstream.request(self.command, self.path, content=body, headers=headers)
        if self.command == "POST" and response.is_success:
            line.passes(_write(self.path, body))
        if line.drops():
            return
        # Whoever asked may have been killed.
        with suppress(OSError):
            self.send_response_only(response.status_code)
            for name, value in response.headers.items():
                if name not in _OWN_HEADERS:
                    self.send_header(name, value)
            self.send_header("content-length", str(len(response.content)))
            self.end_headers()
            self.wfile.write(response.content)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *args):
        pass
