"""A scripted stand-in for the model: decides what answers each request.

A script is a list of steps, and each request of a session plays one. The newest prompt picks the script: the JSON list
on a line that starts `@script `; else the longest key of the book that the prompt starts or ends with; else one `bash`
call for `$ COMMAND`; else the reply `You said: PROMPT`. After the last step the model says `Done.`
"""

import json
import os
import threading
from dataclasses import dataclass, field
from typing import TypedDict

from rig import Json


class Call(TypedDict, total=False):
    name: str
    args: Json | str  # a string goes out verbatim, so it may be broken JSON
    id: str  # default: a fresh id


class Step(TypedDict, total=False):
    think: str
    text: str
    calls: list[Call]
    # Stop early: "max-tokens", "eof" (the stream just ends), "drop" (the
    # connection breaks) or "hang" (until the client leaves).
    end: str
    status: int  # fail with this HTTP status; `text` is the error message
    prompt_tokens: int  # report this context size in place of the estimate


Book = dict[str, list[Step]]

# Book keys for the two requests the harness makes on its own behalf.
TITLE, SUMMARY = "@title", "@summary"
INLINE = "@script "
TITLE_REQUEST = "Generate the session title"
# Context that the harness injects with the user role begins in one of these ways.
INJECTED = ("<", "[", "Current runtime context", "Time sampled")
CACHE_BLOCK = 64


@dataclass(frozen=True)
class Usage:
    fresh: int
    cached: int
    output: int
    reasoning: int


@dataclass
class Conversation:
    prompt: str | None = None
    steps: list[Step] = field(default_factory=list)
    last_request: str = ""


def fresh_input(messages: list[Json]) -> tuple[list[str], bool]:
    """The user texts since the last assistant message, and whether tool results came too."""
    texts: list[str] = []
    has_results = False
    for message in messages:
        role, content = message["role"], message.get("content") or []
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if role == "assistant":
            texts, has_results = [], False
        elif role == "tool":
            has_results = True
        elif role == "user":
            texts += [block["text"] for block in blocks if block["type"] == "text"]
            has_results |= any(block["type"] == "tool_result" for block in blocks)
    return texts, has_results


def arguments(call: Call) -> str:
    args = call.get("args", {})
    return args if isinstance(args, str) else json.dumps(args, ensure_ascii=False)


class Model:
    """Chooses the step and the usage that answer a request."""

    def __init__(self, book: Book | None = None) -> None:
        self.book: Book = book if book is not None else {}
        self.requests: list[Json] = []  # each has `session`, `purpose` and `body`
        self._conversations: dict[str, Conversation] = {}
        self._lock = threading.Lock()

    def answer(self, session: str, compacting: bool, body: Json) -> tuple[Step, Usage]:
        texts, has_results = fresh_input(body["messages"])
        titling = any(text.startswith(TITLE_REQUEST) for text in texts)
        purpose = "compaction" if compacting else "title" if titling else "turn"
        with self._lock:
            self.requests.append({"session": session, "purpose": purpose, "body": body})
            conversation = self._conversations.setdefault(session, Conversation())
            if compacting:
                step = self.book.get(SUMMARY, [{"text": "## Summary\n- Earlier work."}])[0]
            elif titling:
                step = self.book.get(TITLE, [{"text": "Scripted session"}])[0]
                conversation = Conversation()  # shares no cached prefix with the turns
            else:
                step = self._next_step(conversation, texts, has_results)
            return step, self._usage(conversation, body, step)

    def _script(self, text: str) -> list[Step] | None:
        for line in text.splitlines():
            if line.startswith(INLINE):
                return list(json.loads(line.removeprefix(INLINE)))
        # The harness adds words before or after some prompts, such as a subagent's.
        keys = [key for key in self.book if text.startswith(key) or text.endswith(key)]
        if keys:
            return list(self.book[max(keys, key=len)])
        if text.startswith("$ "):
            args = {"command": text[2:], "description": "Run the given command"}
            return [{"calls": [{"name": "bash", "args": args}]}]
        return None

    def _next_step(self, conversation: Conversation, texts: list[str], has_results: bool) -> Step:
        for text in reversed(texts):
            script = self._script(text)
            if script is not None:
                # A retry repeats the prompt; it must go on with the script, not restart it.
                if text != conversation.prompt or not conversation.steps:
                    conversation.prompt, conversation.steps = text, script
                break
        if conversation.steps:
            return conversation.steps.pop(0)
        prompts = [text for text in texts if not text.startswith(INJECTED)]
        if prompts and not has_results:
            return {"think": "No script matches, so I echo.", "text": f"You said: {prompts[0]}"}
        return {"text": "Done."}

    @staticmethod
    def _usage(conversation: Conversation, body: Json, step: Step) -> Usage:
        """Four characters a token; the prefix shared with the last request is a cache hit."""
        request = json.dumps([body["model"], body.get("tools"), body.get("system"), body["messages"]])
        shared = len(os.path.commonprefix([request, conversation.last_request])) / len(request)  # noqa: RUF071
        conversation.last_request = request
        prompt = step.get("prompt_tokens", len(request) // 4)
        cached = int(prompt * shared) // CACHE_BLOCK * CACHE_BLOCK
        reasoning = len(step.get("think", "")) // 4
        visible = step.get("text", "") + "".join(map(arguments, step.get("calls", [])))
        return Usage(prompt - cached, cached, reasoning + len(visible) // 4 + 1, reasoning)
