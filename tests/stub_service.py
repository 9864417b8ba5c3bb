"""A stand-in for the service, on a real socket: it rewrites a text to its upper case."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def problem(status, code, field=None, headers=None):
    return status, {"error": {"code": code, "message": code.replace("_", " "), "field": field}}, headers or {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # a test may kill its client
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.texts.append(request["text"][:50])
        result = {"text": request["text"].upper(), "achieved_grade": -1.5, "status": "rewritten", "model": "stub@1"}
        reply = self.server.intercept(request, self.headers) or (200, result, {})
        if reply == "hang up":
            self.close_connection = True
            return
        status, body, headers = reply
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Stub(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.texts = []
        self.intercept = lambda request, headers: None  # a reply, or None for the usual one


@contextmanager
def stub_service():
    with Stub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
