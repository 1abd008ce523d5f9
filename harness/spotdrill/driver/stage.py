"""What the scenarios of a run share: a runtime, a backend, and the cores."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from spotdrill.backend.contract import Backend
from spotdrill.backend.embedded import EmbeddedBackend
from spotdrill.driver.options import Options
from spotdrill.runtime.contract import Runtime
from spotdrill.runtime.process import ProcessRuntime
from spotdrill.runtime.spawner import Spawner
from spotdrill.spec.plan import Plan


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Stage:
    runtime: Runtime
    backend: Backend
    # Workers that start together starve each other, and those already at work.
    starts: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(cores()))


@asynccontextmanager
async def open_stage(options: Options, plans: Sequence[Plan]) -> AsyncIterator[Stage]:
    with EmbeddedBackend() as backend, Spawner(isolate=not os.environ.get("SPOTDRILL_NO_NAMESPACES")) as spawner:
        yield Stage(ProcessRuntime(spawner), backend)
