"""A small site with a dev server. As a program, this stands in for the browser: a page's bytes are its picture."""

import json
import os
import re
import socket
import sys
from pathlib import Path

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
SERVER = f"exec {sys.executable} -S -m http.server -b 127.0.0.1 $PORT"


def without_a_browser(monkeypatch):
    monkeypatch.setattr("laneherd.adapters.browser.launching.PROGRAM", [sys.executable, "-S", __file__])
    monkeypatch.setattr("laneherd.adapters.browser.launching.find_spec", lambda _: True)


def pictured(request):
    """The page in each of its pictures."""
    return [Path(file).read_bytes().removeprefix(PNG).decode() for file in request.attachments]


if __name__ == "__main__":
    order = json.loads(os.environ["LANEHERD_SCREENSHOTS"])
    for place, (page, _) in enumerate(order["views"]):
        with socket.create_connection(("127.0.0.1", order["port"])) as server:
            server.sendall(f"GET {page} HTTP/1.0\r\n\r\n".encode())
            head, _, body = server.makefile("rb").read().partition(b"\r\n\r\n")
        Path(f"{place}.png").write_bytes(PNG + body)
        Path(f"{place}.json").write_text(json.dumps({"status": int(head.split()[1])}))
        print("", "", *re.findall("error: (.*)", body.decode()), sep="\0", end="\x1e")
