"""What is measured, on which stores, and against which targets."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchmark import peers
from benchmark.probes import Command, Probe, Sidebar
from benchmark.proxy import Latency, Load
from benchmark.stores import LARGE, ONE_FRAME, RAW


@dataclass(frozen=True)
class Target:
    """Upper limits on wall time, in Z or in milliseconds, and on peak memory."""

    z: float | None = None
    mb: int | None = None
    ms: float | None = None


@dataclass(frozen=True)
class Case:
    name: str
    probe: Probe
    stores: tuple[str, ...]
    targets: Mapping[tuple[str, ...], Target]
    caveat: str = ""

    def target(self, store: str) -> Target:
        return next((target for stores, target in self.targets.items() if store in stores), Target())


LONG = ("long-v4", "long-v0", RAW)
# One frame decodes on one core, so nothing reads it in less than 1 Z: it has targets for memory alone.
SERIAL = (ONE_FRAME,)
STORE = ("store",)
LOGS = ("small", *LONG, *SERIAL, LARGE)
ALL = (*LOGS, *STORE)
NO_MATCH_IS_FINE = (0, 1)
LITERAL = "function because"  # about one token in 100,000 of the English text
PATTERN = "FUNCTION (because|already)"


def long_logs(z: float, mb: int) -> dict[tuple[str, ...], Target]:
    return {LONG: Target(z, mb), SERIAL: Target(mb=mb)}


OURS = [
    Case("inspect", Command("inspect {id}"), LOGS, long_logs(0.85, 64) | {(LARGE,): Target(0.85, 128)}),
    Case("ls --all", Command("ls --all"), ALL, {STORE: Target(0.75, 64)}),
    Case("ls --all, cached", Command("ls --all", cached=True), ALL, {STORE: Target(0.1)}),
    Case("cat", Command("cat {id}"), LOGS, {(*LONG, LARGE): Target(0.8)}),
    Case("replay", Command("replay {id}"), LOGS, long_logs(1.5, 64)),
    Case("fork", Command("fork {id}", adds_session=True), LOGS, long_logs(2, 64)),
    Case("show", Command("show {id}"), LOGS, long_logs(1.5, 64)),
    Case("export md", Command("export {id} --format md"), LOGS, long_logs(2, 64)),
    Case("export html", Command("export {id} --format html"), LOGS, long_logs(3, 128)),
    Case("export json", Command("export {id} --format json"), LOGS, {}),
    Case("export atif", Command("export {id} --format atif"), LOGS, {}),
    Case("export context", Command("export {id} --format context"), LOGS, {}),
    Case("search -F", Command(f"search -F '{LITERAL}'", NO_MATCH_IS_FINE), ALL, {STORE: Target(0.65)}),
    Case("search -i", Command(f"search -i '{PATTERN}'", NO_MATCH_IS_FINE), ALL, {STORE: Target(1)}),
    Case("usage", Command("usage"), ALL, {STORE: Target(0.75)}),
    Case("usage, cached", Command("usage", cached=True), ALL, {STORE: Target(0.1)}),
    Case("rows requests", Command("rows requests"), ALL, {STORE: Target(1)}),
    Case("verify", Command("verify"), ALL, long_logs(2, 128) | {STORE: Target(2, 128)}),
    Case("repair --dry-run", Command("repair --all --dry-run"), ALL, {}),
    Case("convert", Command("convert --to {other} {dest}"), ALL, {}),
    Case("sidebar example", Sidebar(), ALL, {}),
    Case("acp session/load", Load(), LOGS, {}),
    Case("acp added latency", Latency(), ("small",), {("small",): Target(ms=1)}),
]

PEERS = [
    Case(
        "harness, open",
        peers.HarnessReader(opens=True),
        ("small", "long-v4", "long-v0"),
        {},
        "Without the start-up of its process.",
    ),
    Case("harness, list", peers.HarnessReader(opens=False), STORE, {}, "Reads headers only, and gives no totals."),
    Case(
        f"tokscale {peers.TOKSCALE}",
        peers.Tokscale(),
        STORE,
        {},
        "Counts zero for a log over 64 MiB decoded, and drops rows that hold a lone surrogate.",
    ),
    Case(f"tokscale {peers.TOKSCALE}, cached", peers.Tokscale(cached=True), STORE, {}),
    Case(
        f"DuckDB {peers.DUCKDB}",
        peers.DuckDB(),
        ("long-v4", "long-v0", *STORE),
        {},
        "Counts a fork's inherited usage again. The time includes starting Python.",
    ),
    Case(
        f"zstd into ripgrep {peers.RIPGREP}",
        peers.Ripgrep(LITERAL),
        ("long-v4", "long-v0", *STORE),
        {},
        "Prints raw rows with no session or turn, and misses text that JSON escapes.",
    ),
]
