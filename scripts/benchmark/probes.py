"""Ways to take one measurement of a program."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from benchmark.stores import RAW, Store
from rig import binary


class Failed(Exception):
    """The program did not do its job, so its time means nothing."""


@dataclass(frozen=True)
class Sample:
    wall_s: float
    cpu_s: float | None = None
    peak_mb: float | None = None


class Probe(Protocol):
    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        """Run once. `scratch` lasts for all runs of a case. Of the warm-up run only the memory is reported."""


def environment(scratch: Path, cached: bool = False) -> dict[str, str]:
    """Ours, less anything that leads to the user's own logs, prices or cache."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("DSH_", "XDG_"))}
    return (
        env
        | {"HOME": str(scratch), "XDG_CACHE_HOME": str(scratch / "cache")}
        | ({} if cached else {"DSH_LOG_NO_CACHE": "1"})
    )


def failure(status: int, stderr: bytes) -> Failed:
    return Failed(f"exit status {status}: {' '.join(stderr.decode(errors='replace').split())[:300]}")


def timed(argv: Sequence[str | Path], env: Mapping[str, str] | None = None, ok: Sequence[int] = (0,)) -> Sample:
    with tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in ok:
            stderr.seek(0)
            raise failure(child.returncode, stderr.read())
    return Sample(wall_s, usage.ru_utime + usage.ru_stime)


def weighed(argv: Sequence[str | Path], env: Mapping[str, str], ok: Sequence[int] = (0,)) -> Sample:
    """With peak memory. A child's `ru_maxrss` starts at its parent's size, so the parent is GNU time, not Python."""
    with tempfile.NamedTemporaryFile() as report:
        sample = timed(["time", "--quiet", "--format=%M", f"--output={report.name}", *argv], env, ok)
        return replace(sample, peak_mb=int(report.read()) * 1024 / 1e6)


def yardstick(store: Store) -> float:
    """Z, in seconds."""
    return timed(["zstd", "--no-asyncio", "-qdc", *store.yardstick]).wall_s


@dataclass(frozen=True)
class Command:
    """A dsh-log command line. `{id}` is the store's session, `{dest}` a new directory, `{other}` the other encoding."""

    line: str
    ok: Sequence[int] = (0,)
    cached: bool = False
    adds_session: bool = False

    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        root, dest = store.root, scratch / "dest"
        if self.adds_session:
            root = scratch / "sessions"
            if not root.exists():
                shutil.copytree(store.root, root)
        values = {"id": store.session, "dest": dest, "other": "zstd" if store.name == RAW else "raw"}
        argv = [str(binary.dsh_log()), "--root", str(root), *(word.format(**values) for word in shlex.split(self.line))]
        env = environment(scratch, self.cached)
        if warm_up and self.cached:
            timed(argv, env, self.ok)
        sample = (weighed if warm_up else timed)(argv, env, self.ok)
        shutil.rmtree(dest, ignore_errors=True)
        if self.adds_session:
            added = [path for path in root.glob("*/*") if path.name != store.session]
            if len(added) != 1:
                raise Failed(f"added {len(added)} sessions, not one")
            shutil.rmtree(added[0])
        return sample


class Sidebar:
    """The library example: lists a project's sessions and prints the newest one's messages."""

    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        argv = [str(binary.example("sidebar")), str(store.root), store.project]
        return (weighed if warm_up else timed)(argv, environment(scratch))
