"""A minimal ACP client: JSON-RPC, one message a line, over a child's stdin and stdout."""

from __future__ import annotations

import json
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from rig import Json, RigError

TIMEOUT_S = 90.0


class Exited(RigError):
    """The child's output ended while a message was expected."""


class Process:
    """A child process that is spoken to in lines, with a deadline on every read."""

    def __init__(
        self,
        command: Sequence[str | Path],
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stderr: IO[Any] | int | None = None,
    ) -> None:
        self.child = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
        )
        assert self.child.stdin is not None
        self._stdin = self.child.stdin
        self._lines: queue.Queue[bytes | None] = queue.Queue()
        threading.Thread(target=self._pump, args=(self.child.stdout,), daemon=True).start()

    def _pump(self, stdout: IO[bytes]) -> None:
        with stdout:
            for line in stdout:
                self._lines.put(line)
        self._lines.put(None)

    def send(self, message: Json) -> None:
        with suppress(BrokenPipeError):  # the next read reports the exit
            self._stdin.write(json.dumps(message).encode() + b"\n")
            self._stdin.flush()

    def line(self, timeout: float = TIMEOUT_S) -> str:
        try:
            line = self._lines.get(timeout=max(timeout, 0))
        except queue.Empty:
            raise TimeoutError("the child did not answer in time") from None
        if line is None:
            self._lines.put(None)
            raise Exited(f"the child exited with status {self.close()}")
        return line.decode()

    def close(self, timeout: float = 10) -> int:
        """End the child's input and return its exit status. A child that stays is killed."""
        with suppress(BrokenPipeError):
            self._stdin.close()
        try:
            return self.child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.child.kill()
            return self.child.wait()


@dataclass(frozen=True)
class Reply:
    result: Any  # None if there is an error
    error: Json | None
    notifications: list[Json]  # whole messages, in the order they arrived before the response

    @property
    def updates(self) -> list[Json]:
        """The `update` of each `session/update` notification."""
        return [each["params"]["update"] for each in self.notifications if each["method"] == "session/update"]


class Client(Process):
    """Speaks ACP to a command, one request at a time."""

    permission = "allow_once"  # the kind of option that answers a permission request
    tap: Callable[[str, Json], None] | None = None  # sees every message, from "client" or "agent"
    _last_id = 0

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, message: Json) -> None:
        message = {"jsonrpc": "2.0", **message}
        if self.tap:
            self.tap("client", message)
        super().send(message)

    def notify(self, method: str, params: Json) -> None:
        self.send({"method": method, "params": params})

    def request(
        self,
        method: str,
        params: Json | None = None,
        timeout: float = TIMEOUT_S,
        on_notification: Callable[[Json], None] | None = None,
    ) -> Reply:
        """Send a request and wait for its response. Raises `TimeoutError` or `Exited` if none comes."""
        self._last_id += 1
        self.send({"id": self._last_id, "method": method, "params": params or {}})
        deadline = time.monotonic() + timeout
        notifications: list[Json] = []
        while (left := deadline - time.monotonic()) > 0:
            message: Json = json.loads(self.line(left))
            if self.tap:
                self.tap("agent", message)
            if "method" not in message:
                if message.get("id") == self._last_id:  # any other answers a request that timed out
                    return Reply(message.get("result"), message.get("error"), notifications)
            elif "id" in message:
                self.send({"id": message["id"], **self._answer(message)})
            else:
                notifications.append(message)
                if on_notification:
                    on_notification(message)
        raise TimeoutError("the child did not answer in time")

    def _answer(self, request: Json) -> Json:
        if request["method"] != "session/request_permission":
            return {"error": {"code": -32601, "message": "Method not found"}}
        for option in request["params"]["options"]:
            if option["kind"] == self.permission:
                return {"result": {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}}
        return {"result": {"outcome": {"outcome": "cancelled"}}}

    def initialize(self) -> Reply:
        capabilities = {"fs": {"readTextFile": False, "writeTextFile": False}, "terminal": False}
        return self.request("initialize", {"protocolVersion": 1, "clientCapabilities": capabilities})

    def prompt(self, session: str, text: str, on_notification: Callable[[Json], None] | None = None) -> Reply:
        params = {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
        return self.request("session/prompt", params, on_notification=on_notification)
