"""Runs real DeepSeek Harness releases as a judge and as a live agent: no API key, no telemetry, loopback only.

The package needs nothing outside the standard library.
"""

from pathlib import Path
from typing import Any

Json = dict[str, Any]
REPOSITORY = Path(__file__).resolve().parents[2]


class RigError(RuntimeError):
    """A check could not run. It says nothing about the log that was to be checked."""
