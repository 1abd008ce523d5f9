"""Whatever a run creates carries its label, and is removed by that label alone."""

import contextlib
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from docker import APIClient
from docker.errors import APIError, NotFound

from spotdrill.containers.owner import CONTAINER_LABEL, LOCK_LABEL, NETWORK_LABEL, RUN_LABEL, dead_locks, read_unlocked

__all__ = ["LOCK_LABEL", "RUN_LABEL", "remove_container", "remove_dead_runs", "remove_labelled", "remove_run"]

_PROJECT_LABEL = "com.docker.compose.project"

Labels = dict[str, str]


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
    folders = {lock.parent.name: lock.parent for lock in dead_locks()}  # some died before they had made anything
    for run, labels in _runs(api).items():
        lock = Path(labels[LOCK_LABEL])
        if lock.parts[-4:] != ("spotdrill", "runs", run, "lock"):
            continue
        is_unlocked = read_unlocked(lock) is not None
        if is_unlocked:
            folders[run] = lock.parent
        if CONTAINER_LABEL in labels and (is_unlocked or _has_stopped(api, labels[CONTAINER_LABEL])):
            _remove_compose_run(api, labels)
    for run, folder in folders.items():
        remove_run(api, run, folder)


def remove_run(api: APIClient, run: str, folder: Path) -> None:
    """Twice if need be, since a Compose that was interrupted may have had a request under way."""
    for _ in range(2):
        remove_labelled(api, f"{RUN_LABEL}={run}")
        if run not in _runs(api):  # otherwise its lock stays, so that the next run tries again
            shutil.rmtree(folder, ignore_errors=True)
            return


def _runs(api: APIClient) -> dict[str, Labels]:
    filters = {"label": LOCK_LABEL}
    found = [
        *api.containers(all=True, filters=filters),
        *api.networks(filters=filters),
        *(api.volumes(filters=filters)["Volumes"] or ()),
    ]
    return {part["Labels"].get(RUN_LABEL, ""): part["Labels"] for part in found}


def _has_stopped(api: APIClient, container: str) -> bool:
    try:
        return not api.inspect_container(container)["State"]["Running"]
    except NotFound:
        return True


def _remove_compose_run(api: APIClient, labels: Labels) -> None:
    """With the network that its tasks kept `docker compose down` from removing."""
    label = f"{RUN_LABEL}={labels[RUN_LABEL]}"
    # Compose may start that container again, which fails if a network of its own is missing.
    leave = partial(api.disconnect_container_from_network, labels[CONTAINER_LABEL], force=True)
    _remove_all(leave, (network["Name"] for network in api.networks(filters={"label": label})))
    remove_labelled(api, label)
    with contextlib.suppress(APIError):  # another run was first
        project = api.inspect_network(labels[NETWORK_LABEL])["Labels"].get(_PROJECT_LABEL)
        if project and not api.containers(all=True, filters={"label": f"{_PROJECT_LABEL}={project}"}):
            api.remove_network(labels[NETWORK_LABEL])


def _remove_all(remove: Callable[[str], object], names: Iterable[str]) -> None:
    def attempt(name: str) -> None:
        with contextlib.suppress(APIError):  # two runs may sweep at once
            remove(name)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(attempt, names))
