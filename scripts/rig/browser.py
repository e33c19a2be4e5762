"""Headless Chromium, driven over its debugging pipe. It can reach nothing but loopback."""

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Any

from rig import Json, RigError

PATIENCE_SECONDS = 120
FLAGS = (
    "--headless",
    "--no-sandbox",  # Containers run as root, and the pages are our own.
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Tab:
    def __init__(self, commands: int, replies: int) -> None:
        self._commands, self._replies, self._unread, self._count = commands, replies, b"", 0
        self._address: Json = {}
        self.events: list[Json] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._address = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method: str, **params: object) -> Json:
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._address}
        os.write(self._commands, json.dumps(message).encode() + b"\0")
        while (reply := self._next()).get("id") != self._count:
            pass
        if "error" in reply:
            raise RigError(f"Chromium refused {method}: {reply['error']}")
        return dict(reply["result"])

    def open(self, url: str) -> None:
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self._next()

    def seen(self, method: str) -> list[Json]:
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RigError(f"{expression} failed: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def screen(self, width: int, height: int, scheme: str = "light") -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def _next(self) -> Json:
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._replies], [], [], PATIENCE_SECONDS)
            if not ready or not (data := os.read(self._replies, 1 << 20)):
                raise RigError("Chromium stopped answering")
            self._unread += data
        text, _, self._unread = self._unread.partition(b"\0")
        message: Json = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message


@contextlib.contextmanager
def tab() -> Iterator[Tab]:
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        raise RigError("Chromium is not installed")
    with tempfile.TemporaryDirectory(prefix="dsh-log-browser-", ignore_cleanup_errors=True) as profile:
        # Chromium wants the pipe on descriptors 3 and 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *FLAGS]
        command.append(f"--user-data-dir={profile}")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdin and process.stdout
            try:
                yield Tab(process.stdin.fileno(), process.stdout.fileno())
            finally:
                process.terminate()
