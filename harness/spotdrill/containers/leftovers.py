"""Whatever a run creates carries its label, and is removed by that label alone."""

import contextlib
import fcntl
import os
import secrets
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from docker import APIClient
from docker.errors import APIError

from spotdrill.errors import TestbedError

RUN_LABEL = "spotdrill.run"
LOCK_LABEL = "spotdrill.lock"


class Owner:
    """A run holds a lock on a file for as long as it lives. The kernel lets go of it even after SIGKILL."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(4)
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
        self.folder = cache / "spotdrill" / "runs" / self.id
        try:
            self.folder.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise TestbedError(f"Cannot create {self.folder}: {error.strerror}. Set XDG_CACHE_HOME") from None
        self._lock = (self.folder / "lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.labels = {RUN_LABEL: self.id, LOCK_LABEL: self._lock.name}

    def release(self) -> None:
        self._lock.close()


def remove_labelled(api: APIClient, label: str) -> None:
    """Containers go first, since they keep networks and volumes in use."""
    filters = {"label": label}
    containers = api.containers(all=True, filters=filters)
    _remove_all(partial(remove_container, api), (it["Id"] for it in containers))
    _remove_all(api.remove_network, (it["Id"] for it in api.networks(filters=filters)))
    _remove_all(api.remove_volume, (it["Name"] for it in api.volumes(filters=filters)["Volumes"] or ()))


def remove_container(api: APIClient, container: str) -> None:
    """With its anonymous volumes. Returns once it is gone, even if somebody else is removing it."""
    try:
        api.remove_container(container, v=True, force=True)
    except APIError as error:
        if error.status_code not in (404, 409):
            raise
        with contextlib.suppress(APIError):
            api.wait(container, timeout=30, condition="removed")


def remove_dead_runs(api: APIClient) -> None:
    for run, lock in _runs(api).items():
        if _is_dead(run, lock):
            remove_run(api, run, lock.parent)


def remove_run(api: APIClient, run: str, folder: Path) -> None:
    """Twice if need be, since a Compose that was interrupted may have had a request under way."""
    for _ in range(2):
        remove_labelled(api, f"{RUN_LABEL}={run}")
        if run not in _runs(api):  # otherwise its lock stays, so that the next run tries again
            shutil.rmtree(folder, ignore_errors=True)
            return


def _runs(api: APIClient) -> dict[str, Path]:
    filters = {"label": LOCK_LABEL}
    found = [
        *api.containers(all=True, filters=filters),
        *api.networks(filters=filters),
        *(api.volumes(filters=filters)["Volumes"] or ()),
    ]
    return {it["Labels"].get(RUN_LABEL, ""): Path(it["Labels"][LOCK_LABEL]) for it in found}


def _is_dead(run: str, lock: Path) -> bool:
    """A lock that cannot be opened belongs to another user or machine, whose run may well be alive."""
    if lock.parts[-4:] != ("spotdrill", "runs", run, "lock"):
        return False
    try:
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _remove_all(remove: Callable[[str], object], names: Iterable[str]) -> None:
    def attempt(name: str) -> None:
        with contextlib.suppress(APIError):  # two runs may sweep at once
            remove(name)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(attempt, names))
