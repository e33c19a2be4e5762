"""Asks a real harness to list, resume and continue a session over stock ACP, on a scratch copy of its root.

Stock ACP hides and refuses subagents and native forks, whatever their logs hold.
"""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from rig import Json, RigError, launch, logs, releases
from rig.acp import Client, Reply
from rig.model import Model, Step, Usage
from rig.server import with_model

PROMPT = "resume-check"


@dataclass
class Verdict:
    release: str
    listed: bool = False
    resumed: bool = False
    continued: bool = False
    error: str | None = None
    # The human prompts in the last model request, ending with PROMPT. Compacted ones are gone.
    prompts: list[str] = field(default_factory=list)
    # More than one usually means that the log held a queued prompt.
    requests: int = 0

    @property
    def ok(self) -> bool:
        return self.listed and self.resumed and self.continued

    def fail(self, error: str) -> None:
        self.error = f"{self.error}; {error}" if self.error else error

    def passed(self, method: str, reply: Reply) -> bool:
        if reply.error is not None:
            details = (reply.error.get("data") or {}).get("details")
            self.fail(f"{method}: {reply.error['message']}" + (f": {details}" if details else ""))
        return reply.error is None


class _Counter(Model):
    """Answers everything with plain text, so that no prompt queued in a log can run a tool."""

    count = 0

    def answer(self, session: str, compacting: bool, body: Json) -> tuple[Step, Usage]:
        self.count += 1
        return {"text": "Continued."}, Usage(fresh=1, cached=0, output=1, reasoning=0)


def check(root: Path, session: str, release: str | None = None, cwd: str | None = None) -> Verdict:
    """`release` defaults to the one that writes the log's format; name `releases.UPGRADING` to test an upgrade.

    `cwd` is sent in place of the listed one. Neither needs to exist.
    """
    if not root.is_dir():
        raise RigError(f"{root} is not a directory")
    found = logs.find(root)
    version = max((log.version for log in found if log.session == session), default=max(releases.WRITERS))
    verdict, model = Verdict(release or releases.WRITERS.get(version, releases.UPGRADING)), _Counter()
    with tempfile.TemporaryDirectory(prefix="dsh-resume-") as scratch:
        home = Path(scratch)
        copy_files(root, home / "sessions")
        copy_files(root.absolute().parent / "attachments", home / "attachments")
        prompts, patch = home / "prompts.json", home / "check.patch.yml"
        store = {"root": str(home / "sessions"), "compression": logs.compression(found)}
        plugin = launch.plugin("resume", {"prompts": str(prompts)})
        patch.write_text(json.dumps([{"insert": [plugin]}, {"id": "session-persistence-jsonl", "config": store}]))
        with (
            with_model(verdict.release, home, model) as env,
            Client(["dsh", "--profile", "acp", "--patch", patch], home, env | {"TMPDIR": scratch}) as client,
        ):
            _converse(client, session, cwd, verdict)
        verdict.requests = model.count
        if model.count:
            verdict.prompts = json.loads(prompts.read_bytes())
    return verdict


def copy_files(source: Path, target: Path) -> None:
    """Copy contents only: the copy is writable, and no link in it leads back to the source."""
    for directory, _, names in os.walk(source):
        into = target / Path(directory).relative_to(source)
        into.mkdir(parents=True)
        for name in names:
            if Path(directory, name).is_file():
                shutil.copyfile(Path(directory, name), into / name)


def _listed_cwd(client: Client, session: str, verdict: Verdict) -> str | None:
    params: Json = {}
    while verdict.passed("session/list", reply := client.request("session/list", params)):
        for row in reply.result["sessions"]:
            if row["sessionId"] == session:
                return str(row["cwd"])
        if not reply.result.get("nextCursor"):
            verdict.fail("session/list: not listed")
            break
        params = {"cursor": reply.result["nextCursor"]}
    return None


def _converse(client: Client, session: str, cwd: str | None, verdict: Verdict) -> None:
    client.initialize()
    found = _listed_cwd(client, session, verdict)
    verdict.listed = found is not None
    params = {"sessionId": session, "cwd": cwd or found or "/", "mcpServers": []}
    verdict.resumed = verdict.passed("session/resume", client.request("session/resume", params))
    if verdict.resumed:
        reply = client.prompt(session, PROMPT)
        if verdict.passed("session/prompt", reply):
            verdict.continued = reply.result["stopReason"] == "end_turn"
            if not verdict.continued:
                verdict.fail(f"session/prompt: stopped with {reply.result['stopReason']}")
        verdict.passed("session/close", client.request("session/close", {"sessionId": session}))
