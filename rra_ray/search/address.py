"""Which Ray a search uses: a cluster's address, or None for one embedded on this machine."""

import os
import socket
import sys
from pathlib import Path

from rra_ray.errors import UserError

_CONNECT_SECONDS = 3


def resolve_address(given: str | None) -> str | None:
    address = given or os.environ.get("RAY_ADDRESS")
    if address == "local":
        return None
    if address in (None, "", "auto"):
        found = _started_here()
        if address == "auto" and found is None:
            raise UserError("The address is auto, but you have no Ray cluster on this machine.")
        return found
    assert address is not None
    if "://" in address or not address.rpartition(":")[2].isdigit():
        raise UserError(f"The address {address} must be HOST:PORT, used on a node of that cluster.")
    if not _answers(address):
        raise UserError(f"No Ray cluster answers at {address}.")
    return address


def _started_here() -> str | None:
    """Another user's cluster on a shared machine must never be sent patient data unasked."""
    system = os.environ.get("TMPDIR") if sys.platform == "linux" else None  # As Ray chooses.
    temporary = os.environ.get("RAY_TMPDIR") or system or "/tmp"
    note = Path(temporary) / "ray" / "ray_current_cluster"
    if not os.access(note, os.R_OK) or note.stat().st_uid != os.getuid():
        return None
    address = note.read_text().strip()
    return address if _answers(address) else None


def _answers(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, ValueError, OverflowError):
        return False
    return True
