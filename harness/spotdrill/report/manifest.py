"""`run.json`: what a run set out to do, written first, so that whatever left no history is missed."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from spotdrill.checks.result import RESULT_VERSION
from spotdrill.driver.secrecy import without_secrets
from spotdrill.errors import SpecError
from spotdrill.load.plan import Plan
from spotdrill.report.coverage import Coverage
from spotdrill.report.folder import MANIFEST


class Shard(msgspec.Struct, frozen=True):
    index: int  # from 1
    count: int
    whole: str  # the same in all the shards of one run

    @classmethod
    def of(cls, index: int, count: int, command: str, plans: Sequence[Plan]) -> "Shard":
        """`plans` are those of the whole run. Folders are left out: each machine has its own."""
        local: dict[str, Any] = {"folder": True, "services": {"__all__": {"cwd"}}}
        parts = [
            [plan.name, plan.testbed.model_dump(mode="json", exclude=local), plan.scenario.model_dump(mode="json")]
            for plan in plans
        ]
        content = msgspec.json.encode([command, without_secrets(parts)])
        return cls(index, count, hashlib.sha256(content).hexdigest()[:16])


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int
    scenarios: tuple[str, ...]
    seed: int
    repeat: int = 1
    shard: Shard | None = None
    file: str | None = None  # the testbed's, where a replay finds the secrets that histories leave out
    coverage: Coverage | None = None
    unlearned: tuple[str, ...] = ()  # scenarios whose calls have yet to add more to `scenarios`
    is_simulated: bool = False
    date: float | None = None  # when it began, in seconds since 1970; a scenario's clock may show any date


class _Header(msgspec.Struct):
    version: int


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Header).version) > RESULT_VERSION:
            limit = f"this spotdrill reads up to {RESULT_VERSION}"
            raise SpecError(f"{path}: has format version {version}, but {limit}. Upgrade it.")
        return msgspec.json.decode(content, type=Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise SpecError(f"{path}: cannot be read ({error}). Name one scenario's folder instead.") from None


def manifest_above(scenario: Path) -> Manifest | None:
    """That of the run which holds this scenario's folder. A repeat lies one folder deeper."""
    with suppress(SpecError):
        return next(filter(None, map(read_manifest, scenario.resolve().parents[:2])), None)
    return None
