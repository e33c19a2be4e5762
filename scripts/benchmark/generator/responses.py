"""The model's side of a step: a streamed message, and now and then a failed attempt before it."""

from bisect import bisect_right
from typing import NamedTuple

from benchmark.generator.session import PROVIDER, Session
from benchmark.generator.tools import TOOLS, Call, arguments
from logfile import Json, dump

BATCH_MS = 200  # the harness writes pending events after this long
ID_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789"


class Block(NamedTuple):
    kind: bytes
    tokens: list[bytes]
    call: Call | None = None


def chunk(session: Session, stream: list[bytes], body: bytes) -> None:
    """V0 logs each stream chunk as an event; later formats embed it in the message."""
    if session.version:
        stream.append(b'{"type":"chunk","time":%d,"chunk":%s}' % (session.now, body))
    else:
        session.event("assistant/chunk", b'{%s,"chunk":%s}' % (session.where, body))


def deltas(session: Session, stream: list[bytes], kind: bytes, index: int, tokens: list[bytes], call: bytes) -> None:
    gaps, clock = session.text.gaps, session.text.clock
    base = session.rng.randrange(len(gaps) - len(tokens) - 1)
    field, done = b"args" if call else b"texts", 0
    while done < len(tokens):
        at = base + done
        size = len(tokens) - done
        if not session.version:
            size = min(size, bisect_right(clock, clock[at] + BATCH_MS, at) - at)
        run = tokens[done : done + size]
        body = b'"index":%d,"dt":[%s],%s"%s":["%s"]' % (
            index,
            b",".join(gaps[at : at + size - 1]),
            call,
            field,
            b'","'.join(run),
        )
        if session.version:
            stream.append(b'{"type":"%s-chunks","time0":%d,%s}' % (kind, session.now, body))
        elif size >= 3:
            session.pending.append(
                b'{"type":"%s-chunks","seq0":%d,"time0":%d,"data":{%s,%s}}\n'
                % (kind, session.seq, session.now, session.where, body)
            )
            session.seq += size
        else:
            for token in run:
                chunk(
                    session,
                    stream,
                    b'{"type":"%s-delta","index":%d,%s"%s":"%s"}'
                    % (kind, index, call, b"argumentsDelta" if call else b"text", token),
                )
        session.now += clock[at + size] - clock[at]
        done += size
        if done < len(tokens):
            session.flush()


def retry(session: Session) -> None:
    stream: list[bytes] = []
    failure, tag = {"message": "upstream returned 503", "code": "SERVER"}, {"retryId": session.uuid(), **session.at}
    chunk(session, stream, dump({"type": "finish", "reason": {"kind": "error", "failure": failure}}))
    if session.version:
        session.event("assistant/attempt", b'{%s,"stream":[%s]}' % (session.where, stream[0]))
    session.event(
        "llm/retry",
        {
            **tag,
            "provider": PROVIDER,
            "mode": "normal",
            "policyKey": '["normal",5]',
            "retry": 1,
            "maxRetries": 5,
            "delayMs": 500,
            "failure": failure,
        },
    )
    session.flush()
    session.now += 500
    session.event("llm/retry-started", {**tag, "retry": 1})
    session.flush()
    session.count("retries")


def compose(session: Session, last: bool) -> list[Block]:
    rng, blocks = session.rng, []
    thinks = rng.random() < 0.77
    if thinks:
        blocks.append(Block(b"reasoning", session.prose(session.amount(290, 1.15, 20_000))))
    if last or (thinks and rng.random() < 0.93):
        length = session.amount(330, 0.7, 4000) if last else session.amount(40, 0.7, 800)
        blocks.append(Block(b"text", session.prose(length)))
    if last:
        return blocks
    if session.children and rng.random() < 0.5:
        names = ["subagent"]
    else:
        names = rng.choices(list(TOOLS), list(TOOLS.values()), k=rng.choices((1, 2, 3), (80, 17, 3))[0])
    for number, name in enumerate(names):
        call_id = f"call_{number:02}_{''.join(rng.choices(ID_LETTERS, k=24))}"
        tokens = arguments(session, name)
        blocks.append(Block(b"tool-call", tokens, Call(call_id.encode(), name, b"".join(tokens))))
    return blocks


def stream_blocks(session: Session, stream: list[bytes], blocks: list[Block]) -> bytes:
    """Returns the members of the message's content."""
    finished, ends = [], []
    for index, (kind, tokens, call) in enumerate(blocks):
        named = b'"id":"%s","name":"%s",' % (call.id, call.name.encode()) if call else b""
        chunk(session, stream, b'{"type":"block-start","index":%d,"blockType":"%s"}' % (index, kind))
        deltas(session, stream, kind, index, tokens, named)
        finished.append(
            b'{"type":"%s",%s"%s":"%s"}' % (kind, named, b"arguments" if call else b"text", b"".join(tokens))
        )
        ends.append(b'{"type":"block-end","index":%d,"block":%s}' % (index, finished[-1]))
        if session.version == 4:  # the older provider closes all blocks at the end
            chunk(session, stream, ends.pop())
    for end in ends:
        chunk(session, stream, end)
    return b",".join(finished)


def charge(session: Session, blocks: list[Block]) -> Json:
    """The request's usage, which also goes into the totals."""
    output = sum(len(block.tokens) for block in blocks)
    cached = 0 if session.rng.random() < 0.003 else session.cached
    usage = {"inputTokens": session.context - cached, "outputTokens": output, "cacheReadTokens": cached}
    session.count("uncachedInputTokens", usage["inputTokens"])
    session.count("outputTokens", output)
    session.count("cacheReadTokens", cached)
    session.count("assistantMessages")
    session.context += output
    session.cached = session.context // 128 * 128
    if session.version:
        usage["totalTokens"] = session.context
    if session.version < 4:
        usage["reasoningTokens"] = sum(len(block.tokens) for block in blocks if block.kind == b"reasoning")
    return usage


def respond(session: Session, last: bool) -> list[Call]:
    if session.rng.random() < 0.008:
        retry(session)
    session.now += session.amount(500, 0.4, 5000)
    if session.version:
        marker = {"sessionId": session.id, "sessionFormatVersion": session.version, "throughSeq": session.seq - 1}
        session.event("session-log-deepseek/delivery-accepted", marker)
        session.flush()
    session.now += session.amount(500, 0.6, 20_000)

    stream: list[bytes] = []
    first_chunk, blocks = session.seq, compose(session, last)
    content, usage = stream_blocks(session, stream, blocks), charge(session, blocks)
    calls = [block.call for block in blocks if block.call]
    replay: Json = {}
    if session.version == 4:
        replay["replayState"] = {
            "response": {"kind": "deepseek-messages", "version": 1, "model": session.model},
            "blocks": [{"type": block.kind.decode()} for block in blocks],
        }
    chunk(session, stream, dump({"type": "usage", "usage": usage}))
    chunk(session, stream, dump({"type": "finish", "reason": {"kind": "tool-calls" if calls else "stop"}, **replay}))
    source = dump({"kind": "model", "provider": PROVIDER, "model": session.model, **replay})
    message = b'{"role":"assistant","content":[%s],"source":%s,"id":"%s"}' % (content, source, session.uuid().encode())
    data = b'{%s,"message":%s,"usage":%s' % (session.where, message, dump(usage))
    if session.version:
        session.message("assistant/message", data + b',"stream":[%s]}' % b",".join(stream))
    else:
        session.message("assistant/message", data + b"}", list(range(first_chunk, session.seq)))
    return calls
