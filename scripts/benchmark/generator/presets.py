"""The roots that can be generated."""

import json
import random
from pathlib import Path

from benchmark.generator.session import DAY_MS, Session, World
from benchmark.generator.text import Text
from benchmark.generator.tools import TOOLS
from benchmark.generator.turns import run

# The format of the one session (None for many sessions of mixed formats), and the decoded bytes.
PRESETS = {"long-v4": (4, 200e6), "long-v0": (0, 100e6), "small": (4, 1.2e6), "store": (None, 1e9)}
START_MS = 1_786_700_000_000  # mid-August 2026


def generate(preset: str, home: Path, seed: int, scale: float = 1.0) -> None:
    """Write `home/sessions`, and `home/totals.json`, which leaves out inherited events and compaction requests."""
    world = new_world(home / "sessions", random.Random(f"{preset}/{seed}"))
    version, size = PRESETS[preset]
    if version is None:
        many(world, max(1, round(2000 * scale)), size * scale)
    else:
        single(world, version, size * scale)
    totals = dict(sorted({"cacheWriteTokens": 0, **world.totals}.items()))
    (home / "totals.json").write_text(json.dumps({"preset": preset, "scale": scale, "seed": seed, **totals}) + "\n")


def new_world(root: Path, rng: random.Random) -> World:
    world = World(root, rng, Text(rng))
    say, words = Session(world, 4, "/", 0).sentence, world.text.words
    world.system = say(900, "en")
    for name in [*TOOLS, "subagent", *sorted(set(words[:18]))]:
        description = say(110, "en")
        properties = {word: {"type": "string", "description": say(22, "en")} for word in rng.sample(words, 3)}
        parameters = {"type": "object", "properties": properties}
        world.schemas.append({"name": name, "description": description, "parameters": parameters})
    return world


def single(world: World, version: int, size: float) -> None:
    session = Session(world, version, "/home/dev/projects/atlas", START_MS + (100 * DAY_MS if version else 0))
    session.open()
    run(session, size)


def many(world: World, sessions: int, size: float) -> None:
    """Heavy-tailed sizes over 140 days; the format follows the date, as releases did."""
    rng = world.rng
    projects = [f"/home/dev/projects/{word}" for word in sorted(set(rng.sample(world.text.words, 40)))]
    popularity = [1 / (rank + 2) for rank in range(len(projects))]
    weights = [min(rng.lognormvariate(0, 1.45), 150) for _ in range(sessions)]
    while weights:
        unit = max(0, size - world.totals["decodedBytes"]) / sum(weights)
        day = 140 * (1 - len(weights) / sessions)
        session = Session(
            world,
            0 if day < 28 else 3 if day < 56 else 4,
            rng.choices(projects, popularity)[0],
            START_MS + int(day * DAY_MS) + rng.randrange(3_600_000),
        )
        budget, roll, fork_budget = weights.pop() * unit, rng.random(), 0.0
        if roll < 0.10 and len(weights) > 3:
            session.children = [weights.pop() * unit for _ in range(rng.randrange(1, 4))]
        elif roll < 0.14 and weights:
            fork_budget = weights.pop() * unit + 1
        session.open()
        run(session, budget, fork_budget)
