"""A results folder: holding it, and clearing an earlier run out of it without harm to anything else.

This imports little, since an earlier pass stands until it has run.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from spotdrill.driver import scenario_folder
from spotdrill.driver.scenario_folder import in_the_way, is_plain_file, is_plain_folder, remove_if_empty
from spotdrill.errors import SpecError, TestbedError

DEFAULT_OUT = "spotdrill-out"
MANIFEST = "run.json"
REPLAY = "replay"
SIMULATION_PAGE = "simulation.html"

_HTML = r'<!doctype html>\n<html lang="en"><head>.*?<title>'
# A report is known by how it opens, as it has since 0.1.0. Its name proves nothing.
_OPENINGS = {
    "result.json": r'\{\n  "version": \d+,\n  "verdict": "\w+",\n  "seed": -?\d+,\n  "scenarios": \[',
    "junit.xml": r'<\?xml [^>]*>\n<testsuites [^>]*>\n  <testsuite [^>]*name="spotdrill"',
    "summary.md": r"## \S+ spotdrill: (PASS|FAIL|INCONCLUSIVE) \(",
    "report.html": _HTML + r"(PASS|FAIL|INCONCLUSIVE): [^<]* \(spotdrill\)</title>",
    SIMULATION_PAGE: _HTML + r"Simulation \(spotdrill\)</title>",
}
REPORTS = tuple(name for name in _OPENINGS if name != SIMULATION_PAGE)
_UNFINISHED = re.compile(r"\.spotdrill-[0-9a-f]{16}\.part")


def withdraw(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Clear an earlier run away, before anything can go wrong with this one. What holds an input stays."""
    if folder.is_dir():
        with _held(folder):
            _clear(folder, [Path(os.path.realpath(path)) for path in inputs])


@contextmanager
def claim_folder(folder: Path, files: Sequence[str] = (*REPORTS, MANIFEST)) -> Iterator[Path]:
    """For a run that will write `files` there."""
    with _as_bad_folder(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _held(folder):
        if MANIFEST in files:  # another run may have come and gone since `withdraw`
            _clear(folder, [])
        for path in (folder / name for name in files):
            _check_replaceable(path)
        yield folder


def check_names(folder: Path, scenarios: Iterable[str]) -> None:
    """Each scenario's name is also that of its folder."""
    for name in scenarios:
        if name in ("", ".", "..", MANIFEST, *_OPENINGS) or os.sep in name:
            raise SpecError(f"A scenario cannot be named {name!r}, since it gets a folder in {folder}. Rename it.")


def save(path: Path, content: bytes) -> None:
    """Whole or not at all, and in place only of an earlier one of its kind."""
    _check_replaceable(path)
    unfinished = path.with_name(f".spotdrill-{os.urandom(8).hex()}.part")
    try:
        with unfinished.open("xb") as file:
            file.write(content)
        unfinished.replace(path)
    except OSError as error:
        raise TestbedError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def remove_reports(folder: Path) -> None:
    with _as_bad_folder(folder):
        for path in filter(_is_own, (folder / name for name in _OPENINGS)):
            path.unlink()


def withdraw_reports(folder: Path) -> None:
    """As `withdraw`, for a folder whose histories are about to be judged again."""
    if folder.is_dir():
        with _held(folder):
            remove_reports(folder)


@contextmanager
def _as_bad_folder(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpecError(f"{folder} cannot be written: {error.strerror}. Choose another with --out.") from None


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it needs no file there."""
    with ExitStack() as cleanup:
        with _as_bad_folder(folder):
            cleanup.callback(os.close, lock := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                user = "another run, or by a testbed that is already standing"
                raise SpecError(f"{folder} is in use by {user}. Choose another with --out.") from None
        yield


def _check_replaceable(path: Path) -> None:
    if os.path.lexists(path) and not _is_own(path):
        raise in_the_way(path)


def _is_own(path: Path) -> bool:
    if path.name == MANIFEST:
        return _own_manifest(path.parent) is not None
    if path.name not in _OPENINGS or not is_plain_file(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return re.match(_OPENINGS[path.name], file.read(2048).decode(errors="replace")) is not None


def _own_manifest(folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        if is_plain_file(folder / MANIFEST):
            match manifest := json.loads((folder / MANIFEST).read_bytes()):
                case {"version": int(), "scenarios": list(), "seed": int()}:
                    return dict(manifest)
    return None


def _clear(folder: Path, inputs: Sequence[Path]) -> None:
    """The verdict goes first. The manifest goes last, so that a clearing which is cut short is finished by the next."""
    manifest, has_page = _own_manifest(folder), _is_own(folder / SIMULATION_PAGE)
    remove_reports(folder)
    with _as_bad_folder(folder):
        if manifest is None and not has_page:  # no run was here, so whatever looks like a scenario is a copy
            return
        for path in sorted(folder.iterdir()):
            if any(given.is_relative_to(os.path.realpath(path)) for given in inputs):
                continue
            if is_plain_folder(path) and os.access(path, os.R_OK | os.X_OK):
                if manifest is None or manifest.get("is_simulated"):
                    _clear_simulated(path)
                elif _is_scenario(path, manifest):
                    _clear_scenario(path)
            elif _UNFINISHED.fullmatch(path.name) or (manifest and _is_untouched_finding(path, manifest)):
                path.unlink()
        if manifest:
            (folder / MANIFEST).unlink()


def _is_scenario(path: Path, manifest: dict[str, Any]) -> bool:
    """The manifest may not list it yet. One that bears another's name is a copy that someone made to keep."""
    began = scenario_folder.began_in(path)
    return path.name in manifest["scenarios"] or (began is not None and began.get("name", path.name) == path.name)


def _clear_scenario(folder: Path) -> None:
    replay = folder / REPLAY
    if is_plain_folder(replay) and _own_manifest(replay):
        withdraw(replay)
        if is_plain_file(lock := replay / ".lock") and not lock.stat().st_size:  # 0.1.0's
            lock.unlink()
        remove_if_empty(replay)
    repeats = (path for path in folder.iterdir() if re.fullmatch(r"run-\d+", path.name) and is_plain_folder(path))
    for path in (*repeats, folder):
        scenario_folder.clear(path)
        remove_if_empty(path)


def _clear_simulated(scenario: Path) -> None:
    """Under a simulated scenario there is a folder for each testbed file, with that file's path."""
    for place, _, files in os.walk(scenario, topdown=False):
        folder = Path(place)
        began = scenario_folder.began_in(folder) if scenario_folder.SIMULATED_HISTORY in files else None
        if began and began.get("name") == scenario.name and folder != scenario:
            scenario_folder.clear(folder)
            for path in (folder, *folder.parents[: len(folder.relative_to(scenario).parts)]):
                remove_if_empty(path)


def _is_untouched_finding(path: Path, manifest: dict[str, Any]) -> bool:
    """A scenario file that `explore` wrote, just before it saved the manifest. One that is newer has been edited."""
    names = (Path(shrunk["file"]).name for shrunk in manifest.get("coverage", {}).get("shrunk", ()))
    if path.name not in names or not is_plain_file(path):
        return False
    is_older = path.stat().st_mtime_ns <= (path.parent / MANIFEST).stat().st_mtime_ns
    return is_older and b"Found by spotdrill explore" in path.read_bytes().partition(b"\n")[0]
