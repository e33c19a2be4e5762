"""Finds the programs under test."""

import functools
import json
import os
import subprocess
from pathlib import Path

from rig import REPOSITORY, RigError


@functools.cache
def dsh_log() -> Path:
    """The command: `$DSH_LOG_BIN`, or else a fresh release build."""
    named = os.environ.get("DSH_LOG_BIN")
    return _existing(Path(named)) if named else _build("--bin", "dsh-log")


@functools.cache
def example(name: str) -> Path:
    """A library example: in `examples/` beside `$DSH_LOG_BIN`, or else a fresh release build."""
    named = os.environ.get("DSH_LOG_BIN")
    return _existing(Path(named).parent / "examples" / name) if named else _build("--example", name)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise RigError(f"{path} does not exist; build it, or unset DSH_LOG_BIN")
    return path.absolute()


def _build(kind: str, name: str) -> Path:
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics", kind, name]
    built = subprocess.run(command, cwd=REPOSITORY, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    if built.returncode:
        raise RigError(f"cargo could not build {name}")
    return Path(next(path for line in built.stdout.splitlines() if (path := json.loads(line).get("executable"))))
