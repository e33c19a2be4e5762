"""Random damage to a healthy log: to its container, its rows, its header or a payload."""

import copy
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import zstandard

from logfile import Json, frame

ODD_VALUES: list[Any] = [None, True, False, 0, 1, 7, -1, 1.5, "", "odd", [], [1], {}, {"odd": 1}]
SEQ_MEMBERS = {"sourceEventSeqs", "startSeq", "endSeq", "shadowedSeqs", "messageSeqs", "throughSeq", "headerSeq"}


@dataclass
class Log:
    header: Json
    # A string stands for a line that is no row.
    rows: list[Any]

    @staticmethod
    def read(path: Path) -> "Log":
        data = path.read_bytes()
        if path.suffix == ".zstd":
            data = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress(data)
        header, *rows = map(json.loads, data.split(b"\n")[:-1])
        return Log(header, rows)

    def renamed(self, session: str) -> "Log":
        """A deep copy under another id, in the project `/p`."""
        old = json.dumps(self.header["id"])
        header, *rows = json.loads(json.dumps([self.header, *self.rows]).replace(old, json.dumps(session)))
        return Log(header | {"cwd": "/p"}, rows)

    def pieces(self, random: Random, raw: bool) -> list[bytes]:
        """The header, and then the rows a few at a time: frames, or for a raw log plain text."""
        lines = [_line(row) for row in self.rows]
        batches = [_line(self.header)]
        while lines:
            count = random.randint(1, 6)
            batches.append(b"".join(lines[:count]))
            del lines[:count]
        return batches if raw else list(map(frame, batches))


def _line(row: Any) -> bytes:
    text = row if isinstance(row, str) else json.dumps(row, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def _pick(log: Log, random: Random) -> int:
    """Each type is as likely as any other, or chunks would get nearly all the damage."""
    kind = random.choice(sorted({row["type"] for row in log.rows}))
    return random.choice([index for index, row in enumerate(log.rows) if row["type"] == kind])


def _renumber(log: Log) -> None:
    """As a careful script would, so that the damage gets past the check of the seqs."""
    moved: dict[int, int] = {}

    def follow(value: Any, is_seq: bool) -> Any:
        if isinstance(value, list):
            return [follow(item, is_seq) for item in value]
        if isinstance(value, dict):
            is_range = value.get("op") == "replace" or set(value) == {"start", "end"}
            return {key: follow(item, is_range or key in SEQ_MEMBERS) for key, item in value.items()}
        return moved.get(value, value) if is_seq and isinstance(value, int) else value

    seq = 0
    for index, row in enumerate(log.rows):
        key, length = ("seq0", len(row["data"]["dt"]) + 1) if "seq0" in row else ("seq", 1)
        log.rows[index] = follow(row, False) | {key: seq}
        moved |= {row[key] + member: seq + member for member in range(length)}
        seq += length


def _rearrange(log: Log, random: Random) -> str:
    at, rows = _pick(log, random), log.rows
    kind, action = rows[at]["type"], random.choice(["drop", "drop-several", "repeat", "repeat-several", "swap", "move"])
    end = at + (random.randint(2, 12) if action.endswith("several") else 1)
    if action.startswith("drop"):
        del rows[at:end]
    elif action.startswith("repeat"):
        rows[end:end] = copy.deepcopy(rows[at:end])
    else:
        rows.insert(max(0, at + (1 if action == "swap" else random.randint(-10, 10))), rows.pop(at))
    if random.random() < 0.6:
        _renumber(log)
        action += ", renumbered"
    return f"{action}: {kind}"


def _intrude(log: Log, random: Random) -> str:
    at = _pick(log, random)
    action = random.choice(["blank", "garbage", "half-row", "unknown", "ignorable", "retype"])
    row = log.rows[at]
    if action in ("unknown", "ignorable"):
        extra = {"ignorable": True} if action == "ignorable" else {}
        log.rows.insert(at, {"type": "notes/pinned", "seq": -1, "time": 1, "data": {}} | extra)
        _renumber(log)
    elif action == "retype":
        row["type"] = log.rows[_pick(log, random)]["type"] if "seq" in row else "odd"
    else:
        log.rows.insert(at, {"blank": "", "garbage": "not json", "half-row": json.dumps(row)[:25]}[action])
    return f"{action}: {row['type']}"


def _members(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any, Any]]:
    keys = list(value) if isinstance(value, dict) else range(min(len(value), 3)) if isinstance(value, list) else []
    for key in keys if depth else []:
        yield f"{path}.{key}", value, key
        if key not in ("parameters", "meta", "arguments"):
            yield from _members(value[key], f"{path}.{key}", depth - 1)


def _spoil(value: Any, name: str, depth: int, random: Random) -> str:
    members = list(_members(value, name, depth))
    if not members:
        value["odd"] = 1
        return f"add beside: {name}"
    path, holder, key = random.choice(members)
    action, old = random.choice(["remove", "add beside", "replace", "replace", "nudge"]), holder[key]
    if action == "remove":
        del holder[key]
    elif action == "add beside" and isinstance(holder, dict):
        holder["odd"] = 1
    elif action == "nudge" and type(old) in (int, str):
        holder[key] = old + (random.choice([-1, 1, 5]) if isinstance(old, int) else "x")
    else:
        holder[key] = copy.deepcopy(random.choice(ODD_VALUES))
        action = f"set to {json.dumps(holder[key])}"
    return f"{action}: {path}"


def _envelope(log: Log, random: Random) -> str:
    row = log.rows[_pick(log, random)]
    return _spoil(row, row["type"], 1, random)


def _payload(log: Log, random: Random) -> str:
    row = log.rows[_pick(log, random)]
    return _spoil(row["data"], row["type"], 6, random)


def _header(log: Log, random: Random) -> str:
    return _spoil(log.header, "header", 1, random)


def _container(pieces: list[bytes], random: Random) -> str:
    action = random.choice(["flip", "flip", "cut", "insert", "zeros", "delete", "drop", "repeat", "swap", "append"])
    at = len(pieces) - 1 if random.random() < 0.2 else random.randrange(1, len(pieces))
    piece = bytearray(pieces[at])
    byte = random.randrange(min(len(piece), 12) if random.random() < 0.3 else len(piece))
    length = random.randint(1, 300)
    if action == "flip":
        piece[byte] ^= 1 << random.randrange(8)
    elif action == "cut":
        del piece[byte:], pieces[at + 1 :]
    elif action == "insert":
        piece[byte:byte] = random.randbytes(length)
    elif action == "zeros":
        piece[byte : byte + length] = bytes(length)
    elif action == "delete":
        del piece[byte : byte + length]
    elif action == "drop":
        piece.clear()
    elif action == "repeat":
        piece *= 2
    elif action == "append":
        pieces.append(random.choice([bytes(length), random.randbytes(random.randint(1, 8)), b"\n"]))
    pieces[at] = bytes(piece)
    if action == "swap":
        pieces.insert(at + 1, pieces.pop(at))
    return f"{action}: bytes"


ROW_DAMAGE: dict[str, list[Callable[[Log, Random], str]]] = {
    "rows": [_rearrange, _rearrange, _intrude, _envelope],
    "payload": [_payload],
    "header": [_header],
}


def mutate(log: Log, family: str, raw: bool, random: Random) -> tuple[bytes, str]:
    """The damaged file, and what was done. `family` is `container` or a key of ROW_DAMAGE; `log` is changed."""
    what = random.choice(ROW_DAMAGE[family])(log, random) if family in ROW_DAMAGE else ""
    pieces = log.pieces(random, raw)
    what = what or _container(pieces, random)
    return b"".join(pieces), what
