"""One model response arriving token by token: rows of its own in V0, a list inside the message later."""

import re
from dataclasses import dataclass, field

from logfile import Json
from samples.log import BATCH_MS, Log

TOKEN = re.compile(r" ?[A-Za-z]{1,7}|\s+|.")
PACK_FROM = 3  # V0 stores shorter runs of deltas one to a row


def tokens(text: str) -> list[str]:
    return TOKEN.findall(text)


@dataclass
class Stream:
    log: Log
    version: int
    at: Json  # the turn and step
    token_ms: int
    entries: list[Json] = field(default_factory=list)

    def chunk(self, chunk: Json) -> None:
        if self.version:
            self.entries.append({"type": "chunk", "time": self.log.now, "chunk": chunk})
        else:
            self.log.event("assistant/chunk", {**self.at, "chunk": chunk})

    def blocks(self, blocks: list[Json], cut_short: bool) -> None:
        """V4's provider closes each block as it goes; the older one closes them all at the end."""
        ends = [{"type": "block-end", "index": index, "block": block} for index, block in enumerate(blocks)]
        for index, block in enumerate(blocks):
            self.chunk({"type": "block-start", "index": index, "blockType": block["type"]})
            pieces = tokens(body(block))
            size = len(pieces) if self.version else BATCH_MS // self.token_ms
            for start in range(0, len(pieces), size):
                self._deltas(index, block, pieces[start : start + size])
            if self.version == 4 and not (cut_short and block is blocks[-1]):
                self.chunk(ends[index])
        if self.version < 4 and not cut_short:
            for end in ends:
                self.chunk(end)

    def _deltas(self, index: int, block: Json, run: list[str]) -> None:
        log, kind = self.log, block["type"]
        call = {"id": block["id"], "name": block["name"]} if kind == "tool-call" else {}
        gaps = [log.rng.randrange(2 * self.token_ms) for _ in run[1:]]
        packed = {"index": index, "dt": gaps, **call, "args" if call else "texts": run}
        if self.version:
            self.entries.append({"type": f"{kind}-chunks", "time0": log.now, **packed})
        elif len(run) >= PACK_FROM:
            log.row({"type": f"{kind}-chunks", "seq0": log.seq, "time0": log.now, "data": self.at | packed}, len(run))
        else:
            for piece in run:
                self.chunk(
                    {"type": f"{kind}-delta", "index": index, **call, "argumentsDelta" if call else "text": piece}
                )
        log.now += sum(gaps) + self.token_ms


def body(block: Json) -> str:
    return str(block["arguments" if block["type"] == "tool-call" else "text"])
