"""The harness's spelling of rows, frames and paths, for the scripts that write logs."""

import json
from pathlib import Path
from typing import Any

import zstandard

Json = dict[str, Any]

# These settings reproduce the harness's frames byte for byte.
COMPRESSOR = zstandard.ZstdCompressor(level=3, write_checksum=True, write_content_size=False)


def dump(value: object) -> bytes:
    """What `JSON.stringify` gives."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def frame(batch: bytes) -> bytes:
    """One append: a checksummed frame that does not declare its size."""
    stream = COMPRESSOR.compressobj()
    return stream.compress(batch) + stream.flush()


def log_path(root: Path, cwd: str, session: str, version: int) -> Path:
    """Where a zstd log belongs, given a POSIX `cwd` and an id that need no escaping."""
    name = f"session.v{version}.jsonl.zstd" if version else "session.jsonl.zstd"
    return root / f"-{cwd.replace('/', '-')}--" / session / name
