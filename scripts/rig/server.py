"""Serves the scripted model on loopback: `/v1/messages` for harness 0.2 and `/chat/completions` for 0.1."""

from __future__ import annotations

import json
import select
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from rig import launch, releases
from rig.model import Model
from rig.streams import chat_stream, messages_stream


class Handler(BaseHTTPRequestHandler):
    server: Server
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        payload = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path.endswith("/messages"):
            stream = messages_stream
        elif self.path.endswith("/chat/completions"):
            stream = chat_stream
        else:  # Includes file uploads: the harness then sends images inline.
            return self._fail(404, "not served by the scripted model")
        body = json.loads(payload)
        session = self.headers.get("x-deepseek-harness-session-id", "")
        try:
            step, usage = self.server.model.answer(session, "x-deepseek-harness-compact" in self.headers, body)
        except json.JSONDecodeError as error:
            return self._fail(400, f"bad inline script: {error}")
        if "status" in step:
            return self._fail(step["status"], step.get("text", "scripted failure"))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        if step.get("end") == "drop":  # promise more than will come, so the close reads as a break
            self.send_header("content-length", str(2**30))
        self.end_headers()
        try:
            for frame in stream(body["model"], step, usage):
                self.wfile.write(frame.encode())
                time.sleep(0.002)  # so that deltas carry distinct timestamps
            if step.get("end") == "hang":
                select.select([self.connection], [], [], 600)
        except ConnectionError:
            pass  # the turn was cancelled

    def _fail(self, status: int, message: str) -> None:
        payload = json.dumps({"error": {"message": message}}).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(payload)))
        self.send_header("x-request-id", str(uuid.uuid4()))
        if status == 429:
            self.send_header("retry-after", "1")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, model: Model) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = model
        self.url = f"http://127.0.0.1:{self.server_port}"

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()


@contextmanager
def with_model(release: str, home: Path, model: Model | None = None) -> Iterator[dict[str, str]]:
    """Serve the model, and yield an environment in which `dsh` is that release, uses `home` and talks to it."""
    installed = releases.install(release)
    home.mkdir(parents=True, exist_ok=True)
    with Server(model or Model()) as server:
        server.start()
        try:
            yield launch.environment(installed, home.resolve(), server.url)
        finally:
            server.shutdown()
