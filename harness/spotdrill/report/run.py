"""A run's folder: what was planned, and what came of it."""

import fcntl
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from spotdrill.checks.judge import judge
from spotdrill.checks.result import RESULT_VERSION, ScenarioResult, Verdict, overall
from spotdrill.errors import SpecError, TestbedError
from spotdrill.history.store import read_history
from spotdrill.report.junit import junit

DEFAULT_OUT = "spotdrill-out"
_REPORTS = ("result.json", "junit.xml", "report.html")


class Manifest(msgspec.Struct, frozen=True):
    """`run.json`, written first, so that a scenario which left no history is missed."""

    version: int
    scenarios: tuple[str, ...]
    seed: int


class RunResult(msgspec.Struct, frozen=True):
    """`result.json`."""

    version: int
    verdict: Verdict
    seed: int
    scenarios: tuple[ScenarioResult, ...]

    @classmethod
    def of(cls, scenarios: Sequence[ScenarioResult], seed: int) -> "RunResult":
        return cls(RESULT_VERSION, overall(it.verdict for it in scenarios), seed, tuple(scenarios))


@contextmanager
def claim_folder(out: Path | None) -> Iterator[Path]:
    """Two runs never share a folder. With no `--out`, the second takes the next free name."""
    numbered = (Path(f"{DEFAULT_OUT}-{number}") for number in itertools.count(2))
    for folder in [out] if out else itertools.chain([Path(DEFAULT_OUT)], numbered):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = (folder / ".lock").open("w")
        except OSError as error:
            raise SpecError(f"{folder} cannot be written: {error.strerror}. Choose another with --out.") from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield folder
            return
    raise SpecError(f"{out} is in use by another run. Choose another with --out.")


def begin_run(folder: Path, scenarios: Sequence[str], seed: int) -> None:
    """An earlier run's pass must not outlive this one's start."""
    for name in (*_REPORTS, *(f"{scenario}/history.jsonl" for scenario in scenarios)):
        (folder / name).unlink(missing_ok=True)
    _write(folder / "run.json", _json(Manifest(RESULT_VERSION, tuple(scenarios), seed)))


def save_reports(folder: Path, result: RunResult) -> None:
    _write(folder / "junit.xml", junit(result.scenarios))
    _write(folder / "result.json", _json(result))


def judge_again(path: Path) -> RunResult:
    """`path` is a run's folder, a scenario's folder, or a history."""
    if (path / "run.json").is_file():
        manifest = _read_manifest(path / "run.json")
        return RunResult.of([_judge_folder(path / name) for name in manifest.scenarios], manifest.seed)
    file = path / "history.jsonl" if path.is_dir() else path
    if not file.is_file():
        raise SpecError(f"{path} holds no history. Name the folder that `spotdrill run` wrote.")
    history = read_history(file)
    name, seed = (history.began.name, history.began.seed) if history.began else (file.parent.name, 0)
    return RunResult.of([judge(history, name)], seed)


def _judge_folder(folder: Path) -> ScenarioResult:
    if not (folder / "history.jsonl").is_file():
        return ScenarioResult(folder.name, "inconclusive", reasons=("It left no history.",))
    return judge(read_history(folder / "history.jsonl"), folder.name)


def _read_manifest(path: Path) -> Manifest:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise SpecError(f"{path}: cannot be read ({error}). Check one scenario's folder instead.") from None


def _json(value: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _write(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise TestbedError(f"{path} cannot be written: {error.strerror}.") from None
