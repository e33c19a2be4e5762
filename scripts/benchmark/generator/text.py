"""Synthetic English, Chinese and code that compress as real ones do."""

import random
from itertools import accumulate

from logfile import dump

COMMON = (
    "the to a and I is of in that it for this with let me not now so be file we on need but "
    "should check then if can test use first run which from as will error code there an or "
    "the user see also look at function because already here fix read new one change"
)
SYNTAX = [
    "(", ")", ".", ",", " =", " {", ");", ":", " =>", "[", "]", '"', "'", " +", "_", "()", " return", " const", " if",
    " let", "self", " await", " 0", " 1", " &&", " ==", "\\", "/", "<", ">", " -",
]  # fmt: skip
ONSETS = "b c d f g h l m n p r s t v w st tr pr ch sh cl gr"
RHYMES = "a e i o u an en in er or al at it on es ed ion ent ing ack"


def zipf(items: list[str]) -> list[float]:
    return list(accumulate(1 / (rank + 4) for rank in range(len(items))))


def escape(text: str) -> bytes:
    return dump(text)[1:-1]


class Text:
    """Pools of model tokens, already JSON-escaped. Callers take random windows."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        onset, rhyme = ONSETS.split(), RHYMES.split()
        self.words = [
            "".join(rng.choice(onset) + rng.choice(rhyme) for _ in range(rng.choice((1, 1, 2, 2)))) for _ in range(9000)
        ]
        han = [chr(0x4E00 + rng.randrange(0x5000)) for _ in range(1500)]
        english = self.babble(
            [" " + w for w in COMMON.split()] + [",", ".", ".\n\n", " `", "`", "'s", "\n-"],
            [" " + w for w in self.words],
            700_000,
            0.10,
        )
        chinese = self.babble(
            [*"的了是，。在我不这个一：", "。\n\n", " `", "`"],
            ["".join(rng.sample(han, rng.choice((1, 2, 2)))) for _ in range(6000)],
            300_000,
            0.07,
        )
        code = self.babble(
            [*SYNTAX, "\n", ";\n", "\n  ", ";\n    ", "\n    ", "\n  }\n"],
            [rng.choice((w, " " + w, w.title())) for w in self.words],
            900_000,
            0.24,
        )
        once = {t: escape(t) for t in {*english, *chinese, *code}}
        twice = {t: escape(e.decode()) for t, e in once.items()}
        self.prose = {"en": [once[t] for t in english], "zh": [once[t] for t in chinese]}
        self.argument = [twice[t] for t in code]  # text inside a JSON string inside a JSON string
        self.code = [once[t] for t in code]
        self.lines = [escape(line) for line in "".join(code).split("\n")]
        gaps = rng.choices(
            [0, 1, 2, 12, 17, 21, 23, 24, 25, 26, 28, 32, 47, 90],
            [55, 16, 1, 2, 3, 4, 4, 4, 3, 3, 2, 1.5, 1.2, 0.3],
            k=300_000,
        )
        self.gaps = [b"%d" % g for g in gaps]
        self.clock = [0, *accumulate(gaps)]

    def babble(self, frequent: list[str], rare: list[str], size: int, echo: float) -> list[str]:
        """Zipf-distributed tokens with drifting topics and echoes of recent phrases."""
        rng = self.rng
        out: list[str] = []
        frequent_weights, rare_weights = zipf(frequent), zipf(rare)
        while len(out) < size:
            topic = rng.choices(rare, cum_weights=rare_weights, k=220)
            for glue in rng.choices(frequent, cum_weights=frequent_weights, k=1200):
                roll = rng.random()
                if roll < echo and len(out) > 600:
                    at = len(out) - rng.randrange(12, 600)
                    out += out[at : at + rng.randrange(2, 10)]
                else:
                    out.append(glue if roll < 0.62 else rng.choice(topic))
        return out

    def window(self, pool: list[bytes], count: int) -> list[bytes]:
        at = self.rng.randrange(len(pool) - count)
        return pool[at : at + count]
