"""Clears an earlier run away before a command reads anything, so that however the command ends, no old pass stays."""

import os
from collections.abc import Sequence
from pathlib import Path

from spotdrill.driver.scenario_folder import HISTORY
from spotdrill.errors import SpecError
from spotdrill.report.folder import DEFAULT_OUT, REPLAY, withdraw, withdraw_reports

SIMULATION_OUT = Path(DEFAULT_OUT, "simulate")
_WITH_VALUE = ("--out", "-f", "--file", "--repeat", "--runtime", "--backend")


def withdraw_earlier(command: str, words: Sequence[str]) -> None:
    out, paths, files = _read_loosely(words)
    sources = paths or [Path(DEFAULT_OUT)]
    if command == "replay":
        out = out or _usual_replay_folder(sources[0])
        if out and not any(holds_the_replayed(out, source) for source in sources):
            withdraw(out, [*sources, *files])
    elif command == "check":
        if out and any(_real(source).is_relative_to(_real(out)) for source in sources):
            withdraw_reports(out)
        elif out:
            withdraw(out)
    else:
        usual = SIMULATION_OUT if command == "simulate" else Path(DEFAULT_OUT)
        withdraw(out or usual, filter(os.path.isfile, [*paths, *files]))


def holds_the_replayed(out: Path, source: Path) -> bool:
    """`source` is a run's folder, a scenario's, a repeat's or a history."""
    folder = _real(source.parent if os.path.isfile(source) else source)
    depth = sum(os.path.exists(place / HISTORY) for place in (folder, folder.parent))
    return _real(out) in (folder, *folder.parents[:depth])


def _read_loosely(words: Sequence[str]) -> tuple[Path | None, list[Path], list[Path]]:
    """`--out`, the arguments and the testbed files. click would give up at a bad flag."""
    out, paths, files, rest = None, [], [], iter(words)
    for word in rest:
        is_glued = word.startswith("-f") and word != "-f"
        flag, equals, value = ("-f", "=", word[2:]) if is_glued else word.partition("=")
        if not word.startswith("-"):
            paths.append(Path(word))
        elif flag in _WITH_VALUE and (given := value if equals else next(rest, None)) is not None:
            out = Path(given) if flag == "--out" else out
            files += [Path(given)] if flag in ("-f", "--file") else []
    return out, paths, files


def _usual_replay_folder(source: Path) -> Path | None:
    from spotdrill.explore.replay import chosen

    try:
        folder = Path(chosen(source).folder, REPLAY)
    except SpecError:  # the command itself will say why
        return None
    return None if folder.is_symlink() else folder


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links
