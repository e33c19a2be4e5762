"""What the names in a root say about its logs."""

import re
from dataclasses import dataclass
from pathlib import Path

LOG_NAME = re.compile(r"session(?:\.v([1-9][0-9]*))?\.jsonl(\.zstd)?")


@dataclass(frozen=True)
class LogFile:
    path: Path
    session: str
    version: int
    raw: bool


def find(root: Path) -> list[LogFile]:
    """Every generation of every session, ordered by path."""
    return [
        LogFile(path, _decode_id(path.parent.name), int(match[1] or 0), raw=not match[2])
        for path in sorted(root.glob("*/*/session*"))
        if (match := LOG_NAME.fullmatch(path.name))
    ]


def compression(logs: list[LogFile]) -> str:
    """The harness's setting for these logs. It has one for a whole root, so the majority decides."""
    return "none" if 2 * sum(log.raw for log in logs) > len(logs) else "zstd"


def _decode_id(name: str) -> str:
    units = re.sub(r"~([0-9A-F]{4})", lambda escape: chr(int(escape[1], 16)), name)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
