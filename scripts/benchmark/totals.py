"""Checks dsh-log's answers against what the generator wrote: a fast wrong answer is worth nothing."""

import json
import subprocess
from pathlib import Path

from benchmark.probes import Failed, environment, failure
from benchmark.stores import Store
from logfile import Json
from rig import binary

# From dsh-log's keys to the generator's.
TOKENS = {
    "input": "uncachedInputTokens",
    "output": "outputTokens",
    "cacheRead": "cacheReadTokens",
    "cacheWrite": "cacheWriteTokens",
}
COUNTS = {
    "turnCount": "turns",
    "promptCount": "humanPrompts",
    "toolCallCount": "toolCalls",
    "toolErrorCount": "toolErrors",
}


def check(store: Store, scratch: Path) -> None:
    """Raises `Failed` on a wrong total, whether it comes without the cache, while filling it or from it."""
    for mode, cached in (("no cache", False), ("empty cache", True), ("full cache", True)):
        env = environment(scratch, cached)
        sessions = _records(store, env, "ls", "--all", "--json")
        found = {"sessions": len(sessions), **_tokens(sessions, sessions)}
        if "forks" not in store.totals:  # a fork's counts include what it inherited
            found |= {name: sum(session[key] for session in sessions) for key, name in COUNTS.items()}
        _compare(store, f"ls ({mode})", found)
        _compare(store, f"usage ({mode})", _tokens(_records(store, env, "usage", "--json"), sessions))


def _records(store: Store, env: dict[str, str], *arguments: str) -> list[Json]:
    argv = [str(binary.dsh_log()), "--root", str(store.root), *arguments]
    done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise failure(done.returncode, done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def _tokens(records: list[Json], sessions: list[Json]) -> dict[str, int]:
    """The records' usage less that of compaction, which the generator does not count."""
    return {
        name: sum(record["usage"][key] for record in records)
        - sum(session["compactionUsage"][key] for session in sessions)
        for key, name in TOKENS.items()
    }


def _compare(store: Store, command: str, found: dict[str, int]) -> None:
    expected = {name: store.totals.get(name, 0) for name in found}
    if wrong := [f"{name} is {found[name]}, not {expected[name]}" for name in found if found[name] != expected[name]]:
        raise Failed(f"{command}: {'; '.join(wrong)}")
