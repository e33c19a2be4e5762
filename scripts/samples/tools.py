"""Tool calls with their results. File tools act on a `Project`, so that listings and diffs agree with each other."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from logfile import Json

# Each tool's description and arguments, as the request header announces them.
CATALOG = {
    "bash": ("Run a shell command.", {"command": "string", "description": "string"}),
    "edit": ("Replace text in a file.", {"file_path": "string", "old_string": "string", "new_string": "string"}),
    "grep": ("Search files for a pattern.", {"pattern": "string"}),
    "read": ("Read a file.", {"file_path": "string"}),
    "run_code": ("Run a program that calls other tools.", {"code": "string", "description": "string"}),
    "subagent": ("Hand a task to another agent.", {"description": "string", "prompt": "string"}),
    "todo_write": ("Replace the task list.", {"todos": "array"}),
    "write": ("Create or overwrite a file.", {"file_path": "string", "content": "string"}),
}
SCHEMAS = [
    {
        "name": name,
        "description": description,
        "parameters": {"type": "object", "properties": {key: {"type": kind} for key, kind in arguments.items()}},
    }
    for name, (description, arguments) in CATALOG.items()
]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json
    output: str
    ms: int = 8
    meta: Json | None = None
    error: Json | None = None
    exit_code: int = 0
    nested: Sequence["Call"] = ()


def todos(*items: str, done: int) -> Call:
    """A task list whose first `done` items are completed and whose next is in progress."""
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(items)
    listed = [{"content": item, "status": status} for item, status in zip(items, statuses, strict=False)]
    return Call("todo_write", {"todos": listed}, f"{done} of {len(items)} tasks done.", ms=3)


def run_code(description: str, code: str, output: str, nested: Sequence[Call]) -> Call:
    return Call("run_code", {"code": code, "description": description}, output, ms=90, nested=nested)


@dataclass
class Project:
    cwd: str
    version: int
    files: dict[str, str] = field(default_factory=dict)

    def bash(self, command: str, description: str, output: str, ms: int, exit_code: int = 0) -> Call:
        if exit_code:
            output += f"[exit code: {exit_code}]"
        meta = {"cwd": self.cwd} if self.version == 4 else None
        return Call("bash", {"command": command, "description": description}, output, ms, meta, exit_code=exit_code)

    def read(self, name: str) -> Call:
        path = f"{self.cwd}/{name}"
        if name not in self.files:
            error = {"name": "FsError", "code": "FS_NOT_FOUND"}
            return Call("read", {"file_path": name}, f"Error: there is no file {path}", error=error)
        lines = [{"number": number, "text": text} for number, text in enumerate(self.files[name].splitlines(), 1)]
        listing = "\n".join(f"{line['number']}: {line['text']}" for line in lines)
        meta = {"path": path, "offset": 1, "lines": lines, "totalLines": len(lines), "lang": name.rpartition(".")[2]}
        return Call("read", {"file_path": name}, _wrap(path, listing), meta=meta)

    def grep(self, pattern: str) -> Call:
        files: list[Json] = []
        for name, content in sorted(self.files.items()):
            lines = enumerate(content.splitlines(), 1)
            if matches := [{"lineNumber": number, "line": line} for number, line in lines if re.search(pattern, line)]:
                files.append({"path": name, "matches": matches})
        total = sum(len(file["matches"]) for file in files)
        groups = [
            "\n".join([file["path"], *(f"Line {match['lineNumber']}: {match['line']}" for match in file["matches"])])
            for file in files
        ]
        meta = {"shape": "matches", "files": files, "truncated": False, "total": total}
        return Call("grep", {"pattern": pattern}, "\n\n".join([f"Found {total} matches", *groups]), 24, meta)

    def write(self, name: str, content: str) -> Call:
        """Create a new file. The harness stores no diff for one."""
        path = f"{self.cwd}/{name}"
        self.files[name] = content
        meta: Json = {"operation": "create", "path": path, "diffs": []} if self.version == 4 else {"diffs": []}
        return Call("write", {"file_path": name, "content": content}, _wrap(path, "Created file"), meta=meta)

    def edit(self, name: str, old: str, new: str) -> Call:
        if self.files[name].count(old) != 1:
            raise ValueError(f"{name} does not hold {old!r} exactly once")
        before = self.files[name].splitlines()
        self.files[name] = self.files[name].replace(old, new)
        after = self.files[name].splitlines()
        path = f"{self.cwd}/{name}"
        diffs = [
            {
                "path": path if self.version == 4 else name,
                "oldText": "\n".join(before[hunk[0][1] : hunk[-1][2]]),
                "newText": "\n".join(after[hunk[0][3] : hunk[-1][4]]),
            }
            for hunk in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes()
        ]
        meta: Json = {"path": path, "diffs": diffs} if self.version == 4 else {"diffs": diffs}
        return Call("edit", {"file_path": name, "old_string": old, "new_string": new}, f"Edited {path}.", meta=meta)


def _wrap(path: str, content: str) -> str:
    return f"<path>{path}</path>\n<type>file</type>\n<content>\n{content}\n</content>"
