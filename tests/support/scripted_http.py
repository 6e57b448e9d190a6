"""A loopback HTTP server whose answers a test decides."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def scripted_http(answer):
    """`answer(request)` gives a status and a body, or None to hang up."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = json.loads(data) if data.startswith(b"{") else None
            seen = SimpleNamespace(
                method=self.command, path=self.path, headers=self.headers, body=body
            )
            requests.append(seen)
            if given := answer(seen):
                status, content = given
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{http.server_port}", requests=requests)
        finally:
            http.shutdown()
