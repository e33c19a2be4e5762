"""Installs harness releases.

`0.2.1rc2` is the single-file executable of the Python wheel. It cannot resume a log of an older format, so there is
also `0.2.1rc2-node`: the same code, unpacked and run by Node 24. That form has no ripgrep for `grep` and `glob`.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from rig import RigError, cache, launch

CURRENT = "0.2.1rc2"
UPGRADING = f"{CURRENT}-node"
WRITERS = {0: "0.1.2rc1", 3: "0.1.5rc1", 4: CURRENT}  # by format version


def install(release: str) -> Path:
    """The directory that holds this release's `bin/dsh`. The first call downloads it."""
    version = release.removesuffix("-node")
    if not re.fullmatch(r"[0-9][0-9A-Za-z.]*", version):
        raise RigError(f"{release!r} is not a release; try {CURRENT} or {UPGRADING}")
    target = cache.directory("dsh-harness", "DSH_HARNESS_CACHE") / release
    if release == version:
        return cache.once(target, lambda into: pip_install(into, f"deepseek-harness-sdk=={version}"))
    return cache.once(target, lambda into: _unpack(install(version), into))


def pip_install(target: Path, requirement: str) -> None:
    """Make `target` a virtual environment that holds this package."""
    venv.create(target, symlinks=True, with_pip=True)
    pip = [str(target / "bin/python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", requirement]
    if subprocess.call(pip, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        raise RigError(f"pip could not install {requirement}")


def node() -> str:
    """The path of Node 24 or later: `$DSH_HARNESS_NODE`, or else `node`."""
    probe = [
        os.environ.get("DSH_HARNESS_NODE") or "node",
        "-p",
        "parseInt(process.versions.node) >= 24 ? process.execPath : ''",
    ]
    try:
        path = subprocess.check_output(probe, stdin=subprocess.DEVNULL, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        path = ""
    if not path:
        raise RigError("this needs Node 24; put it on PATH or set DSH_HARNESS_NODE")
    return path


def _unpack(wheel: Path, target: Path) -> None:
    interpreter, code = node(), target / "runtime/node"
    with tempfile.TemporaryDirectory(prefix="dsh-unpack-") as home:
        launch.run_plugins(wheel, Path(home), [launch.plugin("unpack", {"target": str(code)})])
    if not (code / "runtime-bootstrap.mjs").exists():
        raise RigError(f"could not unpack {wheel}")
    command = target / "bin/dsh"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.join([interpreter, str(code / "runtime-bootstrap.mjs")])} "$@"\n')
    command.chmod(0o755)
    (target / ".installed").symlink_to(interpreter)  # dangles if that Node goes, which forces a new install
