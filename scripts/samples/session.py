"""Builds a session from prompts and steps, with the events that the harness of each format writes around them."""

import copy
import json
import random
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from logfile import Json, log_path
from samples.log import Log
from samples.picture import Picture
from samples.stream import Stream, body, tokens
from samples.tools import SCHEMAS, Call

PROVIDER = "deepseek-official"
FLASH, PRO = "deepseek-v4-flash", "deepseek-v4-pro"
TOKEN_MS = {FLASH: 14, PRO: 26}
SYSTEM_PROMPT = "Help the developer with the project in the working directory. Check your work before you report it."
BASE_TOKENS = 9_100  # what a real system prompt and tool list take
CACHE_BLOCK = 64


def text(content: str) -> Json:
    return {"type": "text", "text": content}


def epoch_ms(when: str) -> int:
    return round(datetime.fromisoformat(when).timestamp() * 1000)


class Session:
    def __init__(
        self, id: str, version: int, cwd: str, created: int, model: str = FLASH, window: int = 1_000_000
    ) -> None:
        self.id, self.version, self.cwd, self.created, self.model, self.window = (
            id,
            version,
            cwd,
            created,
            model,
            window,
        )
        self.log = Log(created, random.Random(id))
        self.lineage: Json = {}
        self.related: list[Session] = []  # subagents and forks, saved along with this session
        self.pictures: list[Picture] = []
        self.torn = False
        self.turn = self.step_number = self.cached = 0
        self.context = BASE_TOKENS
        self.queue: list[Json] = []
        self.incoming: list[Json] = []  # user messages that the next step appends
        self.surface: list[int] = []
        self.results: dict[int, Json] = {}
        self.announced: str | None = None  # the model of this process's last request header
        self.title: str | None = None
        self.in_step = False

    # -- What a story calls

    def start(self, title: str | None = None) -> None:
        self.title = title
        self.log.event("permission/preset", {"preset": "workspace-write"})
        self.log.event("sandbox/mode", {"mode": "workspace-write"})
        self.log.event("approval/policy", {"policy": "ask"})

    def prompt(self, words: str, after_s: float, picture: Picture | None = None) -> None:
        self.log.wait(after_s * 1000)
        self.enqueue(words, picture)
        self.next_turn()

    def enqueue(self, words: str, picture: Picture | None = None) -> None:
        message = self._message([text(words), *([picture.block] if picture else [])], {"kind": "user"})
        self.pictures += [picture] if picture else []
        self.log.event("agent/inbox/spliced", {"target": "next-turn", "start": len(self.queue), "inserted": [message]})
        self.queue.append(message)

    def next_turn(self) -> None:
        self.turn, self.step_number = self.turn + 1, 0
        self.log.event("turn/start", {"turn": self.turn})
        self.log.event("agent/inbox/spliced", {"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []})
        self.incoming.append(self.queue.pop(0))

    def inject(self, words: str) -> None:
        """Add context that has the user's role but that no person wrote."""
        source = self._source("runtime-context", "@deepseek-ai/dsh-system-prompt")
        sections = [{"name": "working-directory:current", "text": words}]
        self.incoming.append(self._message([text(words)], source | {"form": "snapshot", "sections": sections}))

    def step(self, *calls: Call, think: str = "", say: str = "") -> None:
        """One request and the tools it asks for. A step without tools completes the turn."""
        for call_id, call in zip(self._respond(think, say, calls), calls, strict=True):
            started = self._start_call(call_id, call)
            self._run(call_id, call)
            self._settle(call_id, started, call)
        self._end_step(None if calls else {"kind": "completed"})

    def delegate(self, child_id: str, label: str, task: str, work: Callable[["Session"], str], think: str) -> None:
        """A step that waits for a subagent. `work` plays the child's tool steps and returns its answer."""
        arguments = {"description": label, "prompt": task}
        request = Call("subagent", arguments, "")
        [call_id] = self._respond(think, "", [request])
        started = self._start_call(call_id, request)
        self.log.wait(15)
        child = Session(child_id, self.version, self.cwd, self.log.now)
        child.lineage = {"parentSession": self.id, "isSeeded": False, "origin": "subagent", "delegationDepth": 1}
        entry = {"version": 0, "childId": child_id, "childCreatedAt": child.created, "mode": "one-shot", "label": label}
        self.log.event("subagent/catalog", entry)
        child.log.event("subagent/descriptor", {"version": 3, "mode": "one-shot", "provider": "spawn", "label": label})
        child.log.event("sandbox/mode", {"mode": "workspace-write", "source": "delegation"})
        child.log.event("approval/policy", {"policy": "never", "source": "delegation"})
        child.prompt(task, after_s=0.01)
        answer = work(child)
        child.step(say=answer)
        self.related.append(child)
        self.log.now = child.log.now
        self._settle(call_id, started, Call("subagent", arguments, answer))
        self._end_step()

    def retry(self, failure: Json) -> None:
        """The next step's first attempt fails."""
        self._fail_attempt(failure)
        chain = {"retryId": self.log.uuid(), **self._at}
        policy = {"provider": PROVIDER, "mode": "normal", "policyKey": '["normal",5]', "retry": 1, "maxRetries": 5}
        self.log.event("llm/retry", {**chain, **policy, "delayMs": 512.25, "failure": failure})
        self.log.now += 513
        self.log.event("llm/retry-started", {**chain, "retry": 1})

    def fail(self, failure: Json) -> None:
        self._fail_attempt(failure)
        self._end_step({"kind": "error", "error": failure})

    def cancel(self, think: str, say: str) -> None:
        """The user stops the turn when the model has said this much."""
        self._respond(think, say, [], interrupted=True)
        self._end_step({"kind": "aborted", "reason": {"kind": "user"}})

    def crash(self, call: Call, think: str, say: str) -> None:
        """The machine stops while the batch with this call's result is being written."""
        [call_id] = self._respond(think, say, [call])
        started = self._start_call(call_id, call)
        self._run(call_id, call)
        self._settle(call_id, started, call)
        self.torn = True

    def prune(self, keep: int) -> None:
        """Shorten the largest tool result in the model's context to its two ends."""
        seq = max(self.results, key=lambda seq: len(self._result_block(self.results[seq])["text"]))
        data = copy.deepcopy(self.results.pop(seq))
        block = self._result_block(data)
        before = len(tokens(block["text"]))
        block["text"] = f"{block['text'][:keep]}\n[...]\n{block['text'][-keep:]}"
        self.log.event("compaction/prune", self._shadow([seq], before))
        self._replace("tool/result", data, [seq], cite=[])
        self.context, self.cached = self.context - before + len(tokens(block["text"])), BASE_TOKENS

    def compact(self, summary: str) -> None:
        """Replace all but the system message with a summary, inside the open turn."""
        span, tag = self.surface[1:], {"compactionId": self.log.uuid()}
        start = self.log.event("compaction/start", {**tag, "turn": self.turn})
        shadow, size = self._shadow(span, self.context - BASE_TOKENS), len(tokens(summary))
        self.log.wait(900 + size * TOKEN_MS[self.model])
        request = {"provider": PROVIDER, "model": self.model, "maxTokens": 8192, "usage": self._usage(size, 0)}
        written = {"summary": [text(summary)], "rawOutput": [text(summary)], "llmStreamCall": True}
        record = self.log.event("compaction/summary", tag | written | shadow | request)
        checkpoint = self._message([text(summary)], self._source("compact-checkpoint", "compact") | tag)
        self._replace("user/message", checkpoint, span, cite=[start, record])
        self.log.event("compaction/end", {**tag, "turn": self.turn})
        self.context, self.cached = BASE_TOKENS + size, BASE_TOKENS

    def fork(self, child_id: str, title: str, model: str, after_s: int) -> "Session":
        """A native fork at the end of the last turn."""
        child = copy.deepcopy(self)
        child.id, child.related, child.model, child.cached, child.announced = child_id, [], model, 0, None
        child.lineage = {"parentSession": self.id, "isSeeded": True}
        log = child.log
        log.rng.seed(child_id)
        log.pending, log.batches, log.pending_since = b"".join(log.batches) + log.pending, [], log.now
        log.event("session/end-seed", {"inherited": True})
        log.wait(after_s * 1000)
        child.created = log.now
        log.event("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})
        log.event("model/selection", {"provider": PROVIDER, "model": model, "reasoningEffort": "high"})
        self.related.append(child)
        return child

    def save(self, home: Path) -> None:
        header = {"type": "session", "version": self.version, "id": self.id, "createdAt": self.created, "cwd": self.cwd}
        header |= self.lineage or ({"isSeeded": False} if self.version else {})
        header.setdefault("delegationDepth", 0)
        files = {log_path(home / "sessions", self.cwd, self.id, self.version): self.log.encode(header, self.torn)}
        for picture in self.pictures:
            files[home / "attachments/v1/objects" / picture.digest[:2] / picture.digest] = picture.data
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        for session in self.related:
            session.save(home)

    # -- Messages and the surface

    @property
    def _at(self) -> Json:
        return {"turn": self.turn, "step": self.step_number}

    def _message(self, content: list[Json], source: Json, role: str = "user") -> Json:
        return {"content": content, "source": source, "role": role, "id": self.log.uuid()}

    def _source(self, kind: str, plugin: str) -> Json:
        return {"kind": kind} if self.version == 4 else {"kind": "plugin", "plugin": plugin}

    def _append(self, kind: str, data: Json, **envelope: object) -> int:
        self.surface.append(self.log.event(kind, data, **envelope, surfaceOp="append"))
        return self.surface[-1]

    def _replace(self, kind: str, data: Json, span: list[int], cite: list[int]) -> None:
        operation = {"op": "replace", "startSeq": span[0], "endSeq": span[-1]}
        seq = self.log.event(kind, data, sourceEventSeqs=cite + span, surfaceOp=operation)
        self.surface[self.surface.index(span[0]) : self.surface.index(span[-1]) + 1] = [seq]

    @staticmethod
    def _shadow(span: list[int], size: int) -> Json:
        return {"shadowedRange": {"start": span[0], "end": span[-1]}, "shadowedSeqs": span, "shadowedTokenCount": size}

    def _result_block(self, data: Json) -> Json:
        outer: Json = data["message"]["content"][0]
        return outer if self.version == 4 else outer["content"][0]

    # -- Requests

    def _begin_step(self) -> None:
        self.log.wait(20)
        self.in_step, self.step_number, first = True, self.step_number + 1, not self.surface
        self.log.event("step/start", self._at)
        if first and self.version:
            source = self._source("system-prompt", "@deepseek-ai/dsh-system-prompt")
            self._append(
                "system/message", {**self._at, "message": self._message([text(SYSTEM_PROMPT)], source, "system")}
            )
        seqs = [self._append("user/message", message) for message in self.incoming]
        blocks = [block for message in self.incoming for block in message["content"]]
        self.context += sum(len(tokens(block["text"])) if "text" in block else 280 for block in blocks)
        self.incoming = []
        route = {"provider": PROVIDER, "model": self.model}
        if self.announced != self.model:
            self.announced = self.model
            config = route | {"reasoningEffort": "high", "maxTokens": 256_000}
            header = {"config": config, **({} if self.version else {"system": SYSTEM_PROMPT}), "tools": SCHEMAS}
            self.log.event("request/header", {"header": header, "reason": "initial" if first else "resume"})
            self.log.event("request/context", route | {"contextWindow": self.window})
        if first:
            opening = " ".join(blocks[0]["text"].split()[:5]).encode()[:40].decode(errors="ignore")
            self.log.event("session/title", {"title": opening, "messageSeqs": seqs[:1], "source": {"kind": "fallback"}})
        self.log.flush()
        if first and self.title:
            self.log.wait(450)
            source = {"kind": "provider", "provider": "session-title-first-prompt-llm", "model": route}
            self.log.event("session/title", {"title": self.title, "messageSeqs": seqs[:1], "source": source})

    def _request(self) -> Stream:
        if not self.in_step:
            self._begin_step()
        self.log.wait(420)
        return Stream(self.log, self.version, self._at, TOKEN_MS[self.model])

    def _fail_attempt(self, failure: Json) -> None:
        stream = self._request()
        stream.chunk({"type": "finish", "reason": {"kind": "error", "failure": failure}})
        self.log.event("assistant/attempt", {**self._at, "stream": stream.entries})

    def _usage(self, output: int, reasoning: int) -> Json:
        cached = self.cached // CACHE_BLOCK * CACHE_BLOCK
        usage = {"inputTokens": self.context - cached, "outputTokens": output, "cacheReadTokens": cached}
        self.context = self.cached = self.context + output
        usage |= {"cacheWriteTokens": 0} if self.version == 4 else {"reasoningTokens": reasoning}
        return usage | {"totalTokens": self.context}

    def _respond(self, think: str, say: str, calls: Sequence[Call], interrupted: bool = False) -> list[str]:
        """Write the assistant's message and return the ids of its calls."""
        stream = self._request()
        if self.version == 4:
            marker = {"sessionId": self.id, "sessionFormatVersion": 4, "throughSeq": self.log.seq - 1}
            self.log.event("session-log-deepseek/delivery-accepted", marker)
        self.log.wait(650)
        ids = [f"call_{index:02}_{self.log.hex(24)}" for index in range(len(calls))]
        blocks: list[Json] = [
            {"type": kind, "text": said} for kind, said in (("reasoning", think), ("text", say)) if said
        ]
        for call_id, call in zip(ids, calls, strict=True):
            blocks.append({"type": "tool-call", "id": call_id, "name": call.name, "arguments": _arguments(call)})
        first_chunk = self.log.seq
        stream.blocks(blocks, cut_short=interrupted)
        outcome: Json = {"interrupted": True}
        if not interrupted:
            outcome = {"usage": self._usage(sum(len(tokens(body(block))) for block in blocks), len(tokens(think)))}
            stream.chunk({"type": "usage", **outcome})
            stream.chunk({"type": "finish", "reason": {"kind": "tool-calls" if calls else "stop"}})
        source = {"kind": "model", "provider": PROVIDER, "model": self.model}
        message = {"role": "assistant", "content": blocks, "source": source, "id": self.log.uuid()}
        data = {**self._at, "message": message, **outcome}
        if self.version:
            self._append("assistant/message", data | {"stream": stream.entries})
        else:
            self._append("assistant/message", data, sourceEventSeqs=[[first_chunk, self.log.seq - 1]])
        return ids

    def _end_step(self, turn_end: Json | None = None) -> None:
        self.in_step = False
        self.log.event("step/end", self._at)
        if turn_end:
            self.log.event("turn/end", {"turn": self.turn, "reason": turn_end})
        self.log.flush()

    # -- Tools

    def _start_call(self, call_id: str, call: Call) -> int:
        seq = self.log.event(
            "tool/call", {**self._at, "callId": call_id, "name": call.name, "arguments": _arguments(call)}
        )
        self.log.flush()
        return seq

    def _run(self, call_id: str, call: Call, root_id: str | None = None) -> None:
        """Let the call take its time, with the events that it writes meanwhile."""
        log = self.log
        if call.name == "bash" and self.version == 4:
            job = {"jobId": f"bash-{log.hex(16)}", "owner": self.id, "kind": "bash", "label": call.arguments["command"]}
            started = {"startedAt": log.now, "toolCall": {"callId": call_id, "rootCallId": root_id or call_id}}
            log.event("job/registered", job | started)
            log.wait(call.ms)
            ending = {"finishedAt": log.now, "status": "completed", "cause": "producer", "producerReported": True}
            log.event("job/settled", job | started | ending | {"detail": f"exit code: {call.exit_code}"})
            return
        log.wait(call.ms)
        if call.name == "todo_write":
            log.event("todo/write", call.arguments)
        for number, inner in enumerate(call.nested, 1):
            ids = {"rootCallId": call_id, "parentCallId": call_id, "subCallId": f"{call_id}:ptc:{number}"}
            dispatch = ids | {"name": inner.name, "arguments": inner.arguments}
            log.event("tool/ptc-dispatch-start", dispatch)
            self._run(ids["subCallId"], inner, call_id)
            log.event("tool/ptc-dispatch", dispatch | _outcome(inner) | _details(inner))

    def _settle(self, call_id: str, started: int, call: Call) -> None:
        source, result = {"kind": "tool", "callId": call_id}, {"toolCallId": call_id, **_outcome(call)}
        if self.version == 4:
            message = {"role": "tool", "source": source, **result, "id": self.log.uuid()}
        else:
            message = self._message([{"type": "tool-result", **result}], source)
        data = {**self._at, "message": message, **_details(call)}
        self.results[self._append("tool/result", data, sourceEventSeqs=[started])] = data
        self.context += len(tokens(call.output)) + 20


def _arguments(call: Call) -> str:
    return json.dumps(call.arguments, ensure_ascii=False)


def _outcome(call: Call) -> Json:
    return {"content": [text(call.output)], "isError": call.error is not None}


def _details(call: Call) -> Json:
    return {key: value for key, value in (("error", call.error), ("meta", call.meta)) if value}
