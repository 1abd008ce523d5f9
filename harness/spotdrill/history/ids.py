"""The ids by which work is followed through bodies, writes and logs."""

import base64
import binascii
import re

from spotdrill.history.packing import unpacked

ID = re.compile(r"(?:job|item)-[0-9a-f]{8}")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}")
_NESTING = 3  # Celery wraps a base64 body in a base64 envelope


def ids_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(ID.findall(text)))


def ids_in_payload(text: str, nesting: int = _NESTING) -> tuple[str, ...]:
    """As `ids_in`, but where there are none in plain sight it looks inside base64, compressed or not."""
    found = ids_in(text)
    if found or not nesting:
        return found
    decoded = "\n".join(_decoded(run) for run in _BASE64.findall(text))
    return ids_in_payload(decoded, nesting - 1) if decoded else ()


def _decoded(run: str) -> str:
    try:
        return unpacked(base64.b64decode(run + "==")).decode("latin-1")
    except binascii.Error:
        return ""
