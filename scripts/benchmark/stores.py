"""The roots that the benchmark reads. Each is built on first use and kept in the cache directory."""

import functools
import hashlib
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import zstandard

from benchmark.generator import presets
from logfile import COMPRESSOR, Json, frame
from rig import cache, logs

RAW, ONE_FRAME, LARGE = "long-v4-raw", "long-v4-one-frame", "long-v4-x10"


@dataclass(frozen=True)
class Store:
    name: str
    home: Path
    totals: Json
    yardstick: list[Path]  # the files whose decoding time is Z; for a raw store, those it was decoded from
    session: str  # the id and project of the first session
    project: str

    @property
    def root(self) -> Path:
        return self.home / "sessions"


@functools.cache
def load(name: str, seed: int) -> Store:
    place = cache.directory("dsh-log-bench", "DSH_LOG_BENCH_CACHE") / f"{_generator_digest()}-seed-{seed}" / name
    home = cache.once(place, lambda into: _build(name, seed, into))
    files = load("long-v4", seed).yardstick if name == RAW else [log.path for log in logs.find(home / "sessions")]
    with files[0].open("rb") as file:
        header = json.loads(_decoded(file).read(65536).partition(b"\n")[0])
    return Store(name, home, json.loads((home / "totals.json").read_bytes()), files, header["id"], header["cwd"])


def _generator_digest() -> str:
    sources = sorted(Path(presets.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]


def _decoded(file: BinaryIO) -> BinaryIO:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


def _build(name: str, seed: int, home: Path) -> None:
    print(f"building {home}", file=sys.stderr)
    if name in (RAW, ONE_FRAME):
        _recode(load("long-v4", seed), home, raw=name == RAW)
    elif name == LARGE:
        presets.generate("long-v4", home, seed, scale=10.0)
    else:
        presets.generate(name, home, seed)


def _recode(source: Store, home: Path, raw: bool) -> None:
    """The same rows, uncompressed or as a migration leaves them: the header's frame, then one streamed frame."""
    [log] = source.yardstick
    target = home / log.relative_to(source.home)
    target.parent.mkdir(parents=True)
    shutil.copy(source.home / "totals.json", home)
    with log.open("rb") as file, (target.with_suffix("") if raw else target).open("wb") as out:
        rows = _decoded(file)
        if raw:
            shutil.copyfileobj(rows, out)
        else:
            out.write(frame(b"".join(iter(lambda: rows.read(1), b"\n")) + b"\n"))
            COMPRESSOR.copy_stream(rows, out)
