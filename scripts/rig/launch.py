"""Starts an installed harness so that it touches nothing of the user's and talks to no one."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rig import Json


def environment(installed: Path, home: Path, model_url: str | None = None) -> dict[str, str]:
    """A whole environment in which `dsh` is that installation, `home` its home and `model_url` its API."""
    env = {
        "PATH": f"{installed / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "NODE_NO_WARNINGS": "1",
        "DSH_HOME": str(home),
        "DSH_TELEMETRY_MODE": "DISABLED",
        "DSH_TELEMETRY_DISABLED": "1",
    }
    if model_url:
        env |= {
            "DEEPSEEK_API_KEY": "scripted",
            "DEEPSEEK_BASE_URL": model_url,
            "DEEPSEEK_SEARCH_BASE_URL": f"{model_url}/search",
            "DSH_TELEMETRY_OTLP_URL": f"{model_url}/telemetry",
        }
    return env


def plugin(name: str, config: Mapping[str, object]) -> Json:
    """The configuration row that mounts one of this package's JavaScript plugins."""
    return {"id": name, "name": str(Path(__file__).resolve().with_name(f"{name}.mjs")), "config": config}


def run_plugins(installed: Path, home: Path, rows: Sequence[Json]) -> int:
    """Run a profile that has only these rows (no model, tool or server), and return the exit status."""
    profile = home / "profiles" / "bare"
    profile.mkdir(parents=True)
    manifest = {"name": "bare", "private": True, "dsh": {"profile": {"bundles": []}}}
    (profile / "package.json").write_text(json.dumps(manifest))
    (profile / "cordis.yml").write_text("[]")
    (profile / "cordis.patch.yml").write_text(json.dumps([{"insert": rows}]))
    command = [str(installed / "bin/dsh"), "--profile", "bare"]
    env = environment(installed, home)
    return subprocess.call(command, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=sys.stderr)
