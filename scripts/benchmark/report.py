"""The rows of the Markdown table."""

from benchmark.cases import Target
from benchmark.probes import Sample

HEADING = """\
| Command | Store | Wall (ms) | Wall (Z) | CPU (Z) | Peak (MB) | Target | Result |
| --- | --- | ---: | ---: | ---: | ---: | --- | --- |"""


def measured(command: str, store: str, best: Sample, z_s: float, target: Target) -> str:
    ms, ratio = best.wall_s * 1000, best.wall_s / z_s
    limits = [
        (f"{limit:g} {unit}", value is not None and value <= limit)
        for limit, unit, value in ((target.z, "Z", ratio), (target.ms, "ms", ms), (target.mb, "MB", best.peak_mb))
        if limit is not None
    ]
    missed = [text for text, met in limits if not met]
    return _row(
        command,
        store,
        f"{ms:.0f}" if ms >= 10 else f"{ms:.2g}",
        "" if target.ms else f"{ratio:.2f}",
        "" if best.cpu_s is None else f"{best.cpu_s / z_s:.2f}",
        "" if best.peak_mb is None else f"{best.peak_mb:.0f}",
        ", ".join(text for text, _ in limits),
        f"**missed** {', '.join(missed)}" if missed else "met" if limits else "",
    )


def failed(command: str, store: str) -> str:
    return _row(command, store, "", "", "", "", "", "**failed**")


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
