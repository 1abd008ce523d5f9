"""One scenario's folder. A file there is spotdrill's own only if the history beside it accounts for it.

So a folder proves itself, whichever release wrote it and wherever that was cut short.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from spotdrill.errors import SpecError

HISTORY = "history.jsonl"
SIMULATED_HISTORY = "events.jsonl"
_HISTORIES = (HISTORY, SIMULATED_HISTORY)
_SETTINGS = ("testbed", "scenario")
_BEGAN = b'{"event":"began","t":'
_LOG_TIMES = "logs/times.jsonl"
_STAMP = rb'\["[^"]+",1,[\d.e-]+,\d+\]\n|(\[("[^\n]*)?)?'  # its first line, whole or torn


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def in_the_way(path: Path) -> SpecError:
    return SpecError(f"{path} is in the way, and spotdrill did not write it. Move it, or choose another --out.")


def began_in(folder: Path) -> dict[str, Any] | None:
    """The first event of its history. Empty if that was cut short, and None if there is no history."""
    return next((began for name in _HISTORIES if (began := _began(folder / name)) is not None), None)


def check_vacant(folder: Path, out: Path) -> None:
    """Raises SpecError if a scenario could not be saved to `folder`, which lies in `out`, without harm."""
    inner = (folder / "logs").relative_to(out)
    for path in (out / part for part in (*reversed(inner.parents[:-1]), inner)):
        if os.path.lexists(path) and not is_plain_folder(path):
            raise in_the_way(path)
    own = _own_files(folder)
    if foreign := next((path for path in _occupants(folder) if path not in own), None):
        raise in_the_way(foreign)


def prepare(folder: Path) -> None:
    check_vacant(folder, folder.parent)
    clear(folder)
    (folder / "logs").mkdir(parents=True, exist_ok=True)


def clear(folder: Path) -> None:
    for path in _own_files(folder):
        path.unlink()
    remove_if_empty(folder / "logs")


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def save_settings(folder: Path, began: dict[str, Any]) -> None:
    """After the first event has been recorded, since that is what accounts for these."""
    for name in _SETTINGS:
        with (folder / f"{name}.yaml").open("xb") as file:
            file.write(_as_yaml(began[name]))


def _occupants(folder: Path) -> list[Path]:
    """What stands where a scenario writes. The history is last, so that it outlasts what it accounts for."""
    logs = sorted((folder / "logs").glob("*.log")) if is_plain_folder(folder / "logs") else []
    others = (folder / name for name in (_LOG_TIMES, *(f"{name}.yaml" for name in _SETTINGS), *_HISTORIES))
    return [*logs, *filter(os.path.lexists, others)]


def _own_files(folder: Path) -> list[Path]:
    began = began_in(folder)
    return [] if began is None else [path for path in _occupants(folder) if _accounts_for(began, path)]


def _accounts_for(began: dict[str, Any], path: Path) -> bool:
    if not is_plain_file(path):
        return False
    if path.name in _HISTORIES:
        return _began(path) is not None
    if path.match(_LOG_TIMES):
        with path.open("rb") as file:
            return re.fullmatch(_STAMP, file.readline()) is not None
    if path.suffix == ".yaml":
        return path.stem in began and _holds(path.read_bytes(), began[path.stem])
    testbed = began.get("testbed", {})
    functions = (f"function-{name}" for name in testbed.get("automation", {}).get("functions", ()))
    task, (kind, _, name) = re.fullmatch(r"(.+)-\d+", path.stem), path.stem.partition("-")
    if kind == "dependency" and (name in testbed.get("dependencies", ()) or testbed.get("compose")):
        return True
    return path.stem in functions or bool(task and task[1] in testbed.get("services", ()))


def _began(history: Path) -> dict[str, Any] | None:
    if not is_plain_file(history):
        return None
    with history.open("rb") as file:
        if not _BEGAN.startswith(start := file.read(len(_BEGAN))):
            return None
        try:
            return dict(json.loads(start + file.readline()))
        except ValueError:
            return {}


def _holds(content: bytes, settings: Any) -> bool:
    """As it was written, or torn in mid-line by a full disk. One that was edited is the user's."""
    written = _as_yaml(settings)
    return content == written or (written.startswith(content) and not content.endswith(b"\n"))


def _as_yaml(settings: Any) -> bytes:
    return yaml.dump(settings, Dumper=yaml.CSafeDumper, sort_keys=False).encode()
