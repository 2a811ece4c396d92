"""The lines of a LaTeX file that each report refreshes, while the user edits those around them."""

import re
from hashlib import sha256

_START = "% rra-ray refreshes the lines from here, and keeps your edits around them."
_END = "% End of the refreshed lines, checksum"
_MARKED = re.compile(f"{re.escape(_START)}(.*?){_END} ([0-9a-f]+)".encode(), re.DOTALL)


def marked(lines: str) -> str:
    return f"{_START}\n{lines}\n{_END} {_checksum(lines.encode())}"


def is_marked(file: bytes) -> bool:
    return bool(_MARKED.search(file))


def refreshed(edited: bytes, current: bytes) -> bytes | None:
    """`edited` with the marked lines of `current`, or None if that would undo an edit."""
    old, new = list(_MARKED.finditer(edited)), _MARKED.search(current)
    if len(old) != 1 or not new or _checksum(old[0][1]).encode() != old[0][2]:
        return None
    return edited[: old[0].start()] + new[0] + edited[old[0].end() :]


def _checksum(lines: bytes) -> str:
    """An editor may change indents and line endings unasked."""
    return sha256(b" ".join(lines.split())).hexdigest()[:12]
