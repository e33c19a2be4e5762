"""How the current harness reads a root. Sessions are opened read-only, and older formats migrate in memory.

A call costs about 0.3 s plus the reading, so judge many logs by putting about a hundred in one root. Not thousands:
opening a log older than V4 lists the whole root again.
"""

import json
import tempfile
from pathlib import Path

from rig import Json, RigError, launch, logs, releases

SERVICES = ("session", "session-projection", "llm", "token-meter", "session-stats")


class Refused(Exception):
    """The harness refused the session that was asked for, or did not find it."""


def facts(root: Path, session: str | None = None) -> list[Json]:
    """One record for each session directory, ordered by path. A refusal is a record with `accepted` false."""
    return _ask("facts", root, session)


def context(root: Path, session: str) -> list[Json]:
    """The messages that the model would see after a resume."""
    return _ask("context", root, session)


def timing(root: Path, session: str | None = None) -> Json:
    """`listMs`, `openReadMs` (0 without a session), `cpuMs` and `peakRssMb`. The times leave out start-up."""
    return _ask("timing", root, session)[0]


def _ask(question: str, root: Path, session: str | None) -> list[Json]:
    if not root.is_dir():
        raise RigError(f"{root} is not a directory")
    root = root.resolve()
    found = logs.find(root)
    generations: dict[Path, list[logs.LogFile]] = {}
    for log in sorted(found, key=lambda log: (log.path.parent, log.version)):
        generations.setdefault(log.path.parent, []).append(log)
    # The harness's own list omits the logs whose header it dislikes.
    stored = [
        {
            "id": files[-1].session,
            "path": str(files[-1].path.relative_to(root)),
            "storedVersion": files[-1].version,
            "generations": [log.version for log in files],
        }
        for files in generations.values()
        if session in (None, files[-1].session)
    ]
    if session is not None and not stored:
        raise Refused(f"no session {session}")
    with tempfile.TemporaryDirectory(prefix="dsh-oracle-") as scratch:
        job, answer = Path(scratch, "job.json"), Path(scratch, "answer.json")
        job.write_text(json.dumps({"question": question, "root": str(root), "id": session, "stored": stored}))
        store = {"root": str(root), "compression": logs.compression(found)}
        rows: list[Json] = [
            *({"id": name, "name": f"@deepseek-ai/dsh-{name}"} for name in SERVICES),
            {"id": "store", "name": "@deepseek-ai/dsh-session-persistence-jsonl", "config": store},
            launch.plugin("oracle", {"job": str(job), "answer": str(answer)}),
        ]
        status = launch.run_plugins(releases.install(releases.CURRENT), Path(scratch), rows)
        if status or not answer.exists():
            raise RigError(f"the harness stopped with status {status} before it answered")
        reply = json.loads(answer.read_bytes())
    if "error" in reply:
        raise Refused(f"{reply['error']['name']}: {reply['error']['message']}")
    return list(reply["records"])
