"""A note inside a picture or a page, by which repro later recognises a file that it wrote.

It holds hashes of the spec's path (`owner`) and content (`settings`), and a checksum of the file.
"""

import re
import zlib
from pathlib import Path
from typing import NamedTuple

from ensemble_repro.spec.record import checksum

# Release 1.1 wrote no hash of the settings.
_NOTE = re.compile(rb"repro (?P<owner>\w{16})(?: (?P<settings>\w{16}))? (?P<checksum>\w{8})")
# The last part of each kind of file. Readers skip a note just before it.
_ENDINGS = {
    "png": b"\0\0\0\0IEND",
    "pdf": b"startxref",
    "svg": b"</svg>",
    "eps": b"showpage",
    "html": b"</html>",
}
# Git changes line endings, and commit hooks trim the ends of lines and files.
_SPACES = b" \t\r\n"


class Stamp(NamedTuple):
    owner: str  # a hash of where the spec is
    settings: str  # a hash of what it says
    is_unedited: bool = True


def checksum_of(path: Path) -> str:
    so_far = checksum(b"")
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            so_far = checksum(chunk, so_far)
    return so_far


def stamped(content: bytes, kind: str, stamp: Stamp) -> bytes:
    """Insert the note just before a file's closing part, such as </svg> for the `kind` "svg"."""
    body, ending, rest = content.rpartition(_ENDINGS[kind])
    note = f"repro {stamp.owner} {stamp.settings} {checksum(content.translate(None, _SPACES))}"
    return body + _as_comment(note.encode(), kind) + ending + rest


def stamp_in(content: bytes, kind: str) -> Stamp | None:
    """Read the note in a file, if any. Its checksum shows whether the rest has been edited."""
    notes = list(_NOTE.finditer(content))
    if not notes:
        return None
    found = notes[-1]
    ignored = _SPACES if found["settings"] else b"\r"  # release 1.1's checksums kept spaces
    note = _as_comment(found[0], kind).translate(None, delete=ignored)
    without_note = content.translate(None, delete=ignored).replace(note, b"")
    is_unedited = checksum(without_note) == found["checksum"].decode()
    return Stamp(found["owner"].decode(), (found["settings"] or b"").decode(), is_unedited)


def _as_comment(note: bytes, kind: str) -> bytes:
    """Return the note as a comment in this kind of file."""
    if kind == "png":
        # A chunk is the length of its text, its type, the text, and a checksum of those two.
        text = b"Comment\0" + note
        return len(text).to_bytes(4) + b"tEXt" + text + zlib.crc32(b"tEXt" + text).to_bytes(4)
    if kind in ("pdf", "eps"):
        return b"% " + note + b"\n"
    return b"<!-- " + note + b" -->\n"
