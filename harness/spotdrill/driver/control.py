"""How `fault` and `status` reach a standing testbed: a Unix socket that only its user, and no web page, can open."""

import errno
import fcntl
import hashlib
import json
import os
import shlex
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spotdrill.aws import Json
from spotdrill.errors import SpecError, TestbedError

_ERRORS = {error.__name__: error for error in (SpecError, TestbedError)}


def socket_of(testbed_file: Path) -> Path:
    return _sockets() / f"{hashlib.sha256(os.fsencode(testbed_file.resolve())).hexdigest()[:16]}.sock"


def is_listening(path: Path) -> bool:
    return _knock(path) in (0, errno.EAGAIN)


def listen(path: Path) -> socket.socket:
    with _alone():
        path.unlink(missing_ok=True)
        return socket.create_server(str(path), family=socket.AF_UNIX)


def remove_dead_sockets() -> None:
    with suppress(OSError, TestbedError):  # a run that does not stand has no need of that folder
        if _folder().exists():
            with _alone():
                for path in _sockets().glob("*.sock"):
                    if path.is_socket() and _knock(path) == errno.ECONNREFUSED:
                        path.unlink()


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


def _knock(path: Path) -> int:
    with socket.socket(socket.AF_UNIX) as line:
        line.setblocking(False)  # a testbed that is paused takes no more calls once its backlog is full
        return line.connect_ex(str(path))


@contextmanager
def _alone() -> Iterator[None]:
    """A socket that is bound and not yet listening looks dead."""
    folder = os.open(_sockets(), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _folder() -> Path:
    """Not under TMPDIR or the cache, since a socket's path must be short and every shell must agree on it."""
    return Path(os.environ.get("XDG_RUNTIME_DIR") or "/tmp", f"spotdrill-{os.getuid()}")


def _sockets() -> Path:
    folder = _folder()
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise TestbedError(f"Cannot create {folder}: {error.strerror}. Check XDG_RUNTIME_DIR.") from None
    details = folder.lstat()
    if details.st_uid != os.getuid() or details.st_mode != stat.S_IFDIR | 0o700:
        raise TestbedError(f"{folder} is open to other users. Remove it, or set XDG_RUNTIME_DIR.")
    return folder
