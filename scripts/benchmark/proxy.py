"""Probes of `dsh-log acp`, with a client that does as little as it can so as not to be what is measured."""

import ctypes
import json
import os
import re
import select
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmark import agent
from benchmark.probes import Failed, Sample, environment
from benchmark.stores import Store
from logfile import Json, dump
from rig import binary

AGENT = [sys.executable, "-I", "-S", agent.__file__]
SILENCE_S = 60
ROUND_TRIPS = 2000


class Connection:
    def __init__(self, pid: int, send: int, receive: int) -> None:
        self.pid, self._send, self._receive = pid, send, receive
        self._requests = 0

    def request(self, method: str, params: Json) -> int:
        """Wait for a successful response. Returns the bytes that came before it, which are not parsed."""
        self._requests += 1
        request_id = f"benchmark-{self._requests}"
        os.write(self._send, dump({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}) + b"\n")
        passed, partial, mark = 0, b"", dump(request_id)
        while select.select([self._receive], [], [], SILENCE_S)[0] and (more := os.read(self._receive, 1 << 18)):
            data = partial + more
            end = data.rfind(b"\n") + 1
            if (found := data.find(mark, 0, end)) >= 0:
                start = data.rfind(b"\n", 0, found) + 1
                response = json.loads(data[start : data.index(b"\n", found)])
                if "result" not in response:
                    raise Failed(f"{method}: {response.get('error')}")
                return passed + start
            passed, partial = passed + end, data[end:]
        raise Failed(f"{method}: no response")

    def cpu_s(self) -> float:
        """Of the process's own threads, without the agent behind it."""
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise Failed("the proxy has gone")
        return time.clock_gettime(clock.value)

    def peak_mb(self) -> float:
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        if not peak:
            raise Failed("the proxy has gone")
        return int(peak[1]) * 1024 / 1e6


@contextmanager
def connect(argv: Sequence[str], scratch: Path) -> Iterator[Connection]:
    with subprocess.Popen(argv, env=environment(scratch), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        try:
            connection = Connection(child.pid, child.stdin.fileno(), child.stdout.fileno())
            connection.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
            yield connection
        finally:
            child.kill()  # the agent then sees the end of its input


def proxied(store: Store) -> list[str]:
    return [str(binary.dsh_log()), "--root", str(store.root), "acp", "--", *AGENT]


class Load:
    """From a `session/load` request to its response."""

    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        with connect(proxied(store), scratch) as proxy:
            cpu_s, start = proxy.cpu_s(), time.perf_counter()
            history = proxy.request(
                "session/load", {"sessionId": store.session, "cwd": store.project, "mcpServers": []}
            )
            sample = Sample(time.perf_counter() - start, proxy.cpu_s() - cpu_s, proxy.peak_mb())
        # The proxy also answers with success when it cannot read the log.
        if history < store.totals["outputTokens"]:
            raise Failed(f"only {history} bytes of history came")
        return sample


class Latency:
    """What the proxy adds to one forwarded message: half of what it adds to the median round trip."""

    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        with connect(AGENT, scratch) as direct, connect(proxied(store), scratch) as proxy:
            trips = [(self._round_trip(direct), self._round_trip(proxy)) for _ in range(ROUND_TRIPS)]
            without, through = map(statistics.median, zip(*trips, strict=True))
            return Sample((through - without) / 2, peak_mb=proxy.peak_mb())

    @staticmethod
    def _round_trip(connection: Connection) -> float:
        start = time.perf_counter()
        connection.request("_benchmark/ping", {"text": "word " * 40})
        return time.perf_counter() - start
