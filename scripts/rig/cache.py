"""Directories that are slow to fill and are kept between runs."""

import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path


def directory(name: str, variable: str) -> Path:
    """`name` in the user's cache directory, unless the environment variable names another place."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get(variable) or base / name).absolute()


def once(target: Path, fill: Callable[[Path], object]) -> Path:
    """Call `fill` on an empty `target`, unless an earlier call finished. Parallel callers wait for the first."""
    finished = target / ".installed"
    if finished.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(f"{target.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(target, ignore_errors=True)
            target.mkdir()
            fill(target)
            if not finished.exists():
                finished.touch()
    return target
