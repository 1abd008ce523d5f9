"""Who a run's containers belong to, and whether that run is still alive. It needs none of Docker's libraries."""

import fcntl
import os
import secrets
from contextlib import ExitStack
from pathlib import Path

from spotdrill.errors import TestbedError

RUN_LABEL = "spotdrill.run"
LOCK_LABEL = "spotdrill.lock"
# For a run that is Compose's `ecs` service. Its lock goes with its container, and no other run can see it.
CONTAINER_LABEL = "spotdrill.container"
NETWORK_LABEL = "spotdrill.network"


class Owner:
    """A run holds a lock on a file for as long as it lives. The kernel lets go of it even after SIGKILL."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(4)
        self.folder = _runs_folder() / self.id
        try:
            self.folder.mkdir(mode=0o700, parents=True)
            self.lock = (self.folder / "lock").open("wb", buffering=0)
            fcntl.flock(self.lock, fcntl.LOCK_EX)
            self.lock.write(_engine_name())  # only now, so that nobody takes it for dead before it is locked
        except OSError as error:
            raise TestbedError(f"Cannot create {self.folder}: {error.strerror}. Set XDG_CACHE_HOME") from None
        self.labels = {RUN_LABEL: self.id, LOCK_LABEL: self.lock.name}

    def release(self) -> None:
        self.lock.close()


def dead_locks() -> list[Path]:
    """Of this user's runs on this engine. Those of a run on another engine must stay until that one is swept."""
    return [lock for lock in _runs_folder().glob("*/lock") if read_unlocked(lock) == _engine_name()]


def read_unlocked(lock: Path) -> bytes | None:
    """A lock that cannot be opened belongs to another user or machine, whose run may well be alive."""
    try:
        with lock.open("rb") as file, ExitStack() as closing:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            closing.callback(os.close, folder := os.open(lock.parent, os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)  # a Compose of that run holds this one
            return file.read()
    except OSError:
        return None


def _runs_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "spotdrill", "runs").absolute()


def _engine_name() -> bytes:
    return os.fsencode(f"DOCKER_HOST={os.environ.get('DOCKER_HOST', '')}\n")
