"""A log as the harness stores it: numbered rows, a clock, and one frame for each batch."""

import random
import uuid
from dataclasses import dataclass, field

from logfile import Json, dump, frame

BATCH_MS = 200  # the harness writes pending rows after this long


@dataclass
class Log:
    now: int
    rng: random.Random
    seq: int = 0
    batches: list[bytes] = field(default_factory=list)
    pending: bytes = b""
    pending_since: int = 0

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def hex(self, digits: int) -> str:
        return self.rng.randbytes(digits // 2).hex()

    def wait(self, ms: float) -> None:
        """Let about this much time pass."""
        self.now += round(ms * self.rng.uniform(0.85, 1.15))

    def row(self, row: Json, events: int = 1) -> None:
        if self.now - self.pending_since > BATCH_MS:
            self.flush()
        if not self.pending:
            self.pending_since = self.now
        self.pending += dump(row) + b"\n"
        self.seq += events

    def event(self, kind: str, data: Json, **envelope: object) -> int:
        self.row({"type": kind, "seq": self.seq, "time": self.now, "data": data, **envelope})
        return self.seq - 1

    def flush(self) -> None:
        if self.pending:
            self.batches.append(self.pending)
            self.pending = b""

    def encode(self, header: Json, torn: bool) -> bytes:
        self.flush()
        *frames, last = map(frame, [dump(header) + b"\n", *self.batches])
        return b"".join(frames) + (last[: len(last) // 2] if torn else last)
