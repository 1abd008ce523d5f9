"""Temporary folders that a later run clears if their own run was killed.

Each holds a lock file that names it. The kernel lets go of the lock however its holder ends.
"""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "spotdrill-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    remove_dead_scratch()
    outer = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with (outer / "lock").open("wb", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            lock.write(_proof(outer))  # only now, so that nobody takes it for dead before it is locked
            (outer / "files").mkdir()
            yield outer / "files"
    finally:
        _remove(outer)


def remove_dead_scratch() -> None:
    for outer in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is alive, or is not spotdrill's
            details = outer.lstat()
            if details.st_uid == os.getuid() and stat.S_ISDIR(details.st_mode) and (outer / "lock").is_file():
                with (outer / "lock").open("rb") as lock:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    if lock.read(1000) == _proof(outer):
                        _remove(outer)


def _proof(outer: Path) -> bytes:
    """A copy that somebody has made to keep has another name."""
    return f"spotdrill removes {outer.name} once this file is unlocked.\n".encode()


def _remove(outer: Path) -> None:
    """The lock goes last, so that the next run finishes a removal that was cut short."""
    for parent, names, _ in os.walk(outer):
        for folder in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)  # Go's module cache, for one, is read-only
    shutil.rmtree(outer / "files", ignore_errors=True)
    with suppress(OSError):
        if not (outer / "files").exists():
            (outer / "lock").unlink(missing_ok=True)
            outer.rmdir()
