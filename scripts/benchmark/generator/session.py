"""The state of a session being generated, and its file."""

import json
import math
import os
import random
import uuid
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmark.generator.text import Text
from logfile import Json, dump, frame, log_path

DAY_MS = 86_400_000
PROVIDER = "deepseek-official"


@dataclass
class World:
    """What the sessions of one root share."""

    root: Path
    rng: random.Random
    text: Text
    system: str = ""
    schemas: list[Json] = field(default_factory=list)
    totals: Counter[str] = field(default_factory=Counter)


class Session:
    def __init__(self, world: World, version: int, cwd: str, now: int) -> None:
        self.world, self.rng, self.text = world, world.rng, world.text
        self.version, self.cwd, self.now = version, cwd, now
        self.language = self.rng.choice(("en", "en", "zh"))
        self.model = self.rng.choice(("deepseek-v4-flash", "deepseek-v4-flash", "deepseek-v4-pro"))
        self.seq = self.turn = self.step = self.context = self.cached = 0
        self.surface: list[int] = []
        self.history: list[bytes] | None = None  # the batches so far, while a fork is still to come
        self.todos: list[Json] = []
        self.children: list[float] = []  # byte budgets of the subagents still to be started

    # -- storage

    def open(self, **lineage: object) -> None:
        self.id = "session-" + self.uuid()
        self.pending: list[bytes] = []
        self.size, self.created, self.announced = 0, self.now, False
        self.path = log_path(self.world.root, self.cwd, self.id, self.version)
        self.path.parent.mkdir(parents=True)
        self.file = self.path.open("wb")
        header = {"type": "session", "version": self.version, "id": self.id, "createdAt": self.now, "cwd": self.cwd}
        if self.version:
            header["isSeeded"] = False
        self.pending.append(dump({**header, "delegationDepth": 0, **lineage}) + b"\n")
        self.flush()
        self.count("sessions")
        self.count(f"sessionsV{self.version}")

    def flush(self) -> None:
        if not self.pending:
            return
        batch = b"".join(self.pending)
        written = self.file.write(frame(batch))
        self.size += len(batch)
        self.pending.clear()
        if self.history is not None:
            self.history.append(batch)
        self.count("frames")
        self.count("decodedBytes", len(batch))
        self.count("compressedBytes", written)

    def close(self) -> None:
        self.flush()
        self.file.close()
        os.utime(self.path, (self.now / 1000, self.now / 1000))

    def event(self, kind: str, data: Json | bytes, extra: bytes = b"") -> int:
        data = data if isinstance(data, bytes) else dump(data)
        self.pending.append(
            b'{"type":"%s","seq":%d,"time":%d,"data":%s%s}\n' % (kind.encode(), self.seq, self.now, data, extra)
        )
        self.seq += 1
        return self.seq - 1

    def message(self, kind: str, data: Json | bytes, sources: list[int] | None = None) -> None:
        cite = b',"sourceEventSeqs":' + dump(sources) if sources else b""
        self.surface.append(self.event(kind, data, cite + b',"surfaceOp":"append"'))

    # -- small helpers

    @property
    def at(self) -> Json:
        return {"turn": self.turn, "step": self.step}

    @property
    def where(self) -> bytes:
        """`at`, as the first members of a JSON object."""
        return b'"turn":%d,"step":%d' % (self.turn, self.step)

    def count(self, key: str, amount: int = 1) -> None:
        self.world.totals[key] += amount

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def amount(self, median: int, spread: float, most: int) -> int:
        return max(1, min(most, int(self.rng.lognormvariate(math.log(median), spread))))

    def prose(self, count: int, language: str | None = None) -> list[bytes]:
        return self.text.window(self.text.prose[language or self.language], count)

    def sentence(self, count: int, language: str | None = None) -> str:
        return json.loads(b'"%s"' % b"".join(self.prose(count, language))).strip() or "ok"

    def label(self) -> str:
        return " ".join(self.rng.sample(self.text.words, 4))

    def file_path(self) -> str:
        return f"{self.cwd}/src/{'/'.join(self.rng.sample(self.text.words[:60], 2))}.ts"

    def user(self, text: str, source: Json) -> Json:
        return {"content": [{"type": "text", "text": text}], "source": source, "role": "user", "id": self.uuid()}

    def plugin_source(self, v4_kind: str, plugin: str, **rest: object) -> Json:
        return {"kind": v4_kind, **rest} if self.version == 4 else {"kind": "plugin", "plugin": plugin, **rest}
