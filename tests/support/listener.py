"""A listener on loopback for Apprise's json:// messages."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

SECRET = "hush7391"


class Listener(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://me:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}"
        self.heard = []
        self.is_down = False


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not (is_down := self.server.is_down):
            self.server.heard.append(message)
        self.send_response(503 if is_down else 200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def listening():
    with Listener() as listener:
        Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield listener
        finally:
            listener.shutdown()
