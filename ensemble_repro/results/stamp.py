"""A note inside a picture or a page, by which a later command knows it for its own.

The note names the spec that the file was written for, and holds a checksum of the rest, so that it
stops counting once anyone has edited the file.
"""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

_NOTE = re.compile(rb"repro (\w{16}) (\w{8})")
# The last part of each kind of file. Readers skip a note just before it.
_ENDINGS = {"png": b"\0\0\0\0IEND", "pdf": b"startxref", "svg": b"</svg>", "html": b"</html>"}


class Checksum:
    """Blind to the line endings that git may change."""

    def __init__(self, chunks: Iterable[bytes] = ()) -> None:
        self._total = 0
        for chunk in chunks:
            self.add(chunk)

    def add(self, chunk: bytes) -> bytes:
        self._total = zlib.crc32(chunk.replace(b"\r", b""), self._total)
        return chunk

    def __str__(self) -> str:
        return f"{self._total:08x}"


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return str(Checksum(iter(lambda: file.read(2**20), b"")))


def stamped(content: bytes, kind: str, owner: str) -> bytes:
    body, ending, rest = content.rpartition(_ENDINGS[kind])
    note = f"repro {owner} {Checksum([content])}".encode()
    return body + _wrapped(note, kind) + ending + rest


def owner_in(content: bytes, kind: str) -> str | None:
    """Whom the file was written for, if it is still as it was written."""
    if not (found := _NOTE.search(content, max(0, len(content) - 200))):
        return None
    rest = content.replace(b"\r", b"").replace(_wrapped(found[0], kind).replace(b"\r", b""), b"")
    return found[1].decode() if str(Checksum([rest])) == found[2].decode() else None


def _wrapped(note: bytes, kind: str) -> bytes:
    if kind == "png":
        chunk = b"tEXtComment\0" + note
        return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return (b"%% %b\n" if kind == "pdf" else b"<!-- %b -->\n") % note


def looks_like_release_1_0(content: bytes, kind: str) -> bool:
    """Its files have no note. Unlike Matplotlib's usual ones, they have no date, or 200 dpi."""
    signs = {
        "png": rb"Matplotlib version.{1,60}pHYs\0\0\x1e\xc2",
        "pdf": rb"<< /Creator \(Matplotlib [^)]*\)\s*/Producer \(Matplotlib [^)]*\) >>",
        "svg": rb'StillImage"/>\s*<dc:format>',
        "html": rb"Versions and seeds</h2>\s*<p>ensemble-repro 1\.0\.0,",
    }
    return re.search(signs[kind], content, re.DOTALL) is not None and not _NOTE.search(content)
