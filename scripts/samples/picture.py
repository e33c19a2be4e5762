"""A small PNG of a few lines of text, to stand in for a screenshot."""

import hashlib
import struct
import zlib
from dataclasses import dataclass

from logfile import Json

# Three pixels by five: each octal digit is a row.
FONT = {
    " ": "00000", ".": "00002", "-": "00700", "0": "75557", "1": "26227", "2": "71747", "3": "71717", "4": "55711",
    "5": "74717", "9": "75717", "A": "25755", "E": "74647", "G": "74557", "L": "44447", "M": "57755", "O": "25552",
    "T": "72222", "U": "55557", "X": "55255",
}  # fmt: skip
SCALE = 4
PAPER, INK = b"\xfb\xf7\xee", b"\x33\x3a\x45"


@dataclass(frozen=True)
class Picture:
    name: str
    width: int
    height: int
    data: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def block(self) -> Json:
        attachment = {
            "attachmentId": f"sha256:{self.digest}",
            "mediaType": "image/png",
            "width": self.width,
            "height": self.height,
            "bytes": len(self.data),
            "name": self.name,
        }
        return {"type": "image", "attachment": attachment}


def draw(name: str, *lines: str) -> Picture:
    """`lines` must be equally long."""
    margin = [bytes(4 * (len(lines[0]) + 2))] * 2
    rows = list(margin)
    for line in lines:
        rows += [bytes(int(FONT[char][y]) >> x & 1 for char in f" {line} " for x in (3, 2, 1, 0)) for y in range(5)]
        rows += margin
    width, height = len(rows[0]) * SCALE, len(rows) * SCALE
    pixels = b"".join((b"\0" + b"".join(bytes([dot]) * SCALE for dot in row)) * SCALE for row in rows)
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE": PAPER + INK,
        b"IDAT": zlib.compress(pixels),
        b"IEND": b"",
    }
    body = b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    return Picture(name, width, height, b"\x89PNG\r\n\x1a\n" + body)
