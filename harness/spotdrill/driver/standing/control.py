"""How `fault` and `status` reach a standing testbed: a Unix socket that only its user, and no web page, can open."""

import hashlib
import json
import os
import shlex
import socket
import stat
from pathlib import Path

from spotdrill.aws import Json
from spotdrill.errors import SpecError, TestbedError

_ERRORS = {error.__name__: error for error in (SpecError, TestbedError)}


def socket_of(testbed_file: Path) -> Path:
    return _sockets() / f"{hashlib.sha256(os.fsencode(testbed_file.resolve())).hexdigest()[:16]}.sock"


def is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as line:
        return line.connect_ex(str(path)) == 0


def all_listening() -> list[Path]:
    return [path for path in sorted(_sockets().glob("*.sock")) if is_listening(path)]


def ask(path: Path, request: Json) -> Json:
    """Raises here what the testbed raised there."""
    try:
        with socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as replies:
            line.connect(str(path))
            line.sendall(encode(request))
            reply: Json = json.loads(replies.readline())
    except (OSError, ValueError):
        raise TestbedError("The standing testbed stopped before it answered.") from None
    if "error" in reply:
        raise _ERRORS[reply["error"]](reply["message"])
    return reply


def exports(environment: dict[str, str]) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in environment.items()]


def encode(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _sockets() -> Path:
    """Not under TMPDIR or the cache, since a socket's path must be short and every shell must agree on it."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or "/tmp", f"spotdrill-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise TestbedError(f"Cannot create {folder}: {error.strerror}. Check XDG_RUNTIME_DIR.") from None
    details = folder.lstat()
    if details.st_uid != os.getuid() or details.st_mode != stat.S_IFDIR | 0o700:
        raise TestbedError(f"{folder} is open to other users. Remove it, or set XDG_RUNTIME_DIR.")
    return folder
