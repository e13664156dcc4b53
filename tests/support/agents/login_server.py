"""Renews a made-up subscription's token. It is the agent's HTTPS proxy, and answers for every host itself."""

import json
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

HOSTS = ("platform.claude.com", "console.anthropic.com", "api.anthropic.com", "claude.ai")
RENEWED = {"access_token": "sk-ant-oat01-renewed", "refresh_token": "sk-ant-ort01-renewed", "expires_in": 28800}


class LoginServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        key, certificate = directory / "key.pem", directory / "certificate.pem"
        names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
        request = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            "/CN=test",
        ]
        subprocess.run(
            [*request, "-addext", names, "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate, key)
        proxy = f"http://127.0.0.1:{self.server_address[1]}"
        self.variables = {"HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(certificate)}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with suppress(OSError), self.server.context.wrap_socket(self.connection, server_side=True) as inner:
            _Tunnel(inner, self.client_address, self.server)

    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        is_renewal = self.path.endswith("/oauth/token")
        body = json.dumps(RENEWED | {"scope": "user:inference user:profile"} if is_renewal else {}).encode()
        self.send_response(200 if is_renewal else 404)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass
