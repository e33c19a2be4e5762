"""The fastest other tools that read these logs, and the harness's own reader. Pinned for x86-64 Linux.

None of them uses the network or writes in the store. Installing them needs npm.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmark.probes import Sample, timed, weighed
from benchmark.stores import Store
from rig import RigError, cache, oracle, releases

TOKSCALE, DUCKDB, RIPGREP = "4.17.0", "2.0.1", "15.0.0"
RIPGREP_PACKAGE = "1.18.0"  # the release of the npm package that carries that ripgrep

# The query a user would write: answers only, with no notion of forks or generations.
DUCKDB_PROGRAM = """
import duckdb, glob, json, sys
db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute("SET enable_progress_bar = false")
rows = db.execute('''
    SELECT sum(data.usage.inputTokens) AS uncachedInputTokens,
           sum(data.usage.outputTokens) AS outputTokens,
           sum(data.usage.cacheReadTokens) AS cacheReadTokens
    FROM read_json(?, format = 'newline_delimited', compression = 'zstd', columns = {
        type: 'VARCHAR',
        data: 'STRUCT(usage STRUCT(inputTokens BIGINT, outputTokens BIGINT, cacheReadTokens BIGINT))'})
    WHERE type = 'assistant/message'
''', [glob.escape(sys.argv[1]) + "/*/*/session*.jsonl.zstd"])
print(json.dumps(dict(zip((column[0] for column in rows.description), rows.fetchone()))))
"""

# Two to six times faster than `rg -z`, which starts zstd for each file and leaves its async I/O on.
SEARCH_PIPELINE = '"$1" --no-asyncio -dc "$2"/*/*/session*.jsonl.zstd | "$3" -F -e "$4"'


def installed() -> Path:
    place = cache.directory("dsh-peers", "DSH_PEERS_CACHE") / f"{TOKSCALE}-{DUCKDB}-{RIPGREP_PACKAGE}"
    return cache.once(place, _install)


def _install(into: Path) -> None:
    # The platform packages hold the native programs, so Node's start-up is not timed.
    packages = [f"@tokscale/cli-linux-x64-gnu@{TOKSCALE}", f"@vscode/ripgrep-linux-x64@{RIPGREP_PACKAGE}"]
    npm = ["npm", "install", "--prefix", str(into), "--ignore-scripts", "--no-audit", "--no-fund", *packages]
    if subprocess.call(npm, stdout=sys.stderr):
        raise RigError("npm could not install the peers")
    releases.pip_install(into / "venv", f"duckdb=={DUCKDB}")


def _environment(scratch: Path) -> dict[str, str]:
    return {"HOME": str(scratch), "PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8", "TZ": "UTC"}


@dataclass(frozen=True)
class Tokscale:
    cached: bool = False

    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        program = installed() / "node_modules/@tokscale/cli-linux-x64-gnu/bin/tokscale"
        argv = [str(program), "models", "--client", "dsh", "--json", "--no-spinner"]
        env = _environment(scratch) | {
            "DSH_HOME": str(store.home),
            # A directory that cannot exist turns its cache off.
            "TOKSCALE_CONFIG_DIR": f"{scratch if self.cached else os.devnull}/tokscale",
            "TOKSCALE_PRICING_CACHE_ONLY": "1",
        }
        if warm_up and self.cached:
            timed(argv, env)
        return (weighed if warm_up else timed)(argv, env)


class DuckDB:
    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        argv = [str(installed() / "venv/bin/python"), "-I", "-c", DUCKDB_PROGRAM, str(store.root)]
        return (weighed if warm_up else timed)(argv, _environment(scratch))


@dataclass(frozen=True)
class Ripgrep:
    literal: str

    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        ripgrep = installed() / "node_modules/@vscode/ripgrep-linux-x64/bin/rg"
        argv = ["sh", "-c", SEARCH_PIPELINE, "sh", "zstd", str(store.root), str(ripgrep), self.literal]
        return (weighed if warm_up else timed)(argv, _environment(scratch), ok=(0, 1))


@dataclass(frozen=True)
class HarnessReader:
    """Timed inside the process, so without its start-up."""

    opens: bool  # read the session, or only list the root

    def sample(self, store: Store, scratch: Path, warm_up: bool) -> Sample:
        timing = oracle.timing(store.root, store.session if self.opens else None)
        return Sample(
            timing["openReadMs" if self.opens else "listMs"] / 1000, timing["cpuMs"] / 1000, timing["peakRssMb"]
        )
