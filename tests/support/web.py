"""A web server on loopback. A path is the status to answer with, and the body tells what was asked."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.server.asked.append(asked := (self.command, self.path, self.headers.get("authorization")))
        if self.path == "/hold":
            self.server.closing.wait()
        elif self.path != "/hang-up":
            self.send_response(int(self.path[1:4]))
            self.end_headers()
            self.wfile.write(json.dumps({"asked": asked, "body": body}).encode())

    do_POST = do_GET

    def log_message(self, *args):
        pass
