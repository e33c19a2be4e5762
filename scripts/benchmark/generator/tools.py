"""Tool calls and their results."""

import json
from collections.abc import Callable
from typing import NamedTuple

from benchmark.generator.session import Session
from benchmark.generator.text import escape
from logfile import dump

TOOLS = {"bash": 48, "read": 20, "edit": 12, "write": 8, "grep": 7, "glob": 2, "todo_write": 3}  # percent of calls


class Call(NamedTuple):
    id: bytes
    name: str
    arguments: bytes


def arguments(session: Session, name: str) -> list[bytes]:
    """The call's argument JSON, as the tokens a model would stream."""

    def code(median: int, spread: float) -> list[bytes]:
        return session.text.window(session.text.argument, session.amount(median, spread, 12_000))

    def plain(text: str) -> list[bytes]:
        return [text[i : i + 4].encode() for i in range(0, len(text), 4)]

    if name == "todo_write":
        session.todos = [{"content": session.label(), "status": "pending"} for _ in range(session.rng.randrange(3, 9))]
        raw = json.dumps({"todos": session.todos})
        return [b""] + [escape(raw[i : i + 4]) for i in range(0, len(raw), 4)]
    path = ("file_path", plain(session.file_path()))
    makers: dict[str, Callable[[], list[tuple[str, list[bytes]]]]] = {
        "bash": lambda: [("command", code(55, 1.0)), ("description", plain(session.label()))],
        "read": lambda: [path],
        "edit": lambda: [path, ("old_string", code(50, 0.9)), ("new_string", code(90, 1.0))],
        "write": lambda: [path, ("content", code(550, 1.0))],
        "grep": lambda: [("pattern", code(5, 0.5)), ("path", plain(session.cwd))],
        "glob": lambda: [("pattern", plain("src/**/*.ts"))],
        "subagent": lambda: [("description", plain(session.label())), ("prompt", code(200, 0.6))],
    }
    tokens = [b"", b"{"]
    for key, value in makers[name]():
        tokens += [b'\\"', key.encode(), b'\\"', b": ", b'\\"', *value, b'\\"', b", "]
    tokens[-1] = b"}"
    return tokens


def run_tool(session: Session, call: Call, delegate: Callable[[Session, str], None]) -> None:
    rng, text, call_id, name = session.rng, session.text, call.id, call.name
    called = session.event(
        "tool/call",
        b'{%s,"callId":"%s","name":"%s","arguments":"%s"}' % (session.where, call_id, name.encode(), call.arguments),
    )
    session.flush()
    session.now += session.amount(400, 1.5, 120_000) if name == "bash" else rng.randrange(3, 60)
    failed, meta, path = name != "subagent" and rng.random() < 0.06, None, session.file_path().encode()
    if failed:
        body = b"Error: " + b"".join(session.prose(25, "en"))
    elif name == "read":
        lines = list(enumerate(text.window(text.lines, session.amount(72, 1.0, 900)), 1))
        body = b"<path>%s</path>\\n<content>\\n%s\\n</content>" % (
            path,
            b"\\n".join(b"%d: %s" % line for line in lines),
        )
        meta = b'{"path":"%s","offset":1,"lines":[%s],"totalLines":%d,"lang":"ts"}' % (
            path,
            b",".join(b'{"number":%d,"text":"%s"}' % line for line in lines),
            len(lines),
        )
    elif name in ("edit", "write"):
        body = b"Updated " + path
        old = text.window(text.code, session.amount(120, 0.7, 3000))
        new = old[:40] + text.window(text.code, 40) + old[50:]
        meta = (
            b'{"diffs":[]}'
            if name == "write"
            else b'{"diffs":[{"path":"%s","oldText":"%s","newText":"%s"}]}' % (path, b"".join(old), b"".join(new))
        )
    elif name == "todo_write":
        session.event("todo/write", {"todos": session.todos})
        body = b"Todo list saved."
    elif name == "subagent":
        delegate(session, session.label())
        body = b"".join(session.prose(400))
    else:
        body = b"".join(text.window(text.code, session.amount(140, 1.5, 14_000)))
    content = b'"toolCallId":"%s","content":[{"type":"text","text":"%s"}],"isError":%s' % (call_id, body, dump(failed))
    source = b'"source":{"kind":"tool","callId":"%s"}' % call_id
    result = (
        b'"role":"tool",%s,%s' % (source, content)
        if session.version == 4
        else b'%s,"content":[{"type":"tool-result",%s}],"role":"user"' % (source, content)
    )
    session.message(
        "tool/result",
        b'{%s,"message":{%s,"id":"%s"}%s}'
        % (session.where, result, session.uuid().encode(), b',"meta":' + meta if meta else b""),
        [called],
    )
    session.context += len(body) // 3 + 20
    session.count("toolCalls")
    session.count("toolErrors", failed)
