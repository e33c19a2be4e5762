"""Plays turns until a session has its size, with compactions, forks and subagents on the way."""

import copy
from itertools import count

from benchmark.generator.responses import respond
from benchmark.generator.session import DAY_MS, PROVIDER, Session
from benchmark.generator.tools import run_tool
from logfile import Json, dump

COMPACT_AT = 800_000  # prompt tokens


def run(session: Session, budget: float, fork_budget: float = 0) -> None:
    if fork_budget:
        session.history = []
    if session.seq == 0:
        session.event("permission/preset", {"preset": "workspace-write"})
        session.event("sandbox/mode", {"mode": "workspace-write"})
        session.event("approval/policy", {"policy": "ask"})
        session.flush()
    goal = session.size + budget
    while True:
        play_turn(session, goal)
        if fork_budget and session.size >= goal - budget / 2:
            fork(session, fork_budget)
            fork_budget, session.history = 0, None
        if session.size >= goal:
            session.close()
            return
        session.now += session.amount(60_000, 1.4, DAY_MS)


def fork(session: Session, budget: float) -> None:
    child = copy.copy(session)
    child.surface, child.history = list(session.surface), None
    child.open(parentSession=session.id, **({"isSeeded": True} if session.version else {"seedLength": session.seq}))
    child.pending += session.history or []
    child.event("session/end-seed", {"inherited": True} if session.version else {})
    child.flush()
    session.count("forks")
    run(child, budget)


def delegate(session: Session, label: str) -> None:
    child = Session(session.world, session.version, session.cwd, session.now)
    child.open(parentSession=session.id, origin="subagent", delegationDepth=1)
    child.event("subagent/descriptor", {"version": 3, "mode": "one-shot", "provider": "spawn", "label": label})
    if session.version == 4:
        session.event(
            "subagent/catalog",
            {"version": 0, "childId": child.id, "childCreatedAt": child.created, "mode": "one-shot", "label": label},
        )
    play_turn(child, session.children.pop(), steps=1000)
    child.close()
    session.count("subagents")
    session.now = child.now


def play_turn(session: Session, goal: float, steps: int | None = None) -> None:
    session.turn += 1
    prompt = session.user(session.sentence(session.amount(30, 1.1, 1500)), {"kind": "user"})
    session.event("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [prompt]})
    session.event("turn/start", {"turn": session.turn})
    session.event("agent/inbox/spliced", {"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []})
    session.flush()
    session.count("turns")
    session.count("humanPrompts")
    steps = steps or session.amount(8, 1.15, 200)
    reason: Json = {"kind": "completed"}
    for step in count(1):
        session.step = step
        if session.context > COMPACT_AT:
            compact(session)
        session.now += session.rng.randrange(2, 30)
        session.event("step/start", session.at)
        if step == 1:
            begin(session, prompt)
        session.flush()
        last = (step >= steps or session.size >= goal) and not session.children
        for call in respond(session, last):
            run_tool(session, call, delegate)
        session.event("step/end", session.at)
        if last:
            break
        if step > 1 and not session.children and session.rng.random() < 0.004:
            reason = {"kind": "aborted", "reason": {"kind": "user"}}
            break
        session.flush()
    session.event("turn/end", {"turn": session.turn, "reason": reason})
    session.flush()


def begin(session: Session, prompt: Json) -> None:
    world, first = session.world, not session.surface
    if first and session.version:
        source = session.plugin_source("system-prompt", "@deepseek-ai/dsh-system-prompt")
        session.message(
            "system/message", {**session.at, "message": {**session.user(world.system, source), "role": "system"}}
        )
    session.message("user/message", prompt)
    prompt_seq = session.surface[-1]
    session.context += len(prompt["content"][0]["text"]) // 3
    if first:
        notes = session.sentence(90, "en")
        session.message(
            "user/message",
            session.user(
                notes,
                session.plugin_source(
                    "runtime-context",
                    "@deepseek-ai/dsh-system-prompt",
                    form="snapshot",
                    sections=[{"name": "sandbox:policy", "text": notes}],
                ),
            ),
        )
        session.context += 8000
    if not session.announced:
        session.announced = True
        header = {
            "config": {"provider": PROVIDER, "model": session.model, "maxTokens": 256000, "reasoningEffort": "high"},
            **({} if session.version else {"system": world.system}),
            "tools": world.schemas,
        }
        session.event("request/header", {"header": header, "reason": "initial" if first else "resume"})
    if first:
        session.event("request/context", {"provider": PROVIDER, "model": session.model, "contextWindow": 1_000_000})
        session.flush()
        session.event(
            "session/title", {"title": session.label(), "messageSeqs": [prompt_seq], "source": {"kind": "fallback"}}
        )


def compact(session: Session) -> None:
    head = 1 if session.version else 0
    span, tag = session.surface[head:], {"compactionId": session.uuid()}
    summary = session.sentence(2500)
    blocks = [{"type": "text", "text": summary}]
    start = session.event("compaction/start", {**tag, "turn": session.turn})
    session.flush()
    session.now += 25_000
    usage = {"inputTokens": 900, "outputTokens": 2500, "cacheReadTokens": session.cached}
    record = session.event(
        "compaction/summary",
        {
            **tag,
            "summary": blocks,
            "rawOutput": blocks,
            "llmStreamCall": True,
            "shadowedRange": {"start": span[0], "end": span[-1]},
            "shadowedSeqs": span,
            "shadowedTokenCount": session.context,
            "provider": PROVIDER,
            "model": session.model,
            "maxTokens": 8192,
            "usage": usage,
        },
    )
    low, high = ("startSeq", "endSeq") if session.version else ("start", "end")
    session.surface[head:] = [
        session.event(
            "user/message",
            session.user(summary, session.plugin_source("compact-checkpoint", "compact", **tag)),
            b',"sourceEventSeqs":%s,"surfaceOp":%s'
            % (dump([start, record, *span]), dump({"op": "replace", low: span[0], high: span[-1]})),
        )
    ]
    session.event("compaction/end", {**tag, "turn": session.turn})
    session.flush()
    session.context, session.cached = 11_000, 7936
    session.count("compactions")
