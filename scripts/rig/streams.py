"""A scripted step in the two wire formats that the harness asks for."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from rig import Json
from rig.model import Call, Step, Usage, arguments

DELTA_CHARS = 7


def deltas(text: str) -> Iterator[str]:
    size = max(DELTA_CHARS, len(text) // 200)
    return (text[at : at + size] for at in range(0, len(text), size))


def call_id(call: Call, index: int) -> str:
    return call.get("id") or f"call_{index:02}_{uuid.uuid4().hex[:24]}"


def is_cut(step: Step) -> bool:
    return step.get("end") in ("eof", "drop", "hang")


def messages_stream(model: str, step: Step, usage: Usage) -> Iterator[str]:
    """The step as Messages API server-sent events."""

    def event(kind: str, **fields: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    # Each block: its opening, the type of its deltas, their text field, the whole text.
    blocks: list[tuple[Json, str, str, str]] = []
    if "think" in step:
        blocks.append(({"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", step["think"]))
    if "text" in step:
        blocks.append(({"type": "text", "text": ""}, "text_delta", "text", step["text"]))
    for index, call in enumerate(step.get("calls", [])):
        opening = {"type": "tool_use", "id": call_id(call, index), "name": call["name"], "input": {}}
        blocks.append((opening, "input_json_delta", "partial_json", arguments(call)))

    message_id = str(uuid.uuid4())
    counts = {
        "input_tokens": usage.fresh,
        "cache_read_input_tokens": usage.cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": 0,
    }
    message = {"id": message_id, "role": "assistant", "model": model, "content": [], "usage": counts}
    yield event("message_start", message=message)
    for index, (opening, kind, key, text) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=opening)
        for piece in deltas(text):
            yield event("content_block_delta", index=index, delta={"type": kind, key: piece})
        if is_cut(step) and index == len(blocks) - 1:
            break
        if key == "thinking":
            signature = {"type": "signature_delta", "signature": message_id}
            yield event("content_block_delta", index=index, delta=signature)
        yield event("content_block_stop", index=index)
    if not is_cut(step):
        reason = "max_tokens" if "end" in step else "tool_use" if "calls" in step else "end_turn"
        yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": usage.output})
        yield event("message_stop")


def chat_stream(model: str, step: Step, usage: Usage) -> Iterator[str]:
    """The step as chat-completions server-sent events."""

    def chunk(delta: Json, reason: str | None = None, **fields: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return f"data: {json.dumps({'model': model, 'choices': [choice], **fields})}\n\n"

    yield chunk({"role": "assistant"})
    for piece in deltas(step.get("think", "")):
        yield chunk({"reasoning_content": piece})
    for piece in deltas(step.get("text", "")):
        yield chunk({"content": piece})
    for index, call in enumerate(step.get("calls", [])):
        function = {"name": call["name"], "arguments": ""}
        opening = {"index": index, "id": call_id(call, index), "type": "function", "function": function}
        yield chunk({"tool_calls": [opening]})
        for piece in deltas(arguments(call)):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    if not is_cut(step):
        counts = {
            "prompt_tokens": usage.fresh + usage.cached,
            "completion_tokens": usage.output,
            "total_tokens": usage.fresh + usage.cached + usage.output,
            "prompt_cache_hit_tokens": usage.cached,
            "prompt_cache_miss_tokens": usage.fresh,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        }
        yield chunk({}, "length" if "end" in step else "tool_calls" if "calls" in step else "stop", usage=counts)
        yield "data: [DONE]\n\n"
