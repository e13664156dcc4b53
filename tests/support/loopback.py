"""A JSON service on loopback that records what it is asked, and can be told to fail."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Answer:
    body: object = None
    """Bytes go as they are."""
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Answer(status=0)


@dataclass
class Asked:
    method: str
    target: str
    headers: dict
    content: bytes
    answer: Answer | None = None

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.content)


class Loopback(ThreadingHTTPServer):
    def __init__(self, answer=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.faults = {}
        """By the number of the request, from 0."""
        if answer:
            self.answer = answer
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, asked):
        return Answer({})

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Room(Loopback):
    """A chat, as Apprise's json:// reaches it, and a webhook's receiver."""

    status = 200

    def answer(self, asked):
        return Answer({}, self.status)

    @property
    def address(self):
        return self.url.replace("http", "json") + "/room"

    @property
    def taken(self):
        return [each for each in self.asked if each.answer and each.answer.status == 200]

    @property
    def messages(self):
        return [each.json["message"] for each in self.taken]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        asked = Asked(self.command, self.path, {name.lower(): value for name, value in self.headers.items()}, content)
        fault = self.server.faults.get(len(self.server.asked))
        self.server.asked.append(asked)
        asked.answer = answer = fault or self.server.answer(asked)
        if answer is HANG_UP:
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        with suppress(OSError):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body * (answer.status not in (204, 304)))

    do_POST = do_PUT = do_GET

    def log_message(self, *args):
        pass
